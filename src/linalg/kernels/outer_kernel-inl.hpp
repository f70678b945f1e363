// G ← G + Aᵀ A with float32 arithmetic. The guard toggles, as in simd-inl.hpp.
//
// Bands of rows are weighted, rounded and packed in strips of columns. A register tile sums one band, and is
// then added to G in float64, so rounding errors average out over the bands instead of piling up.
#if defined(EOFKIT_LINALG_OUTER_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_OUTER_KERNEL_INL
#undef EOFKIT_LINALG_OUTER_KERNEL_INL
#else
#define EOFKIT_LINALG_OUTER_KERNEL_INL
#endif

#include <cmath>
#include <numeric>

#include "linalg/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

class OuterProducts {
 public:
  explicit OuterProducts(Index n)
      : n_(n),
        strips_(ceil_div(n, strip)),
        packed_(strips_ * band * strip),
        sum_(strips_ * strip, strips_ * strip) {}

  /// Adds factor × w xᵀ x for each row x.
  template <class Value>
  void add(std::span<const Value* const> rows, std::span<const double> weights, double factor) {
    const Index count = std::ssize(rows);
    const Index tiles = strips_ * (strips_ + 1) / 2 * (strip / tile_columns);
    for (Index first = 0; first < count; first += band) {
      const Index depth = std::min(band, count - first);
      for (Index r = 0; r < depth; ++r) pack(rows[first + r], std::sqrt(factor * weights[first + r]), r);
      Lookahead ahead(rows.subspan(first + depth, std::min(band, count - first - depth)), n_, tiles * band);
      for (Index own = 0; own < strips_; ++own) {
        for (Index column = 0; column < std::min(n_, (own + 1) * strip); column += tile_columns)
          add_tile(own, column, depth, ahead);
      }
    }
  }

  /// Only the lower triangle is complete.
  [[nodiscard]] ConstView sum() const { return sum_.view().block({0, n_}, {0, n_}); }

 private:
  using Tag = hn::ScalableTag<float>;
  static constexpr Index width = hn::MaxLanes(Tag());
  static constexpr Index strip = 3 * width;
  static constexpr Index tile_columns = std::gcd(strip, registers / 4);
  /// The error grows with this, and the share of time spent on adding to G falls.
  static constexpr Index band = 96;

  template <class Value>
  HWY_INLINE void pack(const Value* row, double root, Index r) {
    for (Index first = 0; first < n_; first += strip) {
      float* to = &packed_[first * band + r * strip];
      const Index count = std::min(strip, n_ - first);
#pragma omp simd
      for (Index t = 0; t < count; ++t) to[t] = static_cast<float>(root * row[first + t]);
    }
  }

  HWY_INLINE void add_tile(Index own, Index column, Index depth, Lookahead& ahead) {
    std::array<std::array<hn::Vec<Tag>, 3>, tile_columns> sums;
    for (auto& part : sums) {
      for (auto& sum : part) sum = hn::Zero(Tag());
    }
    const float* left = &packed_[own * band * strip];
    const float* right = &packed_[column / strip * band * strip + column % strip];
    const char* wanted = ahead.take(depth);
    for (Index r = 0, step = ahead.step(); r < depth; ++r, left += strip, right += strip, wanted += step) {
      prefetch(wanted);
      std::array<hn::Vec<Tag>, 3> values;
      for (Index c = 0; c < 3; ++c) values[c] = in_register(hn::Load(Tag(), left + c * width));
      for (Index j = 0; j < tile_columns; ++j) {
        const auto other = hn::Set(Tag(), right[j]);
        for (Index c = 0; c < 3; ++c) sums[j][c] = hn::MulAdd(values[c], other, sums[j][c]);
      }
    }
    const View to = sum_;
#pragma GCC unroll 8
    for (Index j = 0; j < tile_columns; ++j) {
#pragma GCC unroll 3
      for (Index c = 0; c < 3; ++c) add_scaled(sums[j][c], 1, &to(own * strip + c * width, column + j));
    }
  }

  Index n_;
  Index strips_;
  std::vector<float, CacheLineAllocator<float>> packed_;  ///< By strip, row and column.
  Dense sum_;
};

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
