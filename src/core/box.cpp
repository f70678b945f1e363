#include "core/box.hpp"

namespace eofkit {

Index volume(const Shape& shape) {
  Index product = 1;
  for (const Index extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(product, extent, &product)) {
      throw input_error("the array's dimensions multiply to more than 2^63 elements");
    }
  }
  return product;
}

Index volume(const Box& box) {
  Index product = 1;
  for (const Range range : box) product *= range.size();
  return product;
}

Box whole(const Shape& shape) {
  Box box;
  for (const Index extent : shape) box.push_back({0, extent});
  return box;
}

Shape shape_of(const Box& box) {
  Shape shape;
  for (const Range range : box) shape.push_back(range.size());
  return shape;
}

Box intersect(const Box& a, const Box& b) {
  Box common(a.size());
  for (std::size_t d = 0; d < a.size(); ++d) common[d] = intersect(a[d], b[d]);
  return common;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (Index d = std::ssize(shape) - 1; d > 0; --d) strides[d - 1] = strides[d] * shape[d];
  return strides;
}

Index position_in(const Box& outer, const Box& inner, Index position) {
  Index result = 0;
  Index stride = 1;
  for (Index d = std::ssize(outer) - 1; d >= 0; --d) {
    result += (inner[d].begin - outer[d].begin + position % inner[d].size()) * stride;
    position /= inner[d].size();
    stride *= outer[d].size();
  }
  return result;
}

Index run_length(const Box& outer, const Box& inner) {
  Index length = 1;
  for (Index d = std::ssize(outer) - 1; d >= 0; --d) {
    length *= inner[d].size();
    if (inner[d] != outer[d]) break;
  }
  return length;
}

Index cell_of(const Shape& shape, const Shape& footprint, Index position) {
  Index cell = 0;
  Index stride = 1;
  for (Index d = std::ssize(shape) - 1; d >= 0; --d) {
    if (footprint[d] > 1) cell += position % shape[d] * stride;
    position /= shape[d];
    stride *= footprint[d];
  }
  return cell;
}

std::vector<Index> offsets_of(Range range, Index stride) {
  std::vector<Index> offsets;
  offsets.reserve(std::max<Index>(0, range.size()));
  for (Index i = range.begin; i < range.end; ++i) offsets.push_back(i * stride);
  return offsets;
}

Offsets box_offsets(const Box& box, const Shape& strides) {
  Offsets offsets;
  for (std::size_t d = 0; d < box.size(); ++d) offsets.push_back(offsets_of(box[d], strides[d]));
  return offsets;
}

std::vector<Index> sums_of_offsets(const Offsets& offsets) {
  std::vector<Index> sums;
  for_each_offset(offsets, [&](Index sum) { sums.push_back(sum); });
  return sums;
}

double lower_median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

void copy_region(const Box& region, const std::byte* from, const Box& from_box, std::byte* to,
                 const Box& to_box, Index size) {
  if (volume(region) == 0) return;
  const Shape from_strides = strides_of(shape_of(from_box));
  const Shape to_strides = strides_of(shape_of(to_box));
  const Index run = std::min(run_length(from_box, region), run_length(to_box, region));
  const auto copy = [&](const auto& self, std::size_t d, Index count, Index source, Index target) -> void {
    if (count == run) {
      std::copy_n(from + source * size, run * size, to + target * size);
      return;
    }
    const Index extent = region[d].size();
    for (Index i = 0, inner = count / extent; i < extent; ++i)
      self(self, d + 1, inner, source + i * from_strides[d], target + i * to_strides[d]);
  };
  copy(copy, 0, volume(region), position_in(from_box, region, 0), position_in(to_box, region, 0));
}

std::vector<Index> ascending_order(std::span<const Index> keys) {
  std::vector<Index> order = offsets_of({0, std::ssize(keys)});
  if (!std::ranges::is_sorted(keys)) std::ranges::sort(order, {}, [&](Index i) { return keys[i]; });
  return order;
}

BlockGrid::BlockGrid(Shape shape, Shape block) : shape_(std::move(shape)), block_(std::move(block)) {
  require(shape_.size() == block_.size(), "a block size for each dimension");
  for (std::size_t d = 0; d < shape_.size(); ++d) {
    require(block_[d] > 0, "blocks that are not empty");
    counts_.push_back(ceil_div(shape_[d], block_[d]));
  }
}

BlockGrid BlockGrid::of_size(const Shape& shape, const Shape& unit, Index elements) {
  Shape block(shape.size());
  for (std::size_t d = 0; d < shape.size(); ++d) block[d] = std::max<Index>(1, std::min(unit[d], shape[d]));
  for (Index d = std::ssize(shape) - 1; d >= 0; --d) {
    const Index extent = std::max<Index>(1, shape[d]);
    const Index units = ceil_div(extent, block[d]);
    const Index pieces = ceil_div(units, std::max<Index>(1, elements / volume(block)));
    block[d] = std::min(extent, ceil_div(units, pieces) * block[d]);
    if (pieces > 1) break;
  }
  return {shape, block};
}

BlockGrid BlockGrid::of_size(const Shape& shape, Index elements) {
  return of_size(shape, Shape(shape.size(), 1), elements);
}

Box BlockGrid::box(Index number) const {
  Box result(shape_.size());
  for (Index d = std::ssize(shape_) - 1; d >= 0; --d) {
    const Index begin = number % counts_[d] * block_[d];
    result[d] = {begin, std::min(begin + block_[d], shape_[d])};
    number /= counts_[d];
  }
  return result;
}

Index BlockGrid::block_at(Index position) const {
  Index number = 0;
  Index stride = 1;
  for (Index d = std::ssize(shape_) - 1; d >= 0; --d) {
    number += position % shape_[d] / block_[d] * stride;
    position /= shape_[d];
    stride *= counts_[d];
  }
  return number;
}

std::vector<Index> BlockGrid::blocks_in(const Box& region) const {
  Box touched = intersect(region, whole(shape_));
  if (volume(touched) == 0) return {};
  for (std::size_t d = 0; d < touched.size(); ++d) {
    touched[d] = {touched[d].begin / block_[d], ceil_div(touched[d].end, block_[d])};
  }
  return sums_of_offsets(box_offsets(touched, strides_of(counts_)));
}

}  // namespace eofkit
