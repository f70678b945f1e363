#include "transform/maps/regrid_stage.hpp"

#include <cmath>
#include <map>

#include "core/vectorised.hpp"
#include "io/remote/network.hpp"

namespace eofkit::transform {
namespace {

/// By how much a sum of weights can miss the cover that it stands for.
constexpr double cover_round_off = 1e-9;

EOFKIT_VECTORISED void divide_by_covers(std::span<double> sums, const double* covers, double least) {
#pragma omp simd
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const double mean = sums[i] / covers[i];  // NaN without any cover.
    sums[i] = covers[i] >= least ? mean : NAN;
  }
}

/// Frees a buffer that is too small first, and keeps it from doubling.
void clear_sums(std::vector<double>& sums, Index size) {
  if (std::cmp_less(sums.capacity(), size)) sums = std::vector<double>();
  sums.assign(size, 0);
}

}  // namespace

RegridStage::RegridStage(std::unique_ptr<MapStage> input, Shape block, const Regridding& regridding,
                         const RegridLayout& layout, PatchworkOf patchwork_of)
    : input_(std::move(input)),
      block_(std::move(block)),
      regridding_(regridding),
      layout_(layout),
      patchwork_of_(std::move(patchwork_of)),
      has_covers_(regridding.remap->method == RegridMethod::conservative) {}

std::vector<RegridStage::Stack> RegridStage::stacks_of(const Box& box) const {
  const dataset::GridMatch& others = regridding_.others;
  std::vector<Stack> stacks(1);
  for (const Index index : others.fixed) stacks[0].source.push_back({index, index + 1});
  stacks[0].from = stacks[0].to = Offsets(others.fixed.size(), {0});
  Shape layers = shape_of(box);
  layout_.target.set(layers, {1, 1});
  const Shape strides = strides_of(layers);
  for (Index d = 0; d < std::ssize(box); ++d) {
    const Index axis = others.axes[d].source;
    if (axis == dataset::GridMatch::absent) continue;
    const std::vector<Index>& indices = others.axes[d].indices;
    std::map<Index, std::vector<Index>> entries;  // By block.
    for (Index entry = box[d].begin; entry < box[d].end; ++entry) {
      if (indices[entry] != dataset::GridMatch::absent)
        entries[indices[entry] / block_[axis]].push_back(entry);
    }
    for (const Stack& stack : std::exchange(stacks, {})) {
      for (const auto& in_block : entries) {
        Stack& own = stacks.emplace_back(stack);
        own.from[axis] = own.to[axis] = in_block.second;
        for (Index& index : own.from[axis]) index = indices[index];
        own.source[axis] = {std::ranges::min(own.from[axis]), std::ranges::max(own.from[axis]) + 1};
        for (Index& index : own.from[axis]) index -= own.source[axis].begin;
        for (Index& layer : own.to[axis]) layer = (layer - box[d].begin) * strides[d];
      }
    }
  }
  return stacks;
}

Box RegridStage::box_of(const Stack& stack, const Patch& patch) const {
  Box box = stack.source;
  layout_.source.set(box, patch.source);
  return box;
}

void RegridStage::plan(const Box& box) {
  box_ = box;
  const PlaneBox plane = layout_.target.of(box);
  patchwork_ = &patchwork_of_(plane);
  stacks_ = stacks_of(box);
  has_layer_.assign(volume(box) / area_of(plane), false);
  for (const Stack& stack : stacks_)
    for_each_offset(stack.to, [&](Index layer) { has_layer_[layer] = true; });

  order_.clear();
  if (!layout_.target.are_last(std::ssize(box))) {
    Shape layers = shape_of(box);
    layout_.target.set(layers, {1, 1});
    Shape strides = strides_of(layers);
    for (Index& stride : strides) stride *= area_of(plane);
    layout_.target.set(strides, {plane[1].size(), 1});
    order_ = box_offsets(whole(shape_of(box)), strides);
  }
  const PointSet& selected = regridding_.output->selection.points;
  is_selected_.assign(selected.count_in(box) < volume(box) ? volume(box) : 0, false);
  if (!is_selected_.empty())
    selected.for_each_in(box, [&](Index position) { is_selected_[position] = true; });
}

