// Strings of any format, presented as netCDF's characters: one more dimension, padded with NUL.
#pragma once

#include "io/file.hpp"

namespace eofkit::io {

/// Whether strings of up to `length` bytes in this shape are few and short enough to be presented.
[[nodiscard]] bool is_modest_text(const Shape& shape, Index length = 1);
/// Throws an input error unless they are.
void check_modest_text(const Shape& shape, Index length = 1);

/// Makes characters of a variable whose longest string has `length` bytes, if it is modest.
void present_as_characters(Variable& variable, Index length, bool is_utf8);

/// Holds all its strings. The box may reach past them in any dimension.
class TextArray final : public Array {
 public:
  /// `strings` are row-major.
  TextArray(Shape shape, std::vector<std::string> strings)
      : shape_(std::move(shape)), strings_(std::move(strings)) {}

  void read(const Box& box, Destination destination, Workspace& workspace) const override;

 private:
  Shape shape_;
  std::vector<std::string> strings_;
};

}  // namespace eofkit::io
