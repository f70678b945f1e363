// Maps on another grid, interpolated linearly along each axis.

#include <cmath>

#include "transform/maps/transform_list.hpp"

namespace eofkit::transform {
namespace {

using dataset::Regridding;
using dataset::Stencil;

/// The ranges of a source axis that some entries of a target axis need: two across a seam, and none if all
/// are nowhere.
std::vector<Range> source_ranges(const Regridding::TargetAxis& axis, Range entries) {
  std::vector<Index> indices;
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    const Stencil stencil = axis.stencils[entry];
    if (stencil.first != Stencil::nowhere) indices.insert(indices.end(), {stencil.first, stencil.second});
  }
  if (indices.empty()) return {};
  std::ranges::sort(indices);
  const Range hull = {indices.front(), indices.back() + 1};
  const auto before_seam =
      std::ranges::adjacent_find(indices, [&](Index a, Index b) { return b - a > 1 + hull.size() / 3; });
  if (before_seam == indices.end()) return {hull};
  return {{hull.begin, *before_seam + 1}, {*std::next(before_seam), hull.end}};
}

/// Their length together, and at least 1.
Index source_length(const Regridding::TargetAxis& axis, Range entries) {
  Index length = 0;
  for (const Range range : source_ranges(axis, entries)) length += range.size();
  return std::max<Index>(1, length);
}

/// Every choice of one range along each axis.
std::vector<Box> boxes_of(const std::vector<std::vector<Range>>& ranges) {
  std::vector<Box> boxes(1);
  for (const std::vector<Range>& along : ranges) {
    for (const Box& box : std::exchange(boxes, {})) {
      for (const Range range : along) boxes.push_back(with(box, std::ssize(box), range));
    }
  }
  return boxes;
}

/// The source's ranges are gathered into one array for each step, with the gaps between them closed.
class RegridStage final : public MapStage {
 public:
  RegridStage(std::unique_ptr<MapStage> input, const Regridding& regridding)
      : input_(std::move(input)), regridding_(regridding) {}

  void load(Range columns, const Box& box) override {
    first_ = columns.begin;
    plan(box);
    const Index points = volume(gathered_shape_);
    gathered_.resize(columns.size() * points);
    for (const Box& source : boxes_of(ranges_)) {
      Box place;
      for (const Range range : source) {
        const Index start = gathered_index(std::ssize(place), range.begin);
        place.push_back({start, start + range.size()});
      }
      input_->load(columns, source);
      for (Index column = columns.begin; column < columns.end; ++column) {
        copy_region(place, std::as_bytes(input_->map(column)).data(), place,
                    std::as_writable_bytes(std::span(gathered_).subspan((column - first_) * points)).data(),
                    whole(gathered_shape_), bytes_of<double>);
      }
    }
  }

  bool expect(Range columns, const Box& box) override {
    return std::ranges::all_of(boxes_of(ranges_for(box)),
                               [&](const Box& source) { return input_->expect(columns, source); });
  }

  std::span<double> map(Index column) override {
    double* to = map_.data();
    if (gathered_.empty()) {
      std::ranges::fill(map_, NAN);
    } else {
      interpolate(0, &gathered_[(column - first_) * volume(gathered_shape_)], 1, to, true);
    }
    return map_;
  }

 private:
  /// A stencil in terms of offsets in a gathered step.
  using Tap = Stencil;

  [[nodiscard]] Index gathered_index(Index axis, Index index) const {
    const std::vector<Range>& ranges = ranges_[axis];
    return index < ranges[0].end ? index - ranges[0].begin : ranges[0].size() + index - ranges[1].begin;
  }

  /// Along each axis of the source.
  [[nodiscard]] std::vector<std::vector<Range>> ranges_for(const Box& box) const {
    std::vector<std::vector<Range>> ranges;
    for (const Index index : regridding_.fixed) ranges.push_back({{index, index + 1}});
    for (std::size_t d = 0; d < box.size(); ++d) {
      const Regridding::TargetAxis& axis = regridding_.axes[d];
      if (axis.source != Regridding::absent) ranges[axis.source] = source_ranges(axis, box[d]);
    }
    return ranges;
  }

