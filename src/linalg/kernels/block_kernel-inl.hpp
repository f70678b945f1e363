// Z ← Z + Xᵀ diag(w) X V for several vectors. The guard toggles, as in simd-inl.hpp.
//
// The rows go in bands that fit the cache. For each band, Y = X V and then Z ← Z + Xᵀ (w Y), both in register
// tiles, while the next band is prefetched. With b vectors that is 4 b flops for each value read from memory.
// Tiles compute in `Real`. Their sums are short, and are added up in float64.
#if defined(EOFKIT_LINALG_BLOCK_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_BLOCK_KERNEL_INL
#undef EOFKIT_LINALG_BLOCK_KERNEL_INL
#else
#define EOFKIT_LINALG_BLOCK_KERNEL_INL
#endif

#include <cmath>

#include "linalg/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

/// A register tile is this many vectors, times `tile_depth` rows or runs of columns.
constexpr Index tile_vectors = 4;
constexpr Index tile_depth = registers == 32 ? 6 : 3;

/// Multiplies bands by one set of vectors. Rows hold at least `lanes` values. A last, partial register of a
/// row is loaded so that it ends with the row, and overlaps the one before.
template <class Real, Index requests_per_step>
class BandProduct {
 public:
  using Tag = hn::ScalableTag<Real>;
  static constexpr Index lanes = hn::MaxLanes(Tag());

  BandProduct(ConstView v, Index band)
      : n_(v.rows),
        steps_(ceil_div(n_, lanes)),
        groups_(ceil_div(v.cols, tile_vectors)),
        packed_(groups_ * steps_ * tile_vectors * lanes),
        dots_(groups_ * tile_vectors, band),
        factors_(groups_ * band * tile_vectors) {
    for (Index j = 0; j < v.cols; ++j) {
      Real* to = &packed_[(j / tile_vectors * steps_ * tile_vectors + j % tile_vectors) * lanes];
      for (Index t = 0; t < n_; ++t)
        to[t / lanes * tile_vectors * lanes + t - start_of(t / lanes)] = static_cast<Real>(v(t, j));
    }
  }

  /// How many prefetches a band of this many rows has room for.
  [[nodiscard]] Index requests(Index rows) const {
    return std::max<Index>(1, 2 * requests_per_step * groups_ * rows * (n_ / lanes) / tile_depth);
  }

  /// X V, transposed. Valid until the next call.
  template <class Value>
  HWY_NOINLINE ConstView project(std::span<const Value* const> rows, Lookahead& ahead) {
    // So much of V stays in cache while all rows pass.
    const Index most_steps =
        std::max<Index>(32, 256 * kibibyte / (groups_ * tile_vectors * lanes * bytes_of<Real>));
    const Index strip = ceil_div(steps_, ceil_div(steps_, most_steps));
    std::ranges::fill(dots_.storage(), 0.0);
    for (Index first = 0; first < steps_; first += strip) {
      for (Index r = 0; r < std::ssize(rows); r += tile_depth) {
        for (Index group = 0; group < groups_; ++group)
          project_tile(rows, r, {first, std::min(first + strip, steps_)}, group, ahead);
      }
    }
    return dots_;
  }

  /// Z ← Z + Xᵀ diag(weights) Y, for the Y of the last `project`.
  template <class Value>
  HWY_NOINLINE void update(std::span<const Value* const> rows, std::span<const double> weights, View z,
                           Lookahead& ahead) {
    const double unit = set_factors(weights);
    const Index whole = n_ / lanes;
    Index step = 0;
    const auto tiles = [&]<Index depth>(View sums) HWY_ATTR {
      for (Index group = 0; group < groups_; ++group)
        update_tile<depth>(rows, start_of(step), group, unit, sums, ahead);
    };
    for (; step + tile_depth <= whole; step += tile_depth)
      tiles.template operator()<tile_depth>(z.row_block({step * lanes, n_}));
    for (; step < whole; ++step) tiles.template operator()<1>(z.row_block({step * lanes, n_}));
    if (step == steps_) return;
    Dense last(lanes, z.cols);
    tiles.template operator()<1>(last);
    for (Index j = 0; j < z.cols; ++j) {
      for (Index t = whole * lanes; t < n_; ++t) z(t, j) += last(t - (n_ - lanes), j);
    }
  }

 private:
  using Register = hn::Vec<Tag>;

  [[nodiscard]] Index start_of(Index step) const { return std::min(step * lanes, n_ - lanes); }

  static HWY_INLINE void request(const char*& address, Index step) {
    for (Index i = 0; i < requests_per_step; ++i, address += step) prefetch(address);
  }

