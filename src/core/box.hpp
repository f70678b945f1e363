// Rectangular parts of row-major arrays.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/index.hpp"

namespace eofkit {

using Shape = std::vector<Index>;

/// One range for each dimension. With no dimensions it is a single element.
using Box = std::vector<Range>;

/// The number of elements. Throws an input error if that overflows.
[[nodiscard]] Index volume(const Shape& shape);
[[nodiscard]] Index volume(const Box& box);

[[nodiscard]] Box whole(const Shape& shape);
[[nodiscard]] Shape shape_of(const Box& box);
[[nodiscard]] Box intersect(const Box& a, const Box& b);

/// Elements from one index to the next along each dimension.
[[nodiscard]] Shape strides_of(const Shape& shape);

/// The row-major position in `outer` of the element at `position` in `inner`, which lies inside it.
[[nodiscard]] Index position_in(const Box& outer, const Box& inner, Index position);

/// The length of the runs into which `inner` falls when the elements of `outer` are laid out row-major.
[[nodiscard]] Index run_length(const Box& outer, const Box& inner);

/// Copies `region` between the row-major arrays of two boxes that both hold it, with elements of `size`
/// bytes.
void copy_region(const Box& region, const std::byte* from, const Box& from_box, std::byte* to,
                 const Box& to_box, Index size);

/// A footprint is a shape with 1 along the dimensions on which some quantity does not depend. This is the
/// row-major position in `footprint` of the element at `position` in `shape`.
[[nodiscard]] Index cell_of(const Shape& shape, const Shape& footprint, Index position);

/// For each dimension, the offset that each of its indices contributes.
using Offsets = std::vector<std::vector<Index>>;

/// The offsets of `range` along a dimension with this stride.
[[nodiscard]] std::vector<Index> offsets_of(Range range, Index stride = 1);

/// Those of each of a box's ranges. A stride of 0 repeats the array along its dimension.
[[nodiscard]] Offsets box_offsets(const Box& box, const Shape& strides);

/// Calls `visit` with every sum of one offset from each dimension, in row-major order.
template <class Visit>
void for_each_offset(std::span<const std::vector<Index>> offsets, Visit&& visit, Index base = 0) {
  if (offsets.empty()) return (void)visit(base);
  for (const Index offset : offsets[0]) {
    if (offsets.size() == 1) {
      visit(base + offset);
    } else {
      for_each_offset(offsets.subspan(1), visit, base + offset);
    }
  }
}

/// All those sums.
[[nodiscard]] std::vector<Index> sums_of_offsets(const Offsets& offsets);

/// The positions of `keys`, in the order that sorts them.
[[nodiscard]] std::vector<Index> ascending_order(std::span<const Index> keys);

/// Ascending, and each once.
template <class Item>
[[nodiscard]] std::vector<Item> sorted_distinct(std::vector<Item> items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  return items;
}

/// How many of the `sorted` items are less than this one: its position, if it is among them.
template <class Item>
[[nodiscard]] Index count_below(const std::vector<Item>& sorted, const Item& item) {
  return std::ranges::lower_bound(sorted, item) - sorted.begin();
}

/// The lower of the middle two for an even count, and 0 for none.
[[nodiscard]] double lower_median(std::vector<double> values);

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

template <class Item>
[[nodiscard]] std::vector<Item> without(std::vector<Item> items, Index position) {
  items.erase(items.begin() + position);
  return items;
}

template <class Item>
[[nodiscard]] std::vector<Item> with(const std::vector<Item>& items, Index position, const Item& item) {
  std::vector<Item> longer;
  longer.reserve(items.size() + 1);
  for (Index i = 0; i <= std::ssize(items); ++i)
    longer.push_back(i == position ? item : items[i < position ? i : i - 1]);
  return longer;
}

/// Keeps the items whose flags are set. There may be more flags than items.
template <class Item>
void keep_flagged(std::vector<Item>& items, const std::vector<bool>& is_kept) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (is_kept[i]) items[kept++] = items[i];
  }
  items.resize(kept);
}

/// An array cut into equal blocks, numbered row-major. Blocks at the far edges are clipped.
class BlockGrid {
 public:
  BlockGrid(Shape shape, Shape block);

  /// Blocks of whole `unit`s with at most `elements` elements (but at least one unit), as long as possible
  /// in the last dimensions so that they are contiguous.
  [[nodiscard]] static BlockGrid of_size(const Shape& shape, const Shape& unit, Index elements);
  /// The same with single elements as units: each block is one contiguous run.
  [[nodiscard]] static BlockGrid of_size(const Shape& shape, Index elements);

  [[nodiscard]] const Shape& block() const { return block_; }
  [[nodiscard]] Index count() const { return volume(counts_); }
  [[nodiscard]] Box box(Index number) const;
  /// The number of the block that holds the element at a row-major position.
  [[nodiscard]] Index block_at(Index position) const;
  /// The numbers of the blocks that meet `region`, ascending.
  [[nodiscard]] std::vector<Index> blocks_in(const Box& region) const;

  friend bool operator==(const BlockGrid&, const BlockGrid&) = default;

 private:
  Shape shape_;
  Shape block_;
  Shape counts_;
};

}  // namespace eofkit
