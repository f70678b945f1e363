// One variable of a file of fields, and the slabs in which it is written.
#pragma once

#include <span>

#include "core/schema.hpp"

namespace eofkit::results {

/// Shapes and boxes run over time, members and then the cropped grid. The variable has those dimensions in
/// its own order, and may lack the first two.
struct FieldArray {
  static constexpr Index no_sample = -1;

  Variable variable;
  Shape shape;
  std::vector<Index> axes;             ///< That of `shape` for each of the variable's dimensions.
  std::vector<Index> sample_of_entry;  ///< Entries are times × members.
  std::vector<Index> entry_of_sample;

  template <class Item>
  [[nodiscard]] std::vector<Item> stored(const std::vector<Item>& items) const {
    std::vector<Item> result;
    for (const Index axis : axes) result.push_back(items[axis]);
    return result;
  }
  /// The reverse, with 1 for the dimensions that the variable lacks.
  [[nodiscard]] Shape unstored(const Shape& lengths) const;
  [[nodiscard]] std::vector<Index> samples_in(const Box& box) const;
};

[[nodiscard]] inline Box block_of(const Box& box) { return {box.begin() + 2, box.end()}; }

/// The values of a box of a `FieldArray` as they are stored, padded to a whole chunk if it has chunks. For
/// one thread.
class FieldSlab {
 public:
  /// With its copy in the variable's type, and that compressed.
  static constexpr Index bytes_per_value = 32;

  explicit FieldSlab(const FieldArray& array) : array_(array) {}

  /// Every point must then be put for each of `samples_in(box)`.
  void start(const Box& box);
  /// Names the block of the grid, within the box, that the next values are of.
  void aim_at(const Box& block);
  /// Values from the position `first` in that block, with NaN for missing. Samples outside the box are passed
  /// over.
  void put(Index sample, Index first, std::span<const double> values);

  [[nodiscard]] const FieldArray& array() const { return array_; }
  [[nodiscard]] const Box& box() const { return box_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }

 private:
  const FieldArray& array_;
  Box box_;
  Shape strides_;
  Offsets aim_;
  std::vector<Index> offsets_;  ///< Of each point of the block.
  std::vector<double> values_;
};

}  // namespace eofkit::results
