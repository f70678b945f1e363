// G ← G + Aᵀ A with float32 arithmetic. The guard toggles, as in simd-inl.hpp.
//
// Bands of rows are weighted, rounded and packed in strips of columns. A register tile sums a few rows at a
// time, and its sum over the band is added to G in float64, so rounding errors average out instead of piling
// up.
//
// A row x that lies about a level μ, as temperatures in kelvin do if they are not centred, would lose its
// variations to rounding. So only d = x − μ is rounded, and xᵀx = dᵀd + eᵀ1 + 1ᵀe for e = μ (x − μ/2), which
// is summed in float64.
#if defined(EOFKIT_LINALG_OUTER_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_OUTER_KERNEL_INL
#undef EOFKIT_LINALG_OUTER_KERNEL_INL
#else
#define EOFKIT_LINALG_OUTER_KERNEL_INL
#endif

#include <algorithm>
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
        tiles_(strips_ * (strips_ + 1) / 2 * strip * strip),
        level_terms_(n) {}

  /// Adds factor × w xᵀ x for each row x.
  template <class Value>
  void add(std::span<const Value* const> rows, std::span<const double> weights, double factor) {
    const Index count = std::ssize(rows);
    const Index tiles = strips_ * (strips_ + 1) / 2 * (strip / tile_columns);
    for (Index first = 0; first < count; first += band) {
      const Index depth = std::min(band, count - first);
      for (Index r = 0; r < depth; ++r) pack(rows[first + r], std::sqrt(factor * weights[first + r]), r);
      for (Index r = depth; r % unrolled != 0; ++r) pack(rows[first], 0, r);
      Lookahead ahead(rows.subspan(first + depth, std::min(band, count - first - depth)), n_,
                      tiles * band / unrolled);
      for_each_tile([&](Index own, Index column, double* sums)
                        HWY_ATTR { add_tile(own, column, depth, sums, ahead); });
    }
  }

  /// Only the lower triangle is complete.
  [[nodiscard]] Dense sum() {
    Dense whole(n_, n_);
    for_each_tile([&](Index own, Index column, const double* sums) {
      const Range rows = intersect({own * strip, (own + 1) * strip}, {0, n_});
      const Range columns = intersect({column, column + tile_columns}, {0, n_});
      copy({sums, rows.size(), columns.size(), strip}, whole.view().block(rows, columns));
    });
    for (Index j = 0; j < n_; ++j) {
      for (Index i = j; i < n_; ++i) whole(i, j) += level_terms_[i] + level_terms_[j];
    }
    return whole;
  }

 private:
  using Tag = hn::ScalableTag<float>;
  static constexpr Index width = hn::MaxLanes(Tag());
  static constexpr Index strip = 3 * width;
  static constexpr Index tile_columns = std::gcd(strip, registers / 4);
  /// The error grows with the first. With the second, the share of time spent on adding to G falls.
  static constexpr Index run = 32;
  static constexpr Index band = std::min<Index>(192, 18 * kibibyte / (strip * bytes_of<float>));
  static constexpr Index unrolled = 4;

  /// Visits the tiles of the lower triangle in the order in which they are stored. A few strips meet all
  /// columns, so that they stay in the second-level cache and each strip of those in the first.
  HWY_INLINE void for_each_tile(const auto& visit) {
    constexpr Index at_once = 192 * kibibyte / (band * strip * bytes_of<float>);
    double* sums = tiles_.data();
    for (Index first = 0; first < strips_; first += at_once) {
      const Index end = std::min(strips_, first + at_once);
      for (Index other = 0; other < end; ++other) {
        for (Index own = std::max(first, other); own < end; ++own) {
          for (Index column = other * strip; column < std::min(n_, (other + 1) * strip);
               column += tile_columns, sums += strip * tile_columns)
            visit(own, column, sums);
        }
      }
    }
  }

  /// The mean of a few values along the row if all are near it, and otherwise 0. Any level gives the same
  /// sum.
  template <class Value>
  [[nodiscard]] HWY_INLINE double level_of(const Value* row) const {
    constexpr Index probes = 8;
    std::array<double, probes> values{};
    for (Index i = 0; i < probes; ++i) values[i] = row[i * n_ / probes];
    const double mean = std::reduce(values.begin(), values.end()) / probes;
    const auto is_near = [&](double value) { return std::abs(value - mean) < std::abs(mean) / 2; };
    return std::ranges::all_of(values, is_near) ? mean : 0;
  }

  template <class Value>
  HWY_INLINE void pack(const Value* row, double root, Index r) {
    const double level = level_of(row);
    for (Index first = 0; first < n_; first += strip) {
      float* to = &packed_[first * band + r * strip];
      const Index count = std::min(strip, n_ - first);
#pragma omp simd
      for (Index t = 0; t < count; ++t) to[t] = static_cast<float>(root * (row[first + t] - level));
    }
    if (level == 0) return;
    double* const terms = level_terms_.data();
    const double scaled = root * level;
#pragma omp simd
    for (Index t = 0; t < n_; ++t) terms[t] += scaled * (root * (row[t] - level / 2));
  }

  HWY_NOINLINE void add_tile(Index own, Index column, Index depth, double* total, Lookahead& ahead) {
    constexpr Index size = 3 * tile_columns;
    const float* left = &packed_[own * band * strip];
    const float* right = &packed_[column / strip * band * strip + column % strip];
    const char* wanted = ahead.take(ceil_div(depth, unrolled));
    const Index step = ahead.step();
    for (Index i = 0; i < size * width; i += 8) prefetch(total + i);
    alignas(64) std::array<float, size * width> kept{};
    for (Index first = 0; first < depth; first += run) {
      std::array<hn::Vec<Tag>, size> sums;
#pragma GCC unroll 24
      for (auto& sum : sums) sum = hn::Zero(Tag());
      for (Index r = first; r < std::min(depth, first + run); r += unrolled, wanted += step) {
        prefetch(wanted);
#pragma GCC unroll 4
        for (Index i = 0; i < unrolled; ++i, left += strip, right += strip) {
          std::array<hn::Vec<Tag>, 3> values;
          for (Index c = 0; c < 3; ++c) values[c] = in_register(hn::Load(Tag(), left + c * width));
          for (Index j = 0; j < tile_columns; ++j) {
            const auto other = hn::Set(Tag(), right[j]);
            for (Index c = 0; c < 3; ++c) sums[3 * j + c] = hn::MulAdd(values[c], other, sums[3 * j + c]);
          }
        }
      }
#pragma GCC unroll 24
      for (Index i = 0; i < size; ++i)
        hn::Store(hn::Add(sums[i], hn::Load(Tag(), &kept[i * width])), Tag(), &kept[i * width]);
    }
    for (Index i = 0; i < size; ++i) add_scaled(hn::Load(Tag(), &kept[i * width]), 1, total + i * width);
  }

  Index n_;
  Index strips_;
  std::vector<float, CacheLineAllocator<float>> packed_;  ///< By strip, row and column.
  std::vector<double, CacheLineAllocator<double>> tiles_;
  std::vector<double> level_terms_;  ///< The sum of e.
};

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
