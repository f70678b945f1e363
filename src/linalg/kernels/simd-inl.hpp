// What the kernels share. The guard toggles, since Highway includes this once for each instruction set.
#if defined(EOFKIT_LINALG_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_SIMD_INL
#undef EOFKIT_LINALG_SIMD_INL
#else
#define EOFKIT_LINALG_SIMD_INL
#endif

#include <array>

#include <hwy/highway.h>

#include "linalg/kernels/kernels.hpp"
#include "linalg/kernels/lookahead.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using Vector = hn::Vec<Doubles>;

constexpr Index lanes = hn::MaxLanes(Doubles());
constexpr Index registers = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;

HWY_INLINE Vector zeros() { return hn::Zero(Doubles()); }
HWY_INLINE Vector broadcast(double value) { return hn::Set(Doubles(), value); }

/// Widens the values if the register is of a wider type.
template <class Tag, class Value>
HWY_INLINE hn::Vec<Tag> load(Tag tag, const Value* values) {
  if constexpr (std::is_same_v<hn::TFromD<Tag>, Value>) {
    return hn::LoadU(tag, values);
  } else {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<Value, Tag>(), values));
  }
}
template <class Value>
HWY_INLINE Vector load(const Value* values) {
  return load(Doubles(), values);
}
HWY_INLINE void store(Vector vector, double* values) { hn::StoreU(vector, Doubles(), values); }
HWY_INLINE double lane_sum(Vector vector) { return hn::GetLane(hn::SumOfLanes(Doubles(), vector)); }

/// sums ← sums + factor × terms.
HWY_INLINE void add_scaled(Vector terms, double factor, double* sums) {
  store(hn::MulAdd(terms, broadcast(factor), load(sums)), sums);
}
HWY_INLINE void add_scaled(hn::Vec<hn::ScalableTag<float>> terms, double factor, double* sums) {
#if HWY_TARGET == HWY_SCALAR
  add_scaled(hn::PromoteTo(Doubles(), terms), factor, sums);
#else
  const hn::Rebind<float, Doubles> half;
  add_scaled(hn::PromoteTo(Doubles(), hn::LowerHalf(half, terms)), factor, sums);
  add_scaled(hn::PromoteTo(Doubles(), hn::UpperHalf(half, terms)), factor, sums + lanes);
#endif
}

/// Keeps GCC from loading a value again for each of its uses, which would make tiles wait for the load ports.
template <class Register>
HWY_INLINE Register in_register(Register value) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("" : "+v"(value.raw));
#endif
  return value;
}

/// Into the second-level cache, where it does not displace the vectors in use.
HWY_INLINE void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

/// The pointers to `count` rows from `first`. Past the end the last row repeats, so that kernels need no
/// variant for a short group; they give such rows no weight.
template <Index count, class Value>
HWY_INLINE std::array<const Value*, count> row_group(std::span<const Value* const> rows, Index first,
                                                     Index spacing = 1) {
  std::array<const Value*, count> group{};
  for (Index r = 0; r < count; ++r) group[r] = rows[std::min(first + r * spacing, std::ssize(rows) - 1)];
  return group;
}

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
