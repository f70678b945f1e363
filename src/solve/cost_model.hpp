// Which method to use, from the shape of the job alone. No data and no MPI, so it serves `--explain` too.
#pragma once

#include "core/index.hpp"
#include "eofkit/svd.hpp"
#include "matrix/stacking.hpp"

namespace eofkit::solve {

struct Job {
  Index rows = 0;
  Index columns = 0;
  Index locked = 0;  ///< Modes already found, which shrink the space left to search.
  Index count = 0;   ///< Modes to find.
  Index value_size = 8;
  Index ranks = 1;
  Index cores = 1;           ///< In all.
  Index spare_bytes = 0;     ///< On each rank, besides the matrix.
  Index streamed_bytes = 0;  ///< From disk in each pass, on the busiest rank.
  double kernel_flops = 0;   ///< Of one core, for eofkit's kernels and for BLAS.
  double blas_flops = 0;
  double bytes_per_second = 14e9;  ///< From memory, for one core.
  bool may_round = true;           ///< See `Problem`.
  bool has_float32_passes = true;
  bool keeps_progress = false;
  /// For a stack, the rows and columns are those of the data, and modes are counted as real vectors.
  matrix::Stacking stacking;

  /// The length of the solver's vectors.
  [[nodiscard]] Index order() const { return columns + stacking.added_columns; }
  [[nodiscard]] bool is_wide() const { return rows * stacking.copies < order(); }
  /// For so many modes, as far as there is room for them.
  [[nodiscard]] Index vectors_for(Index modes) const {
    return std::min(modes, order() / stacking.multiplicity()) * stacking.multiplicity();
  }
};

/// Sets the two rates from the instruction sets in use here. They are nominal and not timed, so that a rerun
/// chooses alike.
void rate_processor(Job& job);

/// For a spectrum that falls as climate fields' do. A flat one takes the iterative methods longer.
struct Estimate {
  bool is_possible = true;  ///< An iterative method needs room for its vectors among the columns.
  double passes = 0;
  double seconds = 0;
  double bytes = 0;  ///< On the busiest rank, besides the matrix.
};

/// `solver` is not `automatic`. The finish, which is the same for all, is not included.
[[nodiscard]] Estimate estimate(Solver solver, const Job& job);

/// What the finish holds on the busiest rank, besides the matrix and the patterns.
[[nodiscard]] double finish_bytes(const Job& job);

/// The numbers that it leaves for each point. Any means are copied, and so count twice.
[[nodiscard]] constexpr Index pattern_columns(const matrix::Stacking& stacking, Index count) {
  return 2 * stacking.projections(count) - stacking.width(count);
}

/// The method that was asked for, or `gram` if that has no room. For `automatic`, the fastest that fits in
/// memory.
[[nodiscard]] Solver choose_solver(Solver wanted, const Job& job);

/// The Lanczos vectors that ARPACK keeps.
[[nodiscard]] constexpr Index arpack_basis_size(Index count) { return std::max(2 * count + 1, count + 20); }

/// Vectors in each pass of `block`: about where the kernel stops waiting for memory, or for the disk.
[[nodiscard]] Index block_size(const Job& job);
[[nodiscard]] bool has_room_for_block(const Job& job, Index block);
/// The size from which its space restarts.
[[nodiscard]] constexpr Index block_capacity(Index count, Index block) {
  return round_up(3 * count + 24 * block, block);
}
[[nodiscard]] double pass_seconds(const Job& job, Index vectors);
[[nodiscard]] double small_eigenproblem_seconds(Index order);

/// Whether the finish can take its residuals from a Gram matrix of the columns, and so make half a pass.
[[nodiscard]] constexpr bool keeps_gram(Index order, Index count, const matrix::Stacking& stacking) {
  return (count >= 32 || stacking.copies > 1) && order <= 4096;
}

inline constexpr Index sketch_passes = 4;
[[nodiscard]] constexpr Index sketch_width(Index count) { return round_up(count + 8, 4); }

/// A Gram matrix in float32 is polished on a few more vectors than are wanted, lest close values swap.
[[nodiscard]] constexpr Index polished_vectors(Index count) { return round_up(count + 2, 4); }
/// Whether float32 saves more than the polish could cost.
[[nodiscard]] bool rounds_gram(const Job& job);

/// A Gram matrix up to this order (32 MiB) is held whole on each rank.
inline constexpr Index largest_local_gram = 2048;
/// For that of the columns. One that is mapped from a small one counts as small, since it could be
/// distributed only if it were summed from every copy.
[[nodiscard]] constexpr bool is_large_gram(Index order, const matrix::Stacking& stacking,
                                           Index largest = largest_local_gram) {
  return order > largest && !(stacking.maps_gram && order - stacking.added_columns <= largest);
}
/// Whether `gram` would make a stack's Gram matrix from that of the data.
[[nodiscard]] bool maps_gram(const Job& job);

}  // namespace eofkit::solve
