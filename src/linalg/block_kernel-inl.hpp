// Z ← Z + Xᵀ diag(w) X V for several vectors. The guard toggles, as in simd-inl.hpp.
//
// The rows go in bands that fit the cache. For each band, Y = X V and then Z ← Z + Xᵀ (w Y), both in register
// tiles, while the next band is prefetched. With b vectors that is 4 b flops for each value read from memory.
#if defined(EOFKIT_LINALG_BLOCK_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_BLOCK_KERNEL_INL
#undef EOFKIT_LINALG_BLOCK_KERNEL_INL
#else
#define EOFKIT_LINALG_BLOCK_KERNEL_INL
#endif

#include "linalg/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

/// A register tile is this many vectors, times `tile_depth` rows or runs of columns.
constexpr Index tile_vectors = 4;
constexpr Index tile_depth = registers == 32 ? 6 : 3;

/// Walks through the rows of the next band, asking for a cache line at each step.
template <class Value>
class Lookahead {
 public:
  Lookahead(std::span<const Value* const> rows, Index columns) : rows_(rows), columns_(columns) {}

  HWY_INLINE void advance() {
    if (at_ >= end_) [[unlikely]] {
      if (rows_.empty()) return;
      at_ = rows_.front();
      end_ = at_ + columns_;
      rows_ = rows_.subspan(1);
    }
    prefetch(at_);
    at_ += 64 / sizeof(Value);
  }

 private:
  std::span<const Value* const> rows_;
  Index columns_;
  const Value* at_ = nullptr;
  const Value* end_ = nullptr;
};

/// y(r, j) += Σ rows[r][t] v(t, j) over `columns`, which are whole SIMD vectors.
template <Index width, class Value>
HWY_INLINE void project_tile(const std::array<const Value*, tile_depth>& rows, Range columns, ConstView v,
                             View y, Lookahead<Value>& ahead) {
  std::array<std::array<Vector, width>, tile_depth> sums;
  for (auto& row : sums) {
    for (Vector& sum : row) sum = zeros();
  }
  for (Index t = columns.begin; t < columns.end; t += lanes) {
    ahead.advance();
    std::array<Vector, tile_depth> values;
    for (Index r = 0; r < tile_depth; ++r) values[r] = load(rows[r] + t);
    for (Index j = 0; j < width; ++j) {
      const Vector vt = load(&v(t, j));
      for (Index r = 0; r < tile_depth; ++r) sums[r][j] = hn::MulAdd(values[r], vt, sums[r][j]);
    }
  }
  for (Index j = 0; j < width; ++j) {
    for (Index r = 0; r < tile_depth; ++r) y(r, j) += lane_sum(sums[r][j]);
  }
}

/// z(t, j) += Σ rows[r][t] y(r, j), for `depth` SIMD vectors of columns from `first`.
template <Index width, Index depth, class Value>
HWY_INLINE void update_tile(std::span<const Value* const> rows, Index first, ConstView y, View z,
                            Lookahead<Value>& ahead) {
  std::array<std::array<Vector, width>, depth> sums;
  for (Index c = 0; c < depth; ++c) {
    for (Index j = 0; j < width; ++j) sums[c][j] = load(&z(first + c * lanes, j));
  }
  for (Index r = 0; r < std::ssize(rows); ++r) {
    ahead.advance();
    std::array<Vector, depth> values;
    for (Index c = 0; c < depth; ++c) values[c] = load(rows[r] + first + c * lanes);
    for (Index j = 0; j < width; ++j) {
      const Vector factor = broadcast(y(r, j));
      for (Index c = 0; c < depth; ++c) sums[c][j] = hn::MulAdd(values[c], factor, sums[c][j]);
    }
  }
  for (Index c = 0; c < depth; ++c) {
    for (Index j = 0; j < width; ++j) store(sums[c][j], &z(first + c * lanes, j));
  }
}

/// One band with `width` vectors. `y` is scratch, with its rows rounded up to whole tiles.
template <Index width, class Value>
HWY_NOINLINE void band_product(std::span<const Value* const> rows, std::span<const double> weights,
                               ConstView v, View z, View y, View projections, Lookahead<Value>& lookahead) {
  constexpr Index strip = 768;  // Columns of V that stay in the first-level cache while all rows pass.
  const Index count = std::ssize(rows);
  const Index n = v.rows;
  const Index vectorised = n - n % lanes;
  Lookahead<Value> ahead = lookahead;  // A local copy can live in registers.

  for (Index j = 0; j < width; ++j) std::ranges::fill(y.col(j), 0.0);
  for (Index start = 0; start < vectorised; start += strip) {
    for (Index r = 0; r < count; r += tile_depth) {
      project_tile<width>(row_group<tile_depth>(rows, r), {start, std::min(start + strip, vectorised)}, v,
                          y.row_block({r, r + tile_depth}), ahead);
    }
  }
  for (Index j = 0; j < width; ++j) {
    for (Index r = 0; r < count; ++r) {
      double dot = y(r, j);
      for (Index t = vectorised; t < n; ++t) dot += rows[r][t] * v(t, j);
      if (projections.cols > 0) projections(r, j) = dot;
      y(r, j) = weights[r] * dot;
    }
  }

  Index t = 0;
  for (; t + tile_depth * lanes <= n; t += tile_depth * lanes)
    update_tile<width, tile_depth>(rows, t, y, z, ahead);
  for (; t < vectorised; t += lanes) update_tile<width, 1>(rows, t, y, z, ahead);
  for (; t < n; ++t) {
    std::array<double, width> sums{};
    for (Index r = 0; r < count; ++r) {
      for (Index j = 0; j < width; ++j) sums[j] += rows[r][t] * y(r, j);
    }
    for (Index j = 0; j < width; ++j) z(t, j) += sums[j];
  }
  lookahead = ahead;
}

template <class Value>
void block_product(std::span<const Value* const> rows, std::span<const double> weights, ConstView v, View z,
                   View projections) {
  constexpr Index band_bytes = 128 * kibibyte;
  const Index count = std::ssize(rows);
  const Index band = round_up(std::clamp<Index>(band_bytes / (v.rows * bytes_of<Value>), 12, 48), tile_depth);
  Dense y(band, tile_vectors);
  for (Index first = 0; first < count; first += band) {
    const Range own = intersect({first, first + band}, {0, count});
    Lookahead<Value> ahead(rows.subspan(own.end, std::min(band, count - own.end)), v.rows);
    for (Index j = 0; j < v.cols; j += tile_vectors) {
      const Range vectors = intersect({j, j + tile_vectors}, {0, v.cols});
      constexpr std::array products = {&band_product<1, Value>, &band_product<2, Value>,
                                       &band_product<3, Value>, &band_product<4, Value>};
      products[vectors.size() - 1](rows.subspan(first, own.size()), weights.subspan(first, own.size()),
                                   v.columns(vectors), z.columns(vectors), y,
                                   projections.cols > 0 ? projections.block(own, vectors) : View(), ahead);
    }
  }
}

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
