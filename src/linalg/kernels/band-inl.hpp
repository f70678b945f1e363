// What the kernels for several vectors share. The guard toggles, as in simd-inl.hpp.
//
// Z ← Z + Xᵀ diag(w) X V takes the rows in bands. For each, one sweep gives Y = X V, and a second adds Xᵀ (w
// Y) to Z, both in register tiles. With b vectors that is 4 b flops for each value. Tiles compute in `Real`.
// Their sums are short, and are added up in float64.
#if defined(EOFKIT_LINALG_BAND_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_BAND_INL
#undef EOFKIT_LINALG_BAND_INL
#else
#define EOFKIT_LINALG_BAND_INL
#endif

#include <cmath>

#include "linalg/kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

/// A register tile is a group of this many vectors, times `tile_depth` rows or runs of columns.
constexpr Index tile_vectors = 4;
constexpr Index tile_depth = registers == 32 ? 6 : 3;

/// V, and a band's Y. A step is one register of a row, which holds at least one. The last step is loaded so
/// that it ends with the row, and may overlap the one before.
template <class Real>
struct BandOperands {
  using Tag = hn::ScalableTag<Real>;
  using Registers = std::vector<Real, CacheLineAllocator<Real>>;
  static constexpr Index lanes = hn::MaxLanes(Tag());

  BandOperands(ConstView vectors, Index band)
      : n(vectors.rows),
        steps(ceil_div(n, lanes)),
        groups(ceil_div(vectors.cols, tile_vectors)),
        v(groups * steps * tile_vectors * lanes),
        dots(groups * tile_vectors, band),
        factors(groups * band * tile_vectors) {
    for (Index j = 0; j < vectors.cols; ++j) {
      Real* to = &v[(j / tile_vectors * steps * tile_vectors + j % tile_vectors) * lanes];
      for (Index step = 0; step < steps; ++step, to += tile_vectors * lanes) {
        for (Index t = step * lanes; t < std::min(n, (step + 1) * lanes); ++t)
          to[t - start_of(step)] = static_cast<Real>(vectors(t, j));
      }
    }
  }

  [[nodiscard]] Index start_of(Index step) const { return std::min(step * lanes, n - lanes); }
  [[nodiscard]] const Real* v_at(Index group, Index step) const {
    return &v[(group * steps + step) * tile_vectors * lanes];
  }
  [[nodiscard]] const Real* factors_at(Index group, Index row) const {
    return &factors[(group * dots.cols() + row) * tile_vectors];
  }

  /// Moves Y to any `projections`, and sets the factors w Y in a unit that keeps them within the range of
  /// float32.
  void weigh(std::span<const double> weights, View projections) {
    for (Index j = 0; j < projections.cols; ++j) {
      for (Index r = 0; r < projections.rows; ++r) projections(r, j) = dots(j, r);
    }
    double largest = 0;
    for (Index r = 0; r < dots.cols(); ++r) {
      const double weight = r < std::ssize(weights) ? weights[r] : 0;
      for (double& dot : dots.col(r)) {
        dot = weight > 0 ? weight * dot : 0;
        largest = std::max(largest, std::abs(dot));
      }
    }
    unit = sizeof(Real) == 4 && largest > 1e-300 ? largest : 1;
    Real* factor = factors.data();
    for (Index group = 0; group < groups; ++group) {
      for (Index r = 0; r < dots.cols(); ++r) {
        for (Index j = 0; j < tile_vectors; ++j)
          *factor++ = static_cast<Real>(std::exchange(dots(group * tile_vectors + j, r), 0) * (1 / unit));
      }
    }
  }

  Index n;
  Index steps;
  Index groups;
  Registers v;  ///< By group, step and vector, which is the order in which tiles load it.
  Dense dots;   ///< Yᵀ.
  std::vector<Real> factors;
  double unit = 1;
};

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
