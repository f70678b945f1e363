// Maps on a grid that has the same points, in another order or in part.

#include <cmath>

#include "transform/maps/transform_list.hpp"

namespace eofkit::transform {
namespace {

using dataset::GridMatch;

/// The ranges of a source axis that some entries of a target axis need: two across a seam, and none if all
/// are absent.
std::vector<Range> source_ranges(const GridMatch::TargetAxis& axis, Range entries) {
  std::vector<Index> indices(axis.indices.begin() + entries.begin, axis.indices.begin() + entries.end);
  std::erase(indices, GridMatch::absent);
  if (indices.empty()) return {};
  std::ranges::sort(indices);
  const Range hull = {indices.front(), indices.back() + 1};
  const auto before_seam =
      std::ranges::adjacent_find(indices, [&](Index a, Index b) { return b - a > 1 + hull.size() / 3; });
  if (before_seam == indices.end()) return {hull};
  return {{hull.begin, *before_seam + 1}, {*std::next(before_seam), hull.end}};
}

/// Their length together, and at least 1.
Index source_length(const GridMatch::TargetAxis& axis, Range entries) {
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
class PickStage final : public MapStage {
 public:
  PickStage(std::unique_ptr<MapStage> input, const GridMatch& match)
      : input_(std::move(input)), match_(match) {}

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
    const double* from = gathered_.data() + (column - first_) * volume(gathered_shape_);
    double* to = map_.data();
    for_each_offset(offsets_, [&](Index offset) { *to++ = offset < 0 ? NAN : from[offset]; });
    return map_;
  }

  void rest() override { gathered_ = std::vector<double>(); }

 private:
  [[nodiscard]] Index gathered_index(Index axis, Index index) const {
    const std::vector<Range>& ranges = ranges_[axis];
    return index < ranges[0].end ? index - ranges[0].begin : ranges[0].size() + index - ranges[1].begin;
  }

  /// Along each axis of the source.
  [[nodiscard]] std::vector<std::vector<Range>> ranges_for(const Box& box) const {
    std::vector<std::vector<Range>> ranges;
    for (const Index index : match_.fixed) ranges.push_back({{index, index + 1}});
    for (std::size_t d = 0; d < box.size(); ++d) {
      const GridMatch::TargetAxis& axis = match_.axes[d];
      if (axis.source != GridMatch::absent) ranges[axis.source] = source_ranges(axis, box[d]);
    }
    return ranges;
  }

  void plan(const Box& box) {
    ranges_ = ranges_for(box);
    gathered_shape_.clear();
    for (const std::vector<Range>& ranges : ranges_)
      gathered_shape_.push_back(
          ranges.empty() ? 0 : ranges[0].size() + (ranges.size() > 1 ? ranges[1].size() : 0));
    Shape strides = gathered_shape_;
    for (Index& length : strides) length = std::max<Index>(1, length);
    const Index nowhere = -volume(strides);
    strides = strides_of(strides);
    offsets_.clear();
    for (std::size_t d = 0; d < box.size(); ++d) {
      const GridMatch::TargetAxis& axis = match_.axes[d];
      if (axis.source == GridMatch::absent) continue;
      for (Index& index :
           offsets_.emplace_back(axis.indices.begin() + box[d].begin, axis.indices.begin() + box[d].end))
        index =
            index == GridMatch::absent ? nowhere : strides[axis.source] * gathered_index(axis.source, index);
    }
    map_.resize(volume(box));
  }

  std::unique_ptr<MapStage> input_;
  const GridMatch& match_;
  Index first_ = 0;
  std::vector<std::vector<Range>> ranges_;  ///< For each of the source's axes.
  Shape gathered_shape_;
  std::vector<double> gathered_;
  Offsets offsets_;  ///< In a gathered step. Their sum is negative for a point that is absent.
  std::vector<double> map_;
};

class Pick final : public Transform {
 public:
  Pick(std::shared_ptr<const GridMatch> match, std::shared_ptr<const dataset::Field> target)
      : match_(std::move(match)), target_(std::move(target)) {}

  [[nodiscard]] const dataset::Field* output() const override { return target_.get(); }

  /// As much as one block of the input gives, but not so much as to be far larger than that.
  [[nodiscard]] Reach reach(const Reach& input) const override {
    Shape block;
    for (const GridMatch::TargetAxis& axis : match_->axes) {
      const Index length = std::ssize(axis.indices);
      block.push_back(length == 0 ? 1
                                  : std::min(length, ceil_div(input.block[axis.source] * length,
                                                              source_length(axis, {0, length}))));
    }
    block = BlockGrid::of_size(block, std::max(4 * volume(input.block), 16 * kibibyte)).block();

    Index gathered = 1;
    for (std::size_t d = 0; d < block.size(); ++d) {
      const GridMatch::TargetAxis& axis = match_->axes[d];
      Index longest = 1;
      for (Index first = 0, length = std::ssize(axis.indices); first < length; first += block[d])
        longest = std::max(longest, source_length(axis, {first, std::min(length, first + block[d])}));
      gathered *= longest;
    }
    return {block, gathered * (input.source_points / volume(input.block)), input.steps};
  }

  [[nodiscard]] double stage_bytes(const Shape& /*block*/, double /*points*/, double values) const override {
    return 8 * values;
  }

  [[nodiscard]] OpenTransform open(const dataset::Field& /*input*/, const Shape& /*block*/) const override {
    return {[this](std::unique_ptr<MapStage> input, const MapStages& /*none*/) {
      return std::make_unique<PickStage>(std::move(input), *match_);
    }};
  }

 private:
  std::shared_ptr<const GridMatch> match_;
  std::shared_ptr<const dataset::Field> target_;
};

}  // namespace

void pick_points(TransformedField& transformed, GridMatch match,
                 std::shared_ptr<const dataset::Field> target) {
  transformed.match = std::make_shared<const GridMatch>(std::move(match));
  transformed.append(std::make_shared<Pick>(transformed.match, std::move(target)));
}

}  // namespace eofkit::transform
