#include "solve/cost_model.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "matrix/cpu_operator.hpp"

namespace eofkit::solve {
namespace {

constexpr double disk_bytes_per_second = 1e9;  ///< For one rank.
constexpr double seconds_per_hop = 2e-6;       ///< In a collective's tree.
constexpr double eigensolver_flops = 9e9;      ///< Half of its work is matrix-vector products.

double collective_seconds(const Job& job, double bytes) {
  return job.ranks == 1 ? 0 : std::log2(real(job.ranks)) * seconds_per_hop + bytes / 3e9;
}

double disk_seconds(const Job& job) { return real(job.streamed_bytes) / disk_bytes_per_second; }

/// Of a pass in which each value takes these bytes and flops.
double sweep_seconds(const Job& job, double bytes, double flops, Index vectors) {
  const bool is_read_twice = vectors > 1 && real(job.columns) * bytes > real(linalg::longest_cached_row());
  const double per_value =
      std::hypot((is_read_twice ? 1.8 : 1) * bytes / job.bytes_per_second, flops / job.kernel_flops);
  return std::max(real(job.rows) * real(job.columns) * per_value / real(job.cores), disk_seconds(job)) +
         2 * collective_seconds(job, 8 * real(job.columns * vectors));
}

double product_bytes(const Job& job, Index vectors) {
  const Index threads = ceil_div(job.cores, job.ranks);
  if (job.stacking.copies == 1) return matrix::product_bytes(job.columns, vectors, threads);
  const Index widest = std::min(job.stacking.projections(vectors), matrix::widest_pass(job.columns));
  return matrix::product_bytes(job.columns, widest, threads) + 4 * 8 * real(job.order() * vectors);
}

/// The modes that are locked or found, and a copy of them on its way to other ranks.
double modes_bytes(const Job& job) { return 3 * 8 * real(job.order() * (job.locked + job.count)); }

/// What checkpoints add: some vectors that are saved, in four forms on their way, and two copies of the
/// outcome.
double kept_bytes(const Job& job, Index vectors) {
  return job.keeps_progress
             ? 8 * real(job.order()) * real(4 * std::min(vectors, job.order()) + 2 * (job.locked + job.count))
             : 0;
}

Estimate arpack_estimate(const Job& job) {
  const double basis = real(arpack_basis_size(job.count));
  const double passes = 3 * real(job.count) + 24;
  const double on_root = 16 * real(job.order()) * basis / eigensolver_flops;
  return {arpack_basis_size(job.count) < job.order() - job.locked, passes,
          passes * (pass_seconds(job, 1) + on_root),
          8 * basis * (real(job.order()) + basis) + product_bytes(job, 1) + modes_bytes(job)};
}

Estimate krylov_estimate(const Job& job, Index block, double passes, Index least_capacity, Index capacity) {
  const double size = std::min(passes * real(block), real(capacity));
  const double orthogonalising =
      4 * real(job.order()) * size * real(block) / (0.5 * job.blas_flops * real(job.cores));
  return {least_capacity + block <= job.order() - job.locked, passes,
          passes * (pass_seconds(job, block) + orthogonalising) +
              2 * small_eigenproblem_seconds(static_cast<Index>(size)),
          8 * real(capacity + block) * real(job.order()) / real(job.ranks) +
              4 * 8 * std::pow(real(std::min(capacity, job.order())), 2) + product_bytes(job, block) +
              modes_bytes(job)};
}

Estimate block_estimate(const Job& job, Index block) {
  const double passes = 7 + 3 * real(job.count) / real(block);
  Estimate cost = krylov_estimate(job, block, passes, 2 * job.count + 4 * block,
                                  std::min(block_capacity(job.count, block), job.order()));
  cost.bytes += kept_bytes(job, 2 * job.count + 9 * block);
  if (job.may_round && job.has_float32_passes && job.locked == 0 &&
      (job.value_size == 4 || job.streamed_bytes == 0)) {
    const Index width = job.stacking.width(block);
    const double rounded_passes =
        job.value_size == 4 ? 0.7 * passes : 0.7 * passes - 2;  // Float64 rows must be split.
    cost.seconds -=
        rounded_passes * (pass_seconds(job, block) - sweep_seconds(job, 4, 2.2 * real(width), width));
  }
  return cost;
}

Estimate rounded_gram_estimate(const Job& job) {
  const double order = real(job.columns);
  const double summing = real(job.rows) * order * (order + 100) / (2.6 * job.kernel_flops * real(job.cores));
  // Half the jobs are taken to need the polish.
  const double polishing =
      pass_seconds(job, polished_vectors(job.count)) + small_eigenproblem_seconds(job.columns);
  return {true, 2,
          std::max(summing, disk_seconds(job)) + collective_seconds(job, 8 * order * order) +
              small_eigenproblem_seconds(job.columns) + pass_seconds(job, 1) + polishing / 2,
          16 * order * order * (1 + real(job.cores) / real(job.ranks)) + modes_bytes(job)};
}

Estimate gram_estimate(const Job& job) {
  const bool by_rows = job.is_wide();
  const double rows = real(job.rows * job.stacking.copies);
  const double order = std::min(rows, real(job.order()));
  const double values = rows * real(job.order());
  const bool is_distributed =
      job.ranks > 1 && (by_rows ? order > largest_local_gram : is_large_gram(job.order(), job.stacking));
  // Converting and packing a value costs about as much as this many flops. By rows, a stack is mapped anew
  // for each strip of a million values.
  const double strips = job.stacking.copies > 1 ? values / real(job.ranks * mebibyte) : 0;
  const double handling = by_rows ? 150 + 800 * strips : 40;
  const double samples = real(job.columns);
  const double mapping = maps_gram(job) ? samples * (samples + order) : 0;  // Numbers that pass each map.
  const double flops = maps_gram(job) ? real(job.rows) * samples * (samples + handling) +
                                            100 * real(job.stacking.copies) * mapping
                                      : values * (order + handling + (by_rows ? 2 * real(job.count) : 0));
  const double summing = flops / (job.blas_flops * real(job.cores));
  const double sharing = by_rows || is_distributed ? collective_seconds(job, 8 * values)
                                                   : collective_seconds(job, 8 * order * order);
  const bool takes_all_vectors = !linalg::are_few_eigenvectors(job.count + 1, static_cast<Index>(order));
  const double solving = small_eigenproblem_seconds(static_cast<Index>(order)) * (takes_all_vectors ? 2 : 1) /
                         (is_distributed ? real(job.ranks) : 1);
  // By rows, every slice of columns is a sweep of its own.
  const double reading = disk_seconds(job) * (by_rows ? 2 * real(ceil_div(job.columns, 256)) : 1);
  const bool is_kept =
      !by_rows && !is_distributed && job.locked == 0 && keeps_gram(job.order(), job.count, job.stacking);
  // ScaLAPACK's grid may leave some ranks out.
  const double squares = (is_distributed      ? (takes_all_vectors ? 5.5 : 2) / real(job.ranks)
                          : takes_all_vectors ? 4
                          : job.ranks > 1     ? 2
                                              : 1) +
                         (is_kept ? 1 : 0);
  const double slices = 3 * order *
                        (by_rows ? std::max(256.0, 128 * real(job.ranks))
                                 : std::max(256.0, is_distributed ? real(job.ranks) : 0));
  return {is_distributed || order < 32767, by_rows ? 2.0 : 1.0,
          std::max(summing, reading) + sharing + solving - (is_kept ? 0.6 * pass_seconds(job, job.count) : 0),
          8 * (squares * order * order + mapping + slices + (by_rows ? 3 * real(mebibyte) : 0)) +
              (is_kept || is_distributed ? 2 : 1) * modes_bytes(job)};
}

}  // namespace

void rate_processor(Job& job) {
  const std::string set = linalg::instruction_set();
  const std::string blas = linalg::blas_kernel_name();
  job.kernel_flops = set == "AVX-512" ? 45e9 : set == "AVX2" ? 30e9 : 14e9;
  const bool blas_is_narrower = blas.ends_with("Haswell") || blas.ends_with("Zen");
  job.blas_flops = blas.ends_with("Prescott")
                       ? 8e9
                       : 1.1 * (blas_is_narrower ? std::min(job.kernel_flops, 30e9) : job.kernel_flops);
}

bool rounds_gram(const Job& job) {
  if (!job.may_round || job.stacking.copies > 1 || job.locked > 0 || job.rows < job.columns ||
      job.columns > largest_local_gram || job.count > job.columns / 8 ||
      polished_vectors(job.count) > job.columns)
    return false;
  const Estimate rounded = rounded_gram_estimate(job);
  return rounded.bytes <= real(job.spare_bytes) && rounded.seconds < gram_estimate(job).seconds;
}

bool maps_gram(const Job& job) {
  return job.stacking.maps_gram && job.locked == 0 && !job.is_wide() &&
         (job.ranks == 1 || !is_large_gram(job.order(), job.stacking));
}

bool has_room_for_block(const Job& job, Index block) {
  const Estimate cost = block_estimate(job, block);
  return cost.is_possible && cost.bytes <= real(job.spare_bytes);
}

Index block_size(const Job& job) {
  Index best = job.count <= 6 || job.stacking.width(4) >= 12 ? 4 : 8;
  for (Index wider = 2 * best; wider <= 64 && job.streamed_bytes > 0; wider *= 2) {
    if (has_room_for_block(job, wider) &&
        block_estimate(job, wider).seconds < block_estimate(job, best).seconds)
      best = wider;
  }
  return best;
}

double finish_bytes(const Job& job) {
  const Index modes = job.locked + job.count;
  return product_bytes(job, modes) + kept_bytes(job, 0) +
         8 * real(modes) * real(job.cores / job.ranks + 6) * real(modes + 512);
}

double pass_seconds(const Job& job, Index vectors) {
  const Index width = job.stacking.width(vectors);
  return sweep_seconds(job, real(job.value_size), 4 * real(width), width);
}

double small_eigenproblem_seconds(Index order) {
  return (1.5 * std::pow(real(order), 3) + 400 * std::pow(real(order), 2)) / eigensolver_flops;
}

Estimate estimate(Solver solver, const Job& job) {
  if (solver == Solver::block) return block_estimate(job, block_size(job));
  const Index sketch = sketch_passes * sketch_width(job.count);
  Estimate cost = solver == Solver::arpack ? arpack_estimate(job)
                  : solver == Solver::randomized
                      ? krylov_estimate(job, sketch_width(job.count), sketch_passes, sketch, sketch)
                  : rounds_gram(job) ? rounded_gram_estimate(job)
                                     : gram_estimate(job);
  cost.bytes += kept_bytes(job, solver == Solver::randomized ? sketch : 1);
  return cost;
}

Solver choose_solver(Solver wanted, const Job& job) {
  if (wanted != Solver::automatic) return estimate(wanted, job).is_possible ? wanted : Solver::gram;
  // ARPACK makes four times the passes of `block` at over a third of the cost each, and so is never the
  // fastest.
  const Estimate block = estimate(Solver::block, job);
  const Estimate gram = estimate(Solver::gram, job);
  const bool gram_fits = gram.is_possible && gram.bytes <= real(job.spare_bytes);
  const bool block_fits = block.bytes <= real(job.spare_bytes);
  if (block.is_possible && !block_fits && job.stacking.copies > 1) {
    // But it takes less memory, and the Gram matrix of a stack's rows can take far longer.
    const Estimate arpack = estimate(Solver::arpack, job);
    if (arpack.is_possible && arpack.bytes < block.bytes && arpack.seconds < gram.seconds &&
        (!gram_fits || arpack.bytes <= real(job.spare_bytes)))
      return Solver::arpack;
  }
  if (block.is_possible && !block_fits && gram.is_possible)
    return gram.bytes < block.bytes ? Solver::gram : Solver::block;
  // A near tie goes to the method that a flat spectrum cannot slow down.
  return block.is_possible && (!gram_fits || 1.4 * block.seconds < gram.seconds) ? Solver::block
                                                                                 : Solver::gram;
}

}  // namespace eofkit::solve
