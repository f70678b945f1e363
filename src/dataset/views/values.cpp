#include "dataset/views/values.hpp"

#include <cmath>
#include <functional>

#include "cf/axes.hpp"
#include "cf/encoding.hpp"
#include "core/text.hpp"
#include "io/limits.hpp"

namespace eofkit::dataset {
namespace {

/// The most values that are read in one go from a variable that is held whole.
constexpr Index most_held_values = 100'000'000;

/// Zarr leaves out chunks that hold only the fill value, so a lost one raises no error. An axis shows by its
/// order whether that can be so. Other coordinates can be missing over land, but not 0 there or missing
/// everywhere.
void check_absent_chunks(const Variable& variable, std::span<const double> values,
                         const io::ReadCounts& counts) {
  const auto is_nan = [](double value) { return std::isnan(value); };
  const bool is_axis =
      variable.rank() == 1 && (variable.dimensions[0] == variable.name || cf::has_time_units(variable));
  const bool is_ordered = std::ranges::adjacent_find(values, std::not_fn(std::less())) == values.end() ||
                          std::ranges::adjacent_find(values, std::not_fn(std::greater())) == values.end();
  const bool places_cells =
      cf::is_geographic(variable) || variable.name.ends_with("bnds") || variable.name.ends_with("bounds");
  const bool is_all_missing =
      std::ssize(values) == volume(variable.shape) && std::ranges::all_of(values, is_nan);
  const bool is_bounds = variable.rank() == 2 && variable.shape[1] == 2;
  if (is_bounds ? counts.absent_zeros > 1 || std::ranges::any_of(values, is_nan)
      : is_axis ? !is_ordered || is_all_missing
                : places_cells && (counts.absent_zeros > 1 || is_all_missing))
    throw input_error("the store lacks a chunk of this coordinate. Copy or download the store again.");
}

}  // namespace

std::vector<double> read_values(const io::Array& array, const Variable& variable, const Box& box) {
  return about(variable.name, [&] {
    io::check_count(volume(box), most_held_values, "value");
    // Valid ranges are not applied: tools often rewrite coordinates and leave a stale range behind.
    const cf::Encoding encoding = cf::encoding_of(variable, {.valid_range = ValidRange::ignore});
    std::vector<double> values(volume(box));
    io::Workspace workspace;
    array.read(box, std::span(values), workspace);
    cf::mask(encoding, std::span(values));
    for (double& value : values) value = encoding.packing.unpack(value);
    if (variable.is_in_store && workspace.counts.absent_chunks > 0)
      check_absent_chunks(variable, values, workspace.counts);
    return values;
  });
}

std::vector<std::string> read_strings(const io::Array& array, const Variable& variable) {
  about(variable.name, [&] { io::check_size(real(volume(variable.shape)), io::largest_text, "its text"); });
  std::vector<float> codes(volume(variable.shape));
  io::Workspace workspace;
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
