// The product with several vectors, for long rows. The guard toggles, as in simd-inl.hpp.
//
// A band of these would not stay in cache, and nor would V and Z. So bands are deep, which makes the traffic
// of V and Z small beside theirs, and each sweep streams its band in strips of columns. A strip of V or Z
// stays in the first-level cache meanwhile, and the rate does not depend on the length of the rows.
#if defined(EOFKIT_LINALG_STRIP_KERNEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef EOFKIT_LINALG_STRIP_KERNEL_INL
#undef EOFKIT_LINALG_STRIP_KERNEL_INL
#else
#define EOFKIT_LINALG_STRIP_KERNEL_INL
#endif

#include "linalg/kernels/band-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace eofkit::linalg::HWY_NAMESPACE {

template <class Real, class Value>
class StreamedBands {
 public:
  using Rows = std::span<const Value* const>;

  explicit StreamedBands(ConstView v)
      : own_(v, band),
        lane_dots_(own_.groups * band * tile_vectors * lanes),
        sums_(2 * strip * tile_vectors * lanes) {}

  void multiply(Rows rows, std::span<const double> weights, View z, View projections) {
    for (Index first = 0; first < std::ssize(rows); first += band) {
      const Range part = intersect({first, first + band}, {0, std::ssize(rows)});
      project(rows.subspan(first, part.size()));
      own_.weigh(weights.subspan(first, part.size()),
                 projections.cols > 0 ? projections.row_block(part) : View());
      update(rows.subspan(first, part.size()), z);
    }
  }

 private:
  using Tag = hn::ScalableTag<Real>;
  using Register = hn::Vec<Tag>;
  using Registers = typename BandOperands<Real>::Registers;

  static constexpr Index lanes = hn::MaxLanes(Tag());
  static constexpr Index tile_size = tile_depth * tile_vectors;
  static constexpr Index band = 192;
  /// Steps. Groups go through a strip in pairs, which take 16 KiB.
  static constexpr Index strip = 16 * kibibyte / (2 * tile_vectors * lanes * bytes_of<Real>);
  /// How many rows are summed before the sums go to Z, and how many steps before the dots go to Y.
  static constexpr Index summed_rows = sizeof(Real) == 4 ? 24 : band;
  static constexpr Index summed_steps = 16 * strip;

  struct Tile {
    Index first_row = 0;
    Range steps;
    Index group = 0;
    std::array<const Value*, tile_depth> rows;
    std::array<const Value*, tile_depth> coming;  ///< Its half of the next values, to prefetch.
  };

  void project(Rows rows) {
    for (Index first = 0; first < own_.steps; first += strip) {
      for_each_tile(rows, first, first + strip, [&](const Tile& tile) HWY_ATTR { project_tile(tile); });
      if (first + strip >= own_.steps || (first + strip) % summed_steps == 0) gather_dots(std::ssize(rows));
    }
  }

  /// It starts with the strip that was used last.
  void update(Rows rows, View z) {
    for (Index first = (own_.steps - 1) / strip * strip; first >= 0; first -= strip) {
      for_each_tile(rows, first, first - strip, [&](const Tile& tile) HWY_ATTR {
        tile.first_row % summed_rows == 0 ? update_tile<true>(tile) : update_tile<false>(tile);
        const Index end = tile.first_row + tile_depth;
        if (end % summed_rows == 0 || end >= std::ssize(rows)) add_sums(tile, z);
      });
    }
  }

  /// The tiles of the strip from `first_step`. That from `next_step` follows.
  HWY_INLINE void for_each_tile(Rows rows, Index first_step, Index next_step, const auto& visit) const {
    Tile tile{.steps = {first_step, std::min(first_step + strip, own_.steps)}};
    for (Index pair = 0; pair < own_.groups; pair += 2) {
      for (tile.first_row = 0; tile.first_row < std::ssize(rows); tile.first_row += tile_depth) {
        const bool is_last = tile.first_row + tile_depth >= std::ssize(rows);
        const Index coming_step = is_last && pair + 2 >= own_.groups ? next_step : first_step;
        tile.rows = row_group<tile_depth>(rows, tile.first_row);
        for (tile.group = pair; tile.group < std::min(pair + 2, own_.groups); ++tile.group) {
          const Index column =
              std::clamp<Index>(coming_step + (tile.group - pair) * strip / 2, 0, own_.steps - 1) * lanes;
          tile.coming = row_group<tile_depth>(rows, is_last ? 0 : tile.first_row + tile_depth);
          for (const Value*& row : tile.coming) row += column;
          visit(tile);
        }
      }
    }
  }

