#include "io/text_array.hpp"

#include "core/text.hpp"
#include "io/limits.hpp"

namespace eofkit::io {

bool is_modest_text(const Shape& shape, Index length) {
  return nominal_size(shape, 1) <= real(most_strings) && nominal_size(shape, length) <= real(largest_text);
}

void check_modest_text(const Shape& shape, Index length) {
  if (is_modest_text(shape, length)) return;
  throw input_error("it holds more text than eofkit reads, which is {} strings or {}. Leave it out.",
                    most_strings, byte_size(real(largest_text)));
}

void present_as_characters(Variable& variable, Index length, bool is_utf8) {
  length = std::max<Index>(length, 1);  // In netCDF, a length of 0 means unlimited.
  if (!is_modest_text(variable.shape, length)) return;
  variable.type = ValueType::character;
  variable.dimensions.push_back(fmt::format("string{}", length));
  variable.shape.push_back(length);
  variable.chunks.clear();
  variable.filtered = false;
  variable.attributes.erase("_FillValue");
  if (is_utf8) variable.attributes.set("_Encoding", "utf-8");
}

void TextArray::read(const Box& box, Destination destination, Workspace& /*workspace*/) const {
  if (box.size() != shape_.size() + 1) throw changed_shape();
  const Range letters = box.back();
  const Box wanted = without(box, std::ssize(shape_));
  const Box all = whole(shape_);
  const Box present = intersect(wanted, all);
  const auto read_into = [&]<class Value>(std::span<Value> values) {
    std::ranges::fill(values, Value{0});
    for (Index i = 0, count = volume(present); i < count; ++i) {
      const std::string& string = strings_[position_in(all, present, i)];
      const Index first = position_in(wanted, present, i) * letters.size() - letters.begin;
      for (Index at = letters.begin; at < std::min(letters.end, std::ssize(string)); ++at)
        values[first + at] = static_cast<unsigned char>(string[at]);
    }
  };
  std::visit(read_into, destination);
}

}  // namespace eofkit::io
