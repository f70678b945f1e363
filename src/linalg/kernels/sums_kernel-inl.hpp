// The kernel of weighted_sums.hpp. The guard toggles, as in simd-inl.hpp.
#if defined(EOFKIT_LINALG_SUMS_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_SUMS_KERNEL_INL
#undef EOFKIT_LINALG_SUMS_KERNEL_INL
#else
#define EOFKIT_LINALG_SUMS_KERNEL_INL
#endif

#include "linalg/kernels/simd-inl.hpp"
#include "linalg/kernels/weighted_sums.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

template <Summand summand>
HWY_INLINE Vector summand_at(const double* values, Index map_stride) {
  const Vector value = load(values);
  if constexpr (summand == Summand::value) return value;
  return hn::Mul(value, summand == Summand::square ? value : load(values - map_stride));
}

/// In points. The columns are more than a processor's own prefetching follows.
constexpr Index points_ahead = 32;

template <Index height>
HWY_INLINE void prefetch_ahead(const double* values) {
  for (Index i = 0; i < height * lanes; i += 8) __builtin_prefetch(values + points_ahead + i);
}

/// `width` sums of `height` registers of points, from `point` and `column`, stay in registers over all maps.
template <Summand summand, Index width, Index height>
HWY_INLINE void add_tile_of_sums(ConstView maps, ConstView weights, View sums, Index point, Index column) {
  std::array<std::array<Vector, height>, width> tile;
  for (Index j = 0; j < width; ++j) {
    for (Index h = 0; h < height; ++h) tile[j][h] = load(&sums(point + h * lanes, column + j));
    prefetch_ahead<height>(&sums(point, column + j));
  }
  for (Index t = 0; t < weights.rows; ++t) {
    if constexpr (width > 1) prefetch_ahead<height>(&maps(point, t + 1));
    std::array<Vector, height> values;
    for (Index h = 0; h < height; ++h) {
      values[h] = summand_at<summand>(&maps(point + h * lanes, t + 1), maps.stride);
      if constexpr (width > 1) values[h] = in_register(values[h]);
    }
    for (Index j = 0; j < width; ++j) {
      const Vector weight = broadcast(weights(t, column + j));
      for (Index h = 0; h < height; ++h) tile[j][h] = hn::MulAdd(values[h], weight, tile[j][h]);
    }
  }
  for (Index j = 0; j < width; ++j) {
    for (Index h = 0; h < height; ++h) store(tile[j][h], &sums(point + h * lanes, column + j));
  }
}

/// Takes as many groups of `width` columns from `first` as there are, and returns where they end. A lone
/// column has a taller tile, so that no addition waits for the one before.
template <Summand summand, Index width>
Index add_groups_of_sums(ConstView maps, ConstView weights, View sums, Index first) {
  constexpr Index height = width > 1 ? 2 : std::min<Index>(8, weighted_sums_unit / lanes);
  for (; first + width <= sums.cols; first += width) {
    for (Index i = 0; i < sums.rows; i += height * lanes)
      add_tile_of_sums<summand, width, height>(maps, weights, sums, i, first);
  }
  return first;
}

template <Summand summand>
void add_sums_of(ConstView maps, ConstView weights, View sums) {
  constexpr Index widest = registers == 32 ? 12 : 6;
  Index done = add_groups_of_sums<summand, widest>(maps, weights, sums, 0);
  done = add_groups_of_sums<summand, 4>(maps, weights, sums, done);
  add_groups_of_sums<summand, 1>(maps, weights, sums, done);
}

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
