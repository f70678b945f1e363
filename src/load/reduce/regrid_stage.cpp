#include "load/reduce/regrid_stage.hpp"

namespace eofkit::load {
namespace {

using dataset::Regridding;
using dataset::Stencil;

/// The source's ranges are gathered into one array for each step, with the gaps between them closed.
class RegridStage final : public MapStage {
 public:
  RegridStage(std::unique_ptr<MapStage> base, const Regridding& regridding)
      : base_(std::move(base)), regridding_(regridding) {}

  void load(Range columns, const Box& box) override {
    first_ = columns.begin;
    plan(box);
    const Index points = volume(gathered_shape_);
    gathered_.resize(columns.size() * points);
    Shape counts;
    for (const std::vector<Range>& ranges : ranges_) counts.push_back(std::ssize(ranges));
    const Shape strides = strides_of(counts);
    for (Index part = 0; part < volume(counts); ++part) {
      Box source;
      Box place;
      for (std::size_t d = 0; d < ranges_.size(); ++d) {
        const Range range = source.emplace_back(ranges_[d][part / strides[d] % counts[d]]);
        const Index start = gathered_index(std::ssize(place), range.begin);
        place.push_back({start, start + range.size()});
      }
      base_->load(columns, source);
      for (Index column = columns.begin; column < columns.end; ++column) {
        copy_region(place, std::as_bytes(base_->map(column)).data(), place,
                    std::as_writable_bytes(std::span(gathered_).subspan((column - first_) * points)).data(),
                    whole(gathered_shape_), bytes_of<double>);
      }
    }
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

  void plan(const Box& box) {
    ranges_.clear();
    for (const Index index : regridding_.fixed) ranges_.push_back({{index, index + 1}});
    for (std::size_t d = 0; d < box.size(); ++d) {
      const Regridding::TargetAxis& axis = regridding_.axes[d];
      if (axis.source != Regridding::absent) ranges_[axis.source] = source_ranges(axis, box[d]);
    }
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

  std::unique_ptr<MapStage> base_;
  const Regridding& regridding_;
  Index first_ = 0;
  std::vector<std::vector<Range>> ranges_;  ///< For each of the source's axes.
  Shape gathered_shape_;
  std::vector<double> gathered_;
  std::vector<std::vector<Tap>> taps_;  ///< For each of the target's axes that the source has.
  std::vector<double> map_;
};

}  // namespace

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

std::unique_ptr<MapStage> regridded(std::unique_ptr<MapStage> base, const Regridding& regridding) {
  return std::make_unique<RegridStage>(std::move(base), regridding);
}

}  // namespace eofkit::load