  void plan(const Box& box) {
    ranges_ = ranges_for(box);
    gathered_shape_.clear();
    for (const std::vector<Range>& ranges : ranges_)
      gathered_shape_.push_back(
          ranges.empty() ? 0 : ranges[0].size() + (ranges.size() > 1 ? ranges[1].size() : 0));
    const Shape strides = strides_of(gathered_shape_);
    taps_.clear();
    for (std::size_t d = 0; d < box.size(); ++d) {
      const Regridding::TargetAxis& axis = regridding_.axes[d];
      if (axis.source == Regridding::absent) continue;
      std::vector<Tap>& taps =
          taps_.emplace_back(axis.stencils.begin() + box[d].begin, axis.stencils.begin() + box[d].end);
      for (Tap& tap : taps) {
        if (tap.first == Stencil::nowhere) continue;
        for (Index* index : {&tap.first, &tap.second})
          *index = strides[axis.source] * gathered_index(axis.source, *index);
      }
    }
    if (taps_.empty()) taps_ = {{{0, 0}}};
    map_.resize(volume(box));
  }

  /// Sets, or adds to, the values from `to` on that the axes from `axis` on span, and moves past them.
  void interpolate(std::size_t axis, const double* from, double weight, double*& to, bool is_first) const {
    for (const Tap& tap : taps_[axis]) {
      const bool is_nowhere = tap.first == Stencil::nowhere;
      const double first_weight = is_nowhere ? NAN : weight * (1 - tap.share);
      const double* first = is_nowhere ? from : from + tap.first;
      if (axis + 1 == taps_.size()) {
        const double value =
            first_weight * *first + (tap.share > 0 ? weight * tap.share * from[tap.second] : 0);
        *to = is_first ? value : *to + value;
        ++to;
        continue;
      }
      double* again = to;
      interpolate(axis + 1, first, first_weight, to, is_first);
      if (tap.share > 0) interpolate(axis + 1, from + tap.second, weight * tap.share, again, false);
    }
  }

  std::unique_ptr<MapStage> input_;
  const Regridding& regridding_;
  Index first_ = 0;
  std::vector<std::vector<Range>> ranges_;  ///< For each of the source's axes.
  Shape gathered_shape_;
  std::vector<double> gathered_;
  std::vector<std::vector<Tap>> taps_;  ///< For each of the target's axes that the source has.
  std::vector<double> map_;
};

class Regrid final : public Transform {
 public:
  Regrid(std::shared_ptr<const Regridding> regridding, std::shared_ptr<const dataset::Field> target)
      : regridding_(std::move(regridding)), target_(std::move(target)) {}

  [[nodiscard]] const dataset::Field* output() const override { return target_.get(); }

  /// As much as one block of the input gives, but not so much as to be far larger than that.
  [[nodiscard]] Reach reach(const Reach& input) const override {
    Shape block;
    for (const Regridding::TargetAxis& axis : regridding_->axes) {
      const Index length = std::ssize(axis.stencils);
      block.push_back(length == 0 ? 1
                                  : std::min(length, ceil_div(input.block[axis.source] * length,
                                                              source_length(axis, {0, length}))));
    }
    block = BlockGrid::of_size(block, std::max(4 * volume(input.block), 16 * kibibyte)).block();

    Index gathered = 1;
    for (std::size_t d = 0; d < block.size(); ++d) {
      const Regridding::TargetAxis& axis = regridding_->axes[d];
      Index longest = 1;
      for (Index first = 0, length = std::ssize(axis.stencils); first < length; first += block[d])
        longest = std::max(longest, source_length(axis, {first, std::min(length, first + block[d])}));
      gathered *= longest;
    }
    return {block, gathered * (input.source_points / volume(input.block))};
  }

  [[nodiscard]] double stage_bytes(const Shape& /*block*/, double /*points*/, double values) const override {
    return 8 * values;
  }

  [[nodiscard]] OpenTransform open(const dataset::Field& /*input*/, const Shape& /*block*/) const override {
    return {[this](std::unique_ptr<MapStage> input, const MapStages& /*none*/) {
      return std::make_unique<RegridStage>(std::move(input), *regridding_);
    }};
  }

 private:
  std::shared_ptr<const Regridding> regridding_;
  std::shared_ptr<const dataset::Field> target_;
};

}  // namespace

void regrid(TransformedField& transformed, Regridding regridding,
            std::shared_ptr<const dataset::Field> target) {
  transformed.regridding = std::make_shared<const Regridding>(std::move(regridding));
  transformed.append(std::make_shared<Regrid>(transformed.regridding, std::move(target)));
}

}  // namespace eofkit::transform
