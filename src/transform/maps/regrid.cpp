// The source is read block by block, and each block is added to the sums of the target's box. So a stage
// holds no whole map of the source, and a chunk is decoded once for each box that it reaches.

#include "transform/maps/regrid.hpp"

#include <cmath>
#include <map>
#include <mutex>

#include "transform/maps/regrid_stage.hpp"

namespace eofkit::transform {
namespace {

/// A box of the target that has this many blocks of a map shares few of them with its neighbours.
constexpr double blocks_per_box = 256;

/// The selected cells of a field's plane, at any place along its other axes.
std::vector<bool> selected_cells(const dataset::Field& field, const PlaneAxes& axes) {
  PointSet points = field.selection.points;
  const Plane shape = axes.of_grid(field.grid.shape());
  std::vector<bool> is_selected(shape[0] * shape[1], points.is_everything());
  if (points.is_everything()) return is_selected;
  Shape stored = field.grid.shape();
  for (Index d = std::ssize(stored) - 1; d >= 0; --d) {
    if (axes.has(d)) continue;
    points.remove_axis(d);
    stored = without(stored, d);
  }
  const bool is_turned = axes.slow > axes.fast;
  points.for_each_in(whole(stored), [&](Index cell) {
    is_selected[is_turned ? cell % shape[0] * shape[1] + cell / shape[0] : cell] = true;
  });
  return is_selected;
}

RegridLayout layout_of(const Regridding& regridding, const dataset::Field& input) {
  const auto axes_of = [](std::span<const Index> plane, const dataset::Field& field) {
    if (plane.size() > 3)
      throw input_error("{}: a grid has {} horizontal axes, and regridding takes up to 3. Join some of them.",
                        field.subject(), plane.size());
    if (plane.size() == 3) return PlaneAxes{plane[1], plane[2], plane[0], field.grid.axes[plane[1]].length};
    return PlaneAxes{plane.size() > 1 ? plane[0] : PlaneAxes::none, plane.back()};
  };
  RegridLayout layout = {axes_of(regridding.source_plane, input),
                         axes_of(regridding.target_plane, *regridding.output)};
  const Remap& remap = *regridding.remap;
  PlaneWeights& weights = layout.weights;
  weights.along = std::get_if<regrid::SparseRows>(&remap.weights);
  if (const auto* factors = std::get_if<regrid::Separable>(&remap.weights)) {
    const bool is_latitude_first = std::get<regrid::Rectilinear>(remap.source.cells).is_latitude_first;
    weights.across = is_latitude_first ? &factors->latitude : &factors->longitude;
    weights.along = is_latitude_first ? &factors->longitude : &factors->latitude;
    if (std::get<regrid::Rectilinear>(remap.target->cells).is_latitude_first != is_latitude_first)
      std::swap(layout.target.slow, layout.target.fast);
  }
  weights.source = layout.source.of_grid(input.grid.shape());
  weights.target = layout.target.of_grid(regridding.output->grid.shape());
  weights.is_wanted = selected_cells(*regridding.output, layout.target);
  return layout;
}

/// The box of at most about so many cells that shares the fewest blocks with others.
Plane box_within(double cells, Plane target, std::array<double, 2> spans) {
  const auto length = [&](int d, double blocks) {
    if (blocks * spans[d] + 1e-6 >= real(target[d])) return target[d];
    return std::max<Index>(1,
                           static_cast<Index>((blocks >= 2 ? std::floor(blocks) : blocks) * spans[d] + 1e-6));
  };
  // The axis with fewer blocks goes first, and leaves the other what it cannot use.
  const int first = real(target[0]) / spans[0] < real(target[1]) / spans[1] ? 0 : 1;
  Plane box = {};
  box[first] = length(first, std::min(std::sqrt(cells / (spans[0] * spans[1])), cells / spans[first]));
  box[1 - first] = length(1 - first, cells / real(box[first]) / spans[1 - first]);
  return box;
}

class Regrid final : public Transform {
 public:
  Regrid(Regridding regridding, const dataset::Field& input)
      : regridding_(std::move(regridding)), layout_(layout_of(regridding_, input)) {}

  [[nodiscard]] const RegridLayout& layout() const { return layout_; }
  [[nodiscard]] const dataset::Field* output() const override { return regridding_.output.get(); }