void RegridStage::load(Range columns, const Box& box) {
  if (box != box_) plan(box);
  first_ = columns.begin;
  clear_sums(sums_, columns.size() * volume(box));
  if (has_covers_) clear_sums(covers_, std::ssize(sums_));
  const std::vector<Patch>& patches = patchwork_->patches();
  const std::size_t reads = stacks_.size() * patches.size();
  for (std::size_t read = 0, next = 0; read < reads; ++read) {
    for (next = std::max(next, read); next < reads && io::remote::has_room(); ++next) {
      if (!input_->expect(columns, box_of(stacks_[next / patches.size()], patches[next % patches.size()])))
        break;
    }
    add(columns, stacks_[read / patches.size()], patches[read % patches.size()]);
  }
}

bool RegridStage::expect(Range columns, const Box& box) {
  for (const Stack& stack : stacks_of(box)) {
    for (const Patch& patch : patchwork_of_(layout_.target.of(box)).patches()) {
      if (!io::remote::has_room() || !input_->expect(columns, box_of(stack, patch))) return false;
    }
  }
  return true;
}

void RegridStage::add(Range columns, const Stack& stack, const Patch& patch) {
  const Box source = box_of(stack, patch);
  const Shape strides = strides_of(shape_of(source));
  Offsets offsets = stack.from;
  for (std::size_t d = 0; d < offsets.size(); ++d) {
    for (Index& offset : offsets[d]) offset *= strides[d];
  }
  const std::vector<Index> starts = sums_of_offsets(offsets);
  const std::vector<Index> layers = sums_of_offsets(stack.to);
  const Plane steps = layout_.source.of(strides);
  const Offsets cells =
      layout_.source.are_last(std::ssize(source))
          ? Offsets()
          : box_offsets({{0, patch.source[0].size()}, {0, patch.source[1].size()}}, {steps[0], steps[1]});
  const Index points = volume(box_);
  const Index area = std::ssize(patchwork_->blanks());
  input_->load(columns, source);
  for (Index column = columns.begin; column < columns.end; ++column) {
    const double* map = input_->map(column).data();
    for (std::size_t i = 0; i < layers.size(); ++i) {
      const double* values = map + starts[i];
      if (!cells.empty()) {
        reordered_.resize(area_of(patch.source));
        for_each_offset(cells, [&, to = reordered_.data()](Index cell) mutable { *to++ = values[cell]; });
        values = reordered_.data();
      }
      const Index start = (column - first_) * points + layers[i] * area;
      patchwork_->add(patch, values, &sums_[start], has_covers_ ? &covers_[start] : nullptr, lines_);
    }
  }
}

std::span<double> RegridStage::map(Index column) {
  const Index points = volume(box_);
  const Index start = (column - first_) * points;
  std::span<double> values = std::span(sums_).subspan(start, points);
  if (has_covers_) {
    divide_by_covers(values, &covers_[start], regridding_.min_cover - cover_round_off);
  } else {
    double* value = values.data();
    for (const bool has_layer : has_layer_) {
      for (const float blank : patchwork_->blanks()) *value++ += has_layer ? blank : NAN;
    }
  }
  if (!order_.empty()) {
    reordered_.resize(points);
    for_each_offset(order_, [&, to = reordered_.data()](Index from) mutable { *to++ = values[from]; });
    values = reordered_;
  }
  for (std::size_t i = 0; i < is_selected_.size(); ++i) values[i] = is_selected_[i] ? values[i] : NAN;
  return values;
}

void RegridStage::rest() {
  for (std::vector<double>* buffer : {&sums_, &covers_, &reordered_}) *buffer = std::vector<double>();
}

}  // namespace eofkit::transform