  template <class Value>
  HWY_INLINE void project_tile(std::span<const Value* const> band, Index first_row, Range steps, Index group,
                               Lookahead& ahead) {
    const std::array<const Value*, tile_depth> rows = row_group<tile_depth>(band, first_row);
    const Real* v = &packed_[(group * steps_ + steps.begin) * tile_vectors * lanes];
    std::array<std::array<Register, tile_vectors>, tile_depth> sums;
    for (auto& row : sums) {
      for (Register& sum : row) sum = hn::Zero(Tag());
    }
    const auto add_step = [&](Index t) HWY_ATTR {
      std::array<Register, tile_depth> values;
      for (Index r = 0; r < tile_depth; ++r) values[r] = load(Tag(), rows[r] + t);
      for (Index j = 0; j < tile_vectors; ++j, v += lanes) {
        const Register vt = in_register(hn::Load(Tag(), v));
        for (Index r = 0; r < tile_depth; ++r) sums[r][j] = hn::MulAdd(values[r], vt, sums[r][j]);
      }
    };
    const Index whole = std::min(steps.end, n_ / lanes);
    const char* wanted = ahead.take(requests_per_step * (whole - steps.begin));
    for (Index t = steps.begin * lanes, step = ahead.step(); t < whole * lanes; t += lanes) {
      request(wanted, step);
      add_step(t);
    }
    if (whole < steps.end) add_step(n_ - lanes);
    for (Index r = 0; r < tile_depth; ++r) {
      for (Index j = 0; j < tile_vectors; ++j)
        dots_(group * tile_vectors + j, first_row + r) += hn::GetLane(hn::SumOfLanes(Tag(), sums[r][j]));
    }
  }

  /// Sets the factors w Y in units that keep them within the range of float32, and returns that unit.
  double set_factors(std::span<const double> weights) {
    double largest = 0;
    for (Index r = 0; r < std::ssize(weights); ++r) {
      for (double& dot : dots_.col(r)) {
        dot = weights[r] > 0 ? weights[r] * dot : 0;
        largest = std::max(largest, std::abs(dot));
      }
    }
    const double unit = sizeof(Real) == 4 && largest > 1e-300 ? largest : 1;
    for (Index group = 0; group < groups_; ++group) {
      for (Index r = 0; r < std::ssize(weights); ++r) {
        for (Index j = 0; j < tile_vectors; ++j) {
          factors_[(group * dots_.cols() + r) * tile_vectors + j] =
              static_cast<Real>(dots_(group * tile_vectors + j, r) * (1 / unit));
        }
      }
    }
    return unit;
  }

  /// The rows of `z` start at the column `first`.
  template <Index depth, class Value>
  HWY_INLINE void update_tile(std::span<const Value* const> rows, Index first, Index group, double unit,
                              View z, Lookahead& ahead) const {
    std::array<std::array<Register, depth>, tile_vectors> sums;
    for (auto& column : sums) {
      for (Register& sum : column) sum = hn::Zero(Tag());
    }
    const Real* factor = &factors_[group * dots_.cols() * tile_vectors];
    const char* wanted = depth > 1 ? ahead.take(requests_per_step * std::ssize(rows)) : nullptr;
    const Index step = ahead.step();

    for (const Value* row : rows) {
      if (depth > 1) request(wanted, step);

      std::array<Register, depth> values;
      for (Index c = 0; c < depth; ++c) values[c] = load(Tag(), row + first + c * lanes);
      for (Index j = 0; j < tile_vectors; ++j) {
        const Register y = hn::Set(Tag(), *factor++);
        for (Index c = 0; c < depth; ++c) sums[j][c] = hn::MulAdd(values[c], y, sums[j][c]);
      }
    }
#pragma GCC unroll 4
    for (Index j = 0; j < tile_vectors; ++j) {
      if (group * tile_vectors + j == z.cols) break;
#pragma GCC unroll 6
      for (Index c = 0; c < depth; ++c) add_scaled(sums[j][c], unit, &z(c * lanes, group * tile_vectors + j));
    }
  }

  Index n_;
  Index steps_;  ///< Registers in a row.
  Index groups_;
  std::vector<Real, CacheLineAllocator<Real>> packed_;  ///< V, in the order in which tiles load it.
  Dense dots_;                                          ///< Yᵀ.
  std::vector<Real> factors_;
};

/// Rows hold at least a register of `Real`.
template <class Real, class Value>
void block_product(std::span<const Value* const> rows, std::span<const double> weights, ConstView v, View z,
                   View projections) {
  constexpr Index step_bytes = tile_depth * hn::MaxLanes(hn::ScalableTag<Real>()) * bytes_of<Value>;
  const Index count = std::ssize(rows);
  const Index n = v.rows;
  const Index band = round_up(std::clamp<Index>(64 * kibibyte / (n * bytes_of<Value>), 18, 48), tile_depth);
  BandProduct<Real, ceil_div(step_bytes, 128)> product(v, band);
  for (Index first = 0; first < count; first += band) {
    const Range own = intersect({first, first + band}, {0, count});
    Lookahead ahead(rows.subspan(own.end, std::min(band, count - own.end)), n, product.requests(band));
    const ConstView dots = product.project(rows.subspan(first, own.size()), ahead);
    for (Index j = 0; j < projections.cols; ++j) {
      for (Index r = 0; r < own.size(); ++r) projections(first + r, j) = dots(j, r);
    }
    product.update(rows.subspan(first, own.size()), weights.subspan(first, own.size()), z, ahead);
  }
}

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
