#include "read/part_reader.hpp"

#include <limits>

namespace eofkit::read {

template <class Value>
std::span<Value> PartReader<Value>::read(const Box& part) {
  Box hull;
  for (Index d = 0; d < std::ssize(part); ++d)
    hull.push_back({cutout_.stored_index(d, part[d].begin), cutout_.stored_index(d, part[d].end - 1) + 1});
  read_stored(cutout_.file_of(part), hull);
  if (volume(hull) == volume(part)) return values_;

  // Indices ascend, so the kept values can move forward in place.
  const Shape strides = strides_of(shape_of(hull));
  Offsets offsets(part.size());
  for (Index d = 0; d < std::ssize(part); ++d) {
    for (Index entry = part[d].begin; entry < part[d].end; ++entry)
      offsets[d].push_back((cutout_.stored_index(d, entry) - hull[d].begin) * strides[d]);
  }
  dataset::take(values_, offsets, values_);
  return values_.first(volume(part));
}

template <class Value>
void PartReader<Value>::read_stored(Index file, const Box& box) {
  buffer_.reserve(cutout_.part_size());
  if (std::ssize(buffer_) < volume(box)) buffer_.resize(volume(box));
  values_ = std::span(buffer_).first(volume(box));

  const bool has_holes = decodes_ && cutout_.has_holes();
  if (const Box points = has_holes ? without(box, cutout_.time_axis().value_or(0)) : Box();
      points != flagged_) {
    flagged_ = points;
    is_selected_.assign(volume(points), false);
    cutout_.field().selection.points.for_each_in(points,
                                                 [&](Index position) { is_selected_[position] = true; });
  }
  if (has_holes && std::find(is_selected_.begin(), is_selected_.end(), true) == is_selected_.end())
    return blank_holes(box);

  const dataset::SourceFile& source = cutout_.files()[file];
  about(source.path + ": " + cutout_.stored().name,
        [&] { arrays_.of(file)->read(box, values_, workspace_); });
  if (!decodes_) return;
  cf::mask(source.encoding, values_);
  if (const cf::Packing packing = source.encoding.packing; packing != cf::Packing()) {
    for (Value& value : values_) value = static_cast<Value>(packing.unpack(value));
  }
  if (has_holes) blank_holes(box);
}

template <class Value>
void PartReader<Value>::blank_holes(const Box& box) {
  PartLayout(box, cutout_.time_axis().value_or(0))
      .for_each_line(values_, [&](Index /*sample*/, Index first, std::span<Value> line) {
        for (Index i = 0; i < std::ssize(line); ++i) {
          if (!is_selected_[first + i]) line[i] = std::numeric_limits<Value>::quiet_NaN();
        }
      });
}

template class PartReader<float>;
template class PartReader<double>;

}  // namespace eofkit::read
