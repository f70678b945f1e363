#include "load/read/part_reader.hpp"

#include <limits>

namespace eofkit::load {

template <class Value>
std::span<Value> PartReader<Value>::read(const Box& part) {
  Box hull;
  for (Index d = 0; d < std::ssize(part); ++d)
    hull.push_back(
        {selected_.stored_index(d, part[d].begin), selected_.stored_index(d, part[d].end - 1) + 1});
  const Index file = selected_.file_of(part);
  const bool is_dense = volume(hull) == volume(part);
  const bool is_all_selected = is_dense && !(decodes_ && selected_.has_holes());
  const std::span<Value> masked = read_stored(file, hull, is_all_selected);
  if (!is_dense) {
    // Indices ascend, so the kept values can move forward in place.
    const Shape strides = strides_of(shape_of(hull));
    Offsets offsets(part.size());
    for (Index d = 0; d < std::ssize(part); ++d) {
      for (Index entry = part[d].begin; entry < part[d].end; ++entry)
        offsets[d].push_back((selected_.stored_index(d, entry) - hull[d].begin) * strides[d]);
    }
    dataset::take(values_, offsets, values_);
    if (!decodes_) dataset::take(masked, offsets, masked);
  }
  if (!is_all_selected) screen_.note<Value>(file, masked.first(volume(part)));
  values_ = values_.first(volume(part));
  if (const cf::Packing packing = selected_.files()[file].encoding.packing;
      decodes_ && packing != cf::Packing()) {
    for (Value& value : values_) value = static_cast<Value>(packing.unpack(value));
  }
  return values_;
}

template <class Value>
std::span<Value> PartReader<Value>::read_stored(Index file, const Box& box, bool is_all_selected) {
  buffer_.reserve(selected_.part_size());
  if (std::ssize(buffer_) < volume(box)) buffer_.resize(volume(box));
  values_ = std::span(buffer_).first(volume(box));

  const bool has_holes = decodes_ && selected_.has_holes();
  if (const Box points = has_holes ? without(box, selected_.time_axis().value_or(0)) : Box();
      points != flagged_) {
    flagged_ = points;
    is_selected_.assign(volume(points), false);
    selected_.field().selection.points.for_each_in(points,
                                                   [&](Index position) { is_selected_[position] = true; });
  }
  if (has_holes && std::find(is_selected_.begin(), is_selected_.end(), true) == is_selected_.end()) {
    blank_holes(box);
    return values_;
  }

  workspace_.counts.absent_zeros = 0;
  about(selected_.files()[file].path + ": " + selected_.stored().name,
        [&] { arrays_.of(file)->read(box, values_, workspace_); });
  if (!decodes_) masked_.assign(values_.begin(), values_.end());
  const std::span<Value> masked = decodes_ ? values_ : masked_;
  const std::optional<Index> time = selected_.time_axis();
  screen_.mask({file, time ? box[*time] : Range{0, 1}, time ? PartLayout(box, *time).lines : 1,
                workspace_.counts.absent_zeros, is_all_selected},
               masked);
  if (has_holes) blank_holes(box);
  return masked;
}

template <class Value>
void PartReader<Value>::blank_holes(const Box& box) {
  PartLayout(box, selected_.time_axis().value_or(0))
      .for_each_line(values_, [&](Index /*sample*/, Index first, std::span<Value> line) {
        for (Index i = 0; i < std::ssize(line); ++i) {
          if (!is_selected_[first + i]) line[i] = std::numeric_limits<Value>::quiet_NaN();
        }
      });
}

template class PartReader<float>;
template class PartReader<double>;

}  // namespace eofkit::load