  /// Calls `use(values)` with each step of the tile's rows, and prefetches meanwhile.
  HWY_INLINE void for_each_step(const Tile& given, const auto& use) const {
    const Tile tile = given;  // Which the stores of `use` cannot alias.
    const auto use_from = [&](Index t) HWY_ATTR {
      std::array<Register, tile_depth> values;
      for (Index r = 0; r < tile_depth; ++r) values[r] = in_register(load(Tag(), tile.rows[r] + t));
      use(values);
    };
    constexpr Index unrolled = 4;
    constexpr Index line = 64 / bytes_of<Value>;
    constexpr Index lines = ceil_div(unrolled * lanes / 2, line);
    const Index rounds = (std::min(tile.steps.end, own_.n / lanes) - tile.steps.begin) / unrolled;
    Index t = tile.steps.begin * lanes;
    for (Index round = 0; round < rounds; ++round) {
#pragma GCC unroll 4
      for (Index i = 0; i < unrolled; ++i, t += lanes) {
        for (Index k = i; k < tile_depth * lines; k += unrolled)
          __builtin_prefetch(tile.coming[k / lines] + round * (unrolled * lanes / 2) + k % lines * line);
        use_from(t);
      }
    }
    for (Index step = t / lanes; step < tile.steps.end; ++step) use_from(own_.start_of(step));
  }

  HWY_NOINLINE HWY_FLATTEN void project_tile(const Tile& tile) {
    const Real* v = own_.v_at(tile.group, tile.steps.begin);
    Real* const kept = lane_dots_of(tile.group, tile.first_row);
    std::array<Register, tile_size> sums;
#pragma GCC unroll 24
    for (Register& sum : sums) sum = hn::Zero(Tag());
    for_each_step(tile, [&](const auto& values) HWY_ATTR {
      for (Index j = 0; j < tile_vectors; ++j, v += lanes) {
        const Register vt = in_register(hn::Load(Tag(), v));
        for (Index r = 0; r < tile_depth; ++r)
          sums[r * tile_vectors + j] = hn::MulAdd(values[r], vt, sums[r * tile_vectors + j]);
      }
    });
#pragma GCC unroll 24
    for (Index i = 0; i < tile_size; ++i)
      hn::Store(hn::Add(sums[i], hn::Load(Tag(), kept + i * lanes)), Tag(), kept + i * lanes);
  }

  void gather_dots(Index rows) {
    for (Index group = 0; group < own_.groups; ++group) {
      Real* kept = lane_dots_of(group, 0);
      for (Index r = 0; r < round_up(rows, tile_depth); ++r) {
        for (Index j = 0; j < tile_vectors; ++j, kept += lanes) {
          own_.dots(group * tile_vectors + j, r) += hn::GetLane(hn::SumOfLanes(Tag(), hn::Load(Tag(), kept)));
          hn::Store(hn::Zero(Tag()), Tag(), kept);
        }
      }
    }
  }

  template <bool starts_sums>
  HWY_NOINLINE HWY_FLATTEN void update_tile(const Tile& tile) {
    Real* sums = sums_of(tile.group);
    const Real* const given = own_.factors_at(tile.group, tile.first_row);
    std::array<Register, tile_size> factors;
#pragma GCC unroll 24
    for (Index i = 0; i < tile_size; ++i) factors[i] = hn::Set(Tag(), given[i]);
    for_each_step(tile, [&](const auto& values) HWY_ATTR {
      for (Index j = 0; j < tile_vectors; ++j, sums += lanes) {
        Register sum = starts_sums ? hn::Mul(values[0], factors[j])
                                   : hn::MulAdd(values[0], factors[j], hn::Load(Tag(), sums));
        for (Index r = 1; r < tile_depth; ++r)
          sum = hn::MulAdd(values[r], factors[r * tile_vectors + j], sum);
        hn::Store(sum, Tag(), sums);
      }
    });
  }

  HWY_NOINLINE void add_sums(const Tile& tile, View z) {
    const Index n = own_.n;
    const Index whole = std::min(tile.steps.end, n / lanes);
    const double unit = own_.unit;
    for (Index j = 0; j < std::min(tile_vectors, z.cols - tile.group * tile_vectors); ++j) {
      const Real* sums = sums_of(tile.group) + j * lanes;
      double* const column = &z(0, tile.group * tile_vectors + j);
      for (Index step = tile.steps.begin; step < whole; ++step, sums += tile_vectors * lanes)
        add_scaled(hn::Load(Tag(), sums), unit, column + step * lanes);
      for (Index t = whole * lanes; whole < tile.steps.end && t < n; ++t)
        column[t] += unit * sums[t - (n - lanes)];
    }
  }

  [[nodiscard]] Real* lane_dots_of(Index group, Index row) {
    return &lane_dots_[(group * band + row) * tile_vectors * lanes];
  }
  [[nodiscard]] Real* sums_of(Index group) { return &sums_[group % 2 * strip * tile_vectors * lanes]; }

  BandOperands<Real> own_;
  Registers lane_dots_;  ///< Y, before the lanes are added up.
  Registers sums_;       ///< Of a pair of groups in a strip, by step and vector.
};

}  // namespace eofkit::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
