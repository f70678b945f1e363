#include "results/fields/field_array.hpp"

#include <cmath>

#include "cf/encoding.hpp"
#include "core/vectorised.hpp"

namespace eofkit::results {
namespace {

double marked(double value) { return std::isnan(value) ? cf::default_real_fill : value; }

EOFKIT_VECTORISED void copy_marked(std::span<const double> from, double* to) {
#pragma omp simd
  for (std::size_t i = 0; i < from.size(); ++i) to[i] = marked(from[i]);
}

}  // namespace

Shape FieldArray::unstored(const Shape& lengths) const {
  Shape result(shape.size(), 1);
  for (std::size_t d = 0; d < axes.size(); ++d) result[axes[d]] = lengths[d];
  return result;
}

std::vector<Index> FieldArray::samples_in(const Box& box) const {
  std::vector<Index> samples = sums_of_offsets(box_offsets({box[0], box[1]}, {shape[1], 1}));
  for (Index& entry : samples) entry = sample_of_entry[entry];
  std::erase(samples, no_sample);
  return samples;
}

void FieldSlab::start(const Box& box) {
  box_ = box;
  const Shape held = array_.variable.chunks.empty() ? array_.stored(shape_of(box)) : array_.variable.chunks;
  strides_ = array_.unstored(strides_of(held));
  values_.resize(volume(held));
  if (std::ssize(array_.samples_in(box)) * volume(block_of(box)) < std::ssize(values_))
    std::ranges::fill(values_, cf::default_real_fill);
}

void FieldSlab::aim_at(const Box& block) {
  Offsets aim;
  for (std::size_t d = 0; d < block.size(); ++d) {
    const Index origin = box_[d + 2].begin;
    aim.push_back(offsets_of({block[d].begin - origin, block[d].end - origin}, strides_[d + 2]));
  }
  if (aim == aim_ && !offsets_.empty()) return;
  aim_ = std::move(aim);
  offsets_ = sums_of_offsets(aim_);
}

void FieldSlab::put(Index sample, Index first, std::span<const double> values) {
  const auto [time, member] = std::div(array_.entry_of_sample[sample], array_.shape[1]);
  if (!box_[0].contains(time) || !box_[1].contains(member)) return;
  double* map = &values_[(time - box_[0].begin) * strides_[0] + (member - box_[1].begin) * strides_[1]];
  const std::span<const Index> offsets = std::span(offsets_).subspan(first, values.size());
  if (offsets.back() - offsets.front() < std::ssize(values))
    return copy_marked(values, map + offsets.front());
  for (std::size_t i = 0; i < values.size(); ++i) map[offsets[i]] = marked(values[i]);
}

}  // namespace eofkit::results
