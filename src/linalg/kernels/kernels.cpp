// Highway compiles this file once for each instruction set, by including it again.

#include "linalg/kernels/kernels.hpp"

#include <cmath>

// SVE's vectors cannot be array elements; processors that have it run the NEON code.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/kernels/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "linalg/kernels/block_kernel-inl.hpp"
#include "linalg/kernels/fourier_kernel-inl.hpp"
#include "linalg/kernels/outer_kernel-inl.hpp"
#include "linalg/kernels/side_by_side.hpp"
#include "linalg/kernels/strip_kernel-inl.hpp"
#include "linalg/kernels/sums_kernel-inl.hpp"
#include "linalg/kernels/vector_kernel-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

/// For rows that are shorter than a register.
template <class Value>
void plain_product(std::span<const Value* const> rows, std::span<const double> weights, ConstView v, View z,
                   View projections) {
  for (Index i = 0; i < std::ssize(rows); ++i) {
    for (Index j = 0; j < v.cols; ++j) {
      double dot = 0;
      for (Index t = 0; t < v.rows; ++t) dot += rows[i][t] * v(t, j);
      for (Index t = 0; t < v.rows; ++t) z(t, j) += rows[i][t] * (weights[i] * dot);
      if (projections.cols > 0) projections(i, j) = dot;
    }
  }
}

template <class Real, class Value>
void block_product(std::span<const Value* const> rows, std::span<const double> weights, ConstView v, View z,
                   View projections) {
  const bool is_cached = v.rows * bytes_of<Value> <= longest_cached_row();
  // More vectors at once would gain nothing on memory, and V and Z would crowd a band out of the cache.
  const Index widest = is_cached ? std::clamp<Index>(3 * mebibyte / (v.rows * bytes_of<double>), 8, 32) : 32;
  const Index width = round_up(ceil_div(v.cols, ceil_div(v.cols, widest)), tile_vectors);
  for (Index first = 0; first < v.cols; first += width) {
    const Range block = intersect({first, first + width}, {0, v.cols});
    const auto multiply = [&](auto bands) HWY_ATTR {
      bands.multiply(rows, weights, z.columns(block),
                     projections.cols > 0 ? projections.columns(block) : View());
    };
    is_cached ? multiply(CachedBands<Real, Value>(v.columns(block)))
              : multiply(StreamedBands<Real, Value>(v.columns(block)));
  }
}

void gram_product(const Panel& panel, ConstView v, View z, View projections, Precision precision) {
  const auto run = [&](auto rows) HWY_ATTR {
    if (v.cols == 1 && projections.cols == 0) return vector_product(rows, panel.weights, v.col(0), z.col(0));
    if (v.rows < 2 * lanes) return plain_product(rows, panel.weights, v, z, projections);
    using Value = std::remove_cvref_t<decltype(*rows[0])>;
    const auto product =
        precision == Precision::float32 ? block_product<Value, Value> : block_product<double, Value>;
    product(rows, panel.weights, v, z, projections);
  };
  if (panel.rows.index() == 0) {
    run(std::get<0>(panel.rows));
  } else {
    run(std::get<1>(panel.rows));
  }
}

Dense outer_products(const Panel& panel, double factor) {
  OuterProducts products(panel.columns);
  if (panel.rows.index() == 0) {
    products.add(std::get<0>(panel.rows), panel.weights, factor);
  } else {
    products.add(std::get<1>(panel.rows), panel.weights, factor);
  }
  return products.sum();
}

void fourier_transform(std::span<fourier::Point> points, const fourier::Root* roots,
                       const fourier::Response* responses) {
  fourier::transform(points.data(), std::ssize(points), roots, 1, responses);
}

void weighted_sums(ConstView maps, Summand summand, ConstView weights, View sums) {
  if (summand == Summand::value) add_sums_of<Summand::value>(maps, weights, sums);
  if (summand == Summand::square) add_sums_of<Summand::square>(maps, weights, sums);
  if (summand == Summand::product) add_sums_of<Summand::product>(maps, weights, sums);
}

const char* target_name() { return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET); }

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace eofkit::linalg {

HWY_EXPORT(gram_product);
HWY_EXPORT(outer_products);
HWY_EXPORT(fourier_transform);
HWY_EXPORT(weighted_sums);
HWY_EXPORT(target_name);

Index longest_cached_row() {
#if HWY_ARCH_X86
  // Intel's last level of cache is little faster than memory, so there two bands must fit the second.
  if (__builtin_cpu_is("intel")) return 32 * kibibyte;
#endif
  return 128 * kibibyte;
}

Panel Panel::part(Range range) const {
  Panel result = {rows, weights.subspan(range.begin, range.size()), columns};
  std::visit([&](auto& pointers) { pointers = pointers.subspan(range.begin, range.size()); }, result.rows);
  return result;
}

void add_gram_product(const Panel& panel, ConstView v, View z, View projections, Precision precision) {
  require(v.rows == panel.columns && z.rows == v.rows && z.cols == v.cols, "vectors as long as the rows");
  require(projections.cols == 0 || (projections.cols == v.cols && projections.rows == panel.size()),
          "a projection for each row");
  if (panel.size() > 0) HWY_DYNAMIC_DISPATCH(gram_product)(panel, v, z, projections, precision);
}

Dense rounded_gram(const Panel& panel, double factor) {
  return HWY_DYNAMIC_DISPATCH(outer_products)(panel, factor);
}

void SlidingSums::transform(std::span<Point> points, const Response* responses) const {
  HWY_DYNAMIC_DISPATCH(fourier_transform)(points, roots_.data(), responses);
}

void transform_side_by_side(std::span<SlidingSums::Point> points,
                            std::span<const std::complex<double>> roots) {
  require(points.size() == roots.size(), "a root for each point");
  HWY_DYNAMIC_DISPATCH(fourier_transform)(points, roots.data(), nullptr);
}

void add_weighted_sums(ConstView maps, Summand summand, ConstView weights, View sums) {
  require(maps.rows == sums.rows && sums.rows % weighted_sums_unit == 0, "sums for whole units of points");
  require(weights.rows < maps.cols && weights.cols == sums.cols, "a weight for each map and sum");
  HWY_DYNAMIC_DISPATCH(weighted_sums)(maps, summand, weights, sums);
}

void copy_transposed(const Panel& panel, Range columns, View transposed) {
  require(transposed.rows == columns.size() && transposed.cols == panel.size(), "room for the transpose");
  const auto copy_rows = [&](auto rows) {
    for (Index i = 0; i < panel.size(); ++i) {
      const double root = std::sqrt(panel.weights[i]);
      const auto* from = rows[i] + columns.begin;
      double* to = transposed.col(i).data();
      for (Index t = 0; t < columns.size(); ++t) to[t] = root * from[t];
    }
  };
  std::visit(copy_rows, panel.rows);
}

std::string instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

void for_each_instruction_set(const std::function<void()>& work) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    work();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace eofkit::linalg
#endif
