// Stored numbers on eofkit's own disks, in as few bytes as the source needs for them.
#pragma once

#include "dataset/catalog/field.hpp"

namespace eofkit::load {

/// Exact for masked numbers that are not yet unpacked. A missing one is all zero bytes, so that what was
/// never written reads as missing.
class ValueCode {
 public:
  /// For any values of this size.
  explicit ValueCode(Index value_size) : size_(value_size) {}
  /// For those of a field as it is stored, held in `value_size` bytes.
  ValueCode(const dataset::Field& field, Index value_size);

  /// Bytes for each value: 1 or 2 for integers, and 4 or 8 for floating point.
  [[nodiscard]] Index size() const { return size_; }

  /// Takes every `stride`th value.
  template <class Value>
  void encode(const Value* from, Index stride, Index count, std::byte* to) const;
  template <class Value>
  void decode(const std::byte* from, Index count, Value* to) const;

 private:
  Index size_;
  std::int32_t lowest_ = 0;   ///< Of the integers.
  std::int32_t missing_ = 0;  ///< One that no valid value has. Codes count from it, and wrap around.
};

}  // namespace eofkit::load
