// The product with several vectors, for rows of which a band stays in cache. The next is prefetched
// meanwhile, so each row comes from memory once. The guard toggles, as in simd-inl.hpp.
#if defined(EOFKIT_LINALG_BLOCK_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_BLOCK_KERNEL_INL
#undef EOFKIT_LINALG_BLOCK_KERNEL_INL
#else
#define EOFKIT_LINALG_BLOCK_KERNEL_INL
#endif

#include "linalg/kernels/band-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

template <class Real, class Value>
class CachedBands {
 public:
  using Rows = std::span<const Value* const>;

  explicit CachedBands(ConstView v)
      : band_(round_up(std::clamp<Index>(band_bytes / (v.rows * bytes_of<Value>), 18, 48), tile_depth)),
        own_(v, band_) {}

  void multiply(Rows rows, std::span<const double> weights, View z, View projections) {
    const Index count = std::ssize(rows);
    const Index requests =
        std::max<Index>(1, 2 * requests_per_step * own_.groups * band_ * (own_.n / lanes) / tile_depth);
    for (Index first = 0; first < count; first += band_) {
      const Range band = intersect({first, first + band_}, {0, count});
      Lookahead ahead(rows.subspan(band.end, std::min(band_, count - band.end)), own_.n, requests);
      project(rows.subspan(first, band.size()), ahead);
      own_.weigh(weights.subspan(first, band.size()),
                 projections.cols > 0 ? projections.row_block(band) : View());
      update(rows.subspan(first, band.size()), z, ahead);
    }
  }

 private:
  using Tag = hn::ScalableTag<Real>;
  using Register = hn::Vec<Tag>;
  static constexpr Index lanes = hn::MaxLanes(Tag());
  /// Processors with more registers have a larger second level of cache too.
  static constexpr Index band_bytes = (registers == 32 ? 192 : 64) * kibibyte;
  static constexpr Index requests_per_step = ceil_div(tile_depth * lanes * bytes_of<Value>, 128);

  HWY_NOINLINE void project(Rows rows, Lookahead& ahead) {
    // So much of V stays in cache while all rows pass.
    const Index most_steps =
        std::max<Index>(32, 256 * kibibyte / (own_.groups * tile_vectors * lanes * bytes_of<Real>));
    const Index strip = ceil_div(own_.steps, ceil_div(own_.steps, most_steps));
    for (Index first = 0; first < own_.steps; first += strip) {
      for (Index r = 0; r < std::ssize(rows); r += tile_depth) {
        for (Index group = 0; group < own_.groups; ++group)
          project_tile(rows, r, {first, std::min(first + strip, own_.steps)}, group, ahead);
      }
    }
  }

  HWY_NOINLINE void update(Rows rows, View z, Lookahead& ahead) {
    const Index n = own_.n;
    const Index whole = n / lanes;
    Index step = 0;
    const auto tiles = [&]<Index depth>(View sums) HWY_ATTR {
      for (Index group = 0; group < own_.groups; ++group)
        update_tile<depth>(rows, own_.start_of(step), group, sums, ahead);
    };
    for (; step + tile_depth <= whole; step += tile_depth)
      tiles.template operator()<tile_depth>(z.row_block({step * lanes, n}));
    for (; step < whole; ++step) tiles.template operator()<1>(z.row_block({step * lanes, n}));
    if (step == own_.steps) return;
    Dense last(lanes, z.cols);
    tiles.template operator()<1>(last);
    for (Index j = 0; j < z.cols; ++j) {
      for (Index t = whole * lanes; t < n; ++t) z(t, j) += last(t - (n - lanes), j);
    }
  }

  static HWY_INLINE void request(const char*& address, Index step) {
    for (Index i = 0; i < requests_per_step; ++i, address += step) prefetch(address);
  }

  HWY_INLINE void project_tile(Rows band, Index first_row, Range steps, Index group, Lookahead& ahead) {
    const std::array<const Value*, tile_depth> rows = row_group<tile_depth>(band, first_row);
    const Real* v = own_.v_at(group, steps.begin);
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
    const Index whole = std::min(steps.end, own_.n / lanes);
    const char* wanted = ahead.take(requests_per_step * (whole - steps.begin));
    for (Index t = steps.begin * lanes, step = ahead.step(); t < whole * lanes; t += lanes) {
      request(wanted, step);
      add_step(t);
    }
    if (whole < steps.end) add_step(own_.n - lanes);
    for (Index r = 0; r < tile_depth; ++r) {
      for (Index j = 0; j < tile_vectors; ++j)
        own_.dots(group * tile_vectors + j, first_row + r) += hn::GetLane(hn::SumOfLanes(Tag(), sums[r][j]));
    }
  }

  /// The rows of `z` start at the column `first`.
  template <Index depth>
  HWY_INLINE void update_tile(Rows rows, Index first, Index group, View z, Lookahead& ahead) const {
    std::array<std::array<Register, depth>, tile_vectors> sums;
    for (auto& column : sums) {
      for (Register& sum : column) sum = hn::Zero(Tag());
    }
    const Real* factor = own_.factors_at(group, 0);
    const double unit = own_.unit;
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

  Index band_;
  BandOperands<Real> own_;
};

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