  /// Its sums always have room for a map of the coarser grid, and for as many values as a block of the input.
  [[nodiscard]] Reach reach(const Reach& input) const override {
    Shape block;
    for (const dataset::GridMatch::TargetAxis& axis : regridding_.others.axes)
      block.push_back(axis.indices.empty() ? 1
                                           : std::min(std::ssize(axis.indices), input.block[axis.source]));
    const Plane target = layout_.weights.target;
    const Plane source = layout_.weights.source;
    const Index values =
        std::max({regridding_.room / bytes_per_sum, std::min(target[0] * target[1], source[0] * source[1]),
                  volume(input.block) * input.steps});
    double cells = real(values) / real(volume(block) * input.steps);
    // More boxes keep more readers busy. Along a single axis, though, a block's cells may lie anywhere.
    const Plane unit = layout_.source.of_block(input.block);
    const Index blocks = ceil_div(source[0], unit[0]) * ceil_div(source[1], unit[1]);
    if (source[0] > 1) cells = std::min(cells, real(target[0] * target[1]) * blocks_per_box / real(blocks));
    const Plane face = layout_.target.of(regridding_.output->grid.shape());
    layout_.target.set(block, box_within(std::max(1.0, cells), face, layout_.weights.spans_of(unit)));
    return {block, std::max(input.source_points, volume(block)), input.steps};
  }

  [[nodiscard]] double stage_bytes(const Shape& /*block*/, double points, double values) const override {
    return real(bytes_per_sum) * values + 17 * points;
  }

  /// The patches, and the growing lists of those that are being cut.
  [[nodiscard]] double open_bytes() const override {
    const PlaneWeights& weights = layout_.weights;
    const double cells = real(std::ssize(weights.is_wanted));
    return weights.across != nullptr ? 4 * cells : 32 * cells + 24 * real(std::ssize(weights.along->values));
  }

  [[nodiscard]] OpenTransform open(const dataset::Field& /*input*/, const Shape& block) const override {
    struct Patchworks {
      std::mutex mutex;
      std::map<std::array<Index, 4>, Patchwork> by_box;
    };
    const auto patchwork_of = [this, all = std::make_shared<Patchworks>(),
                               plane =
                                   layout_.source.of_block(block)](const PlaneBox& box) -> const Patchwork& {
      const std::scoped_lock lock(all->mutex);
      return all->by_box
          .try_emplace({box[0].begin, box[0].end, box[1].begin, box[1].end}, layout_.weights, plane, box)
          .first->second;
    };
    return {[this, block, patchwork_of](std::unique_ptr<MapStage> input, const MapStages& /*none*/) {
      return std::make_unique<RegridStage>(std::move(input), block, regridding_, layout_, patchwork_of);
    }};
  }

 private:
  static constexpr Index bytes_per_sum = 2 * bytes_of<double>;

  Regridding regridding_;
  RegridLayout layout_;
};

/// Short gaps are kept, since whole lines are read faster.
void keep_needed(PointSet& points, Index axis, std::vector<bool> is_needed) {
  const Index length = std::ssize(is_needed);
  for (Index i = 0, last = -1; i < length; ++i) {
    if (!is_needed[i]) continue;
    if (last >= 0 && i - last <= length / 8) std::fill(is_needed.begin() + last, is_needed.begin() + i, true);
    last = i;
  }
  points.keep_along(axis, length, [&](Index i) -> bool { return is_needed[i]; });
}

}  // namespace

void regrid_maps(TransformedField& transformed, Regridding regridding) {
  const dataset::Field& input = transformed.field();
  const auto transform = std::make_shared<Regrid>(std::move(regridding), input);
  const RegridLayout& layout = transform->layout();
  auto needed = layout.weights.needed_indices();
  if (const Index rows = layout.source.rows; layout.source.faces != PlaneAxes::none) {
    for (Index row = rows; row < std::ssize(needed[0]); ++row)
      needed[0][row % rows] = needed[0][row % rows] || needed[0][row];
    needed[0].resize(rows);
  }
  dataset::Field& source = transformed.source;
  const bool keeps_axes = source.grid.axes.size() == input.grid.axes.size();
  for (const int d : {0, 1}) {
    const Index axis = d == 0 ? layout.source.slow : layout.source.fast;
    if (axis == PlaneAxes::none) continue;
    keep_needed(source.selection.points,
                keeps_axes ? axis : source.grid.axis_of(input.grid.axes[axis].dimension).value(), needed[d]);
  }
  source.selected_points = source.selection.points.count_in(whole(source.grid.shape()));
  if (source.selected_points == 0)
    throw input_error(
        "{} reaches none of the chosen cells of the new grid. Check both grids, and any box or mask.",
        source.subject());
  transformed.append(transform);
}

}  // namespace eofkit::transform
