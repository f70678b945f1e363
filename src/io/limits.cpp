#include "io/limits.hpp"

#include "core/text.hpp"

namespace eofkit::io {
namespace {

constexpr const char* way_out = "If the file is not damaged, write it again within the limit.";

}  // namespace

void check_count(Index count, Index limit, std::string_view noun) {
  if (count > limit)
    throw input_error("it has {}, and the limit is {}. {}", counted(count, noun), limit, way_out);
}

void check_size(double bytes, Index limit, std::string_view subject) {
  if (bytes <= real(limit)) return;
  throw input_error("{} takes {}, and the limit is {}. {}", subject, byte_size(bytes), byte_size(real(limit)),
                    way_out);
}

double nominal_size(const Shape& shape, Index value_size) {
  double bytes = real(value_size);
  for (const Index extent : shape) bytes *= real(std::max<Index>(extent, 1));
  return bytes;
}

void check_limits(const Variable& variable) {
  check_size(real(std::ssize(variable.name)), longest_name, "a variable's name");
  about(variable.name, [&] {
    check_count(variable.rank(), most_dimensions, "dimension");
    for (const std::string& dimension : variable.dimensions)
      check_size(real(std::ssize(dimension)), longest_name, "a dimension's name");
    const Index value_size = variable.type == ValueType::other ? 1 : size_of(variable.type);
    check_size(nominal_size(variable.shape, value_size), largest_variable, "the array");
    if (variable.filtered) check_size(nominal_size(variable.chunks, value_size), largest_chunk, "each chunk");
  });
}

}  // namespace eofkit::io
