#include "dataset/values.hpp"

#include <cmath>

#include "cf/encoding.hpp"
#include "core/text.hpp"
#include "storage/limits.hpp"

namespace eofkit::dataset {

std::vector<double> read_values(const storage::Array& array, const Variable& variable, const Box& box) {
  return about(variable.name, [&] {
    storage::check_count(volume(box), most_held_values, "value");
    // Valid ranges are not applied: tools often rewrite coordinates and leave a stale range behind.
    Variable unbounded = variable;
    for (const char* name : {"valid_range", "valid_min", "valid_max"}) unbounded.attributes.erase(name);
    const cf::Encoding encoding = cf::encoding_of(unbounded);
    std::vector<double> values(volume(box));
    storage::Workspace workspace;
    array.read(box, std::span(values), workspace);
    cf::mask(encoding, std::span(values));
    for (double& value : values) value = encoding.packing.unpack(value);
    return values;
  });
}

std::vector<std::string> read_strings(const storage::Array& array, const Variable& variable) {
  about(variable.name,
        [&] { storage::check_size(real(volume(variable.shape)), storage::largest_text, "its text"); });
  std::vector<float> codes(volume(variable.shape));
  storage::Workspace workspace;
  about(variable.name, [&] { array.read(whole(variable.shape), std::span(codes), workspace); });
  std::vector<std::string> strings;
  for (auto first = codes.begin(); first != codes.end(); first += variable.shape.back()) {
    const auto end =
        std::find_if(first, first + variable.shape.back(), [](float code) { return !(code > 0); });
    std::string text;
    std::transform(first, end, std::back_inserter(text),
                   [](float code) { return static_cast<char>(static_cast<int>(code)); });
    strings.emplace_back(trim(text));
  }
  return strings;
}

void RunningMean::add(std::span<const double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) continue;
    sums_[i] += values[i];
    counts_[i] += 1;
  }
}

std::vector<double> RunningMean::result() && {
  for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] /= counts_[i];
  return std::move(sums_);
}

BlockGrid reading_blocks(const Variable& variable) {
  const Shape unit = variable.chunks.empty() ? Shape(variable.rank(), 1) : variable.chunks;
  return BlockGrid::of_size(variable.shape, unit, 4 * mebibyte / bytes_of<double>);
}

}  // namespace eofkit::dataset
