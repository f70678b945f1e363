// z ← z + Xᵀ diag(w) X v for one vector. The guard toggles, as in simd-inl.hpp.
#if defined(EOFKIT_LINALG_VECTOR_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_VECTOR_KERNEL_INL
#undef EOFKIT_LINALG_VECTOR_KERNEL_INL
#else
#define EOFKIT_LINALG_VECTOR_KERNEL_INL
#endif

#include "linalg/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

/// One loop takes the dot products y = w (row · v) of four rows, which stream in from memory, and adds y ×
/// row to z for the four before, which are still in cache. So memory never idles. The four come from the four
/// quarters of the panel, which makes long streams even of short rows. 4 flops for each value read.
template <class Value>
void vector_product(std::span<const Value* const> rows, std::span<const double> weights,
                    std::span<const double> v, std::span<double> z) {
  constexpr Index group = 4;
  constexpr Index line = 64 / bytes_of<Value>;
  const Index n = std::ssize(v);
  const Index whole_lines = n - n % line;
  const Index count = std::ssize(rows);
  // Prefetches to the second level leave the first one's few miss buffers to the rows that are in cache.
  constexpr Index lead = 2560 / bytes_of<Value>;
  const Index rows_ahead = lead / n;
  const Index columns_ahead = lead % n;
  const Index quarter = ceil_div(count, group);

  std::array<const Value*, group> previous = row_group<group>(rows, 0, quarter);
  std::array<double, group> y{};
  for (Index first = 0; first <= quarter; ++first) {
    const std::array<const Value*, group> current = row_group<group>(rows, first, quarter);
    const std::array<const Value*, group> near = row_group<group>(rows, first + rows_ahead, quarter);
    const std::array<const Value*, group> far = row_group<group>(rows, first + rows_ahead + 1, quarter);
    std::array<Vector, group> dots;
    std::array<Vector, group> factors;
    for (Index r = 0; r < group; ++r) {
      dots[r] = zeros();
      factors[r] = broadcast(y[r]);
    }
    for (Index start = 0; start < whole_lines; start += line) {
      const Index ahead = start + columns_ahead;
      for (Index r = 0; r < group; ++r) prefetch(ahead < n ? near[r] + ahead : far[r] + (ahead - n));
      for (Index t = start; t < start + line; t += lanes) {
        const Vector vt = load(&v[t]);
        Vector zt = load(&z[t]);
        for (Index r = 0; r < group; ++r) {
          dots[r] = hn::MulAdd(load(current[r] + t), vt, dots[r]);
          zt = hn::MulAdd(load(previous[r] + t), factors[r], zt);
        }
        store(zt, &z[t]);
      }
    }
    for (Index r = 0; r < group; ++r) {
      double dot = lane_sum(dots[r]);
      for (Index t = whole_lines; t < n; ++t) {
        dot += current[r][t] * v[t];
        z[t] += previous[r][t] * y[r];
      }
      const Index row = first + r * quarter;
      y[r] = row < count ? weights[row] * dot : 0;
    }
    previous = current;
  }
}

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
