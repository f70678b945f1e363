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

/// `width` sums of two registers of points stay in registers over all maps: 2 × width flops for each value
/// loaded. It takes as many such groups of columns from `first` as there are, and returns where they end.
template <Summand summand, Index width>
Index add_groups_of_sums(ConstView maps, ConstView weights, View sums, Index first) {
  for (; first + width <= sums.cols; first += width) {
    for (Index i = 0; i < sums.rows; i += 2 * lanes) {
      std::array<Vector, width> low;
      std::array<Vector, width> high;
      for (Index j = 0; j < width; ++j) {
        low[j] = load(&sums(i, first + j));
        high[j] = load(&sums(i + lanes, first + j));
      }
      for (Index t = 0; t < weights.rows; ++t) {
        const Vector of_low = in_register(summand_at<summand>(&maps(i, t + 1), maps.stride));
        const Vector of_high = in_register(summand_at<summand>(&maps(i + lanes, t + 1), maps.stride));
        for (Index j = 0; j < width; ++j) {
          const Vector weight = broadcast(weights(t, first + j));
          low[j] = hn::MulAdd(of_low, weight, low[j]);
          high[j] = hn::MulAdd(of_high, weight, high[j]);
        }
      }
      for (Index j = 0; j < width; ++j) {
        store(low[j], &sums(i, first + j));
        store(high[j], &sums(i + lanes, first + j));
      }
    }
  }
  return first;
}

template <Summand summand>
void add_sums_of(ConstView maps, ConstView weights, View sums) {
  Index done = add_groups_of_sums < summand, registers == 32 ? 12 : 6 > (maps, weights, sums, 0);
  done = add_groups_of_sums<summand, 4>(maps, weights, sums, done);
  add_groups_of_sums<summand, 1>(maps, weights, sums, done);
}

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
