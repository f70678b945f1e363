#include "solve/cost_model.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/kernels.hpp"

namespace eofkit::solve {
namespace {

constexpr double bytes_per_second = 14e9;  ///< From memory, for one core.
constexpr double seconds_per_hop = 2e-6;   ///< In a collective's tree.
constexpr double eigensolver_flops = 9e9;  ///< Half of its work is matrix-vector products.

double collective_seconds(const Job& job, double bytes) {
  return job.ranks == 1 ? 0 : std::log2(real(job.ranks)) * seconds_per_hop + bytes / 3e9;
}

Estimate arpack_estimate(const Job& job) {
  const double basis = real(arpack_basis_size(job.count));
  const double passes = 3 * real(job.count) + 24;
  const double on_root = 16 * real(job.columns) * basis / eigensolver_flops;
  return {arpack_basis_size(job.count) < job.columns - job.locked, passes,
          passes * (pass_seconds(job, 1) + on_root), 8 * real(job.columns) * basis};
}

Estimate krylov_estimate(const Job& job, Index block, double passes, Index least_capacity, Index capacity) {
  const double size = std::min(passes * real(block), real(capacity));
  const double orthogonalising =
      4 * real(job.columns) * size * real(block) / (0.5 * job.blas_flops * real(job.cores));
  return {least_capacity + block <= job.columns - job.locked, passes,
          passes * (pass_seconds(job, block) + orthogonalising) +
              2 * small_eigenproblem_seconds(static_cast<Index>(size)),
          8 * real(capacity) * (real(job.columns) / real(job.ranks) + 2 * real(capacity))};
}

Estimate rounded_gram_estimate(const Job& job) {
  const double order = real(job.columns);
  const double summing = real(job.rows) * order * (order + 100) / (2.6 * job.kernel_flops * real(job.cores));
  // Half the jobs are taken to need the polish.
  const double polishing =
      pass_seconds(job, polished_vectors(job.count)) + small_eigenproblem_seconds(job.columns);
  return {true, 2,
          summing + collective_seconds(job, 8 * order * order) + small_eigenproblem_seconds(job.columns) +
              pass_seconds(job, 1) + polishing / 2,
          16 * order * order * (1 + real(job.cores) / real(job.ranks))};
}

Estimate gram_estimate(const Job& job) {
  const bool by_rows = job.rows < job.columns;
  const double order = real(std::min(job.rows, job.columns));
  const double values = real(job.rows) * real(job.columns);
  const bool is_distributed = order > largest_local_gram && job.ranks > 1;
  // Converting and packing a value costs about as much as this many flops.
  const double handling = by_rows ? 150 : 40;
  const double summing =
      values * (order + handling + (by_rows ? 2 * real(job.count) : 0)) / (job.blas_flops * real(job.cores));
  const double sharing = by_rows || is_distributed ? collective_seconds(job, 8 * values)
                                                   : collective_seconds(job, 8 * order * order);
  const bool takes_all_vectors = is_distributed || 4 * real(job.count) >= order;
  const double solving = small_eigenproblem_seconds(static_cast<Index>(order)) * (takes_all_vectors ? 2 : 1) /
                         (is_distributed ? real(job.ranks) : 1);
  return {is_distributed || order < 32767, by_rows ? 2.0 : 1.0, summing + sharing + solving,
          8 * order * order *
              (is_distributed      ? 4 / real(job.ranks)
               : takes_all_vectors ? 3
                                   : 1)};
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
  constexpr Index largest_order = 1024;  // The sums of a larger one outgrow the cache.
  if (!job.may_round || job.locked > 0 || job.rows < job.columns || job.columns > largest_order ||
      job.count > job.columns / 8 || polished_vectors(job.count) > job.columns)
    return false;
  const Estimate rounded = rounded_gram_estimate(job);
  return rounded.bytes <= real(job.spare_bytes) && rounded.seconds < gram_estimate(job).seconds;
}

Index block_size(const Job& job) { return job.count <= 6 ? 4 : 8; }

double pass_seconds(const Job& job, Index vectors) {
  const double memory = real(job.value_size) / bytes_per_second;
  const double arithmetic = 4 * real(vectors) / job.kernel_flops;
  return real(job.rows) * real(job.columns) * std::hypot(memory, arithmetic) / real(job.cores) +
         2 * collective_seconds(job, 8 * real(job.columns * vectors));
}

double small_eigenproblem_seconds(Index order) {
  return (1.5 * std::pow(real(order), 3) + 400 * std::pow(real(order), 2)) / eigensolver_flops;
}

Estimate estimate(Solver solver, const Job& job) {
  if (solver == Solver::arpack) return arpack_estimate(job);
  if (solver == Solver::randomized) {
    const Index width = sketch_width(job.count);
    return krylov_estimate(job, width, sketch_passes, sketch_passes * width, sketch_passes * width);
  }
  if (solver == Solver::block) {
    const Index block = block_size(job);
    const double passes = 7 + 3 * real(job.count) / real(block);
    return krylov_estimate(job, block, passes, 2 * job.count + 4 * block, block_capacity(job.count, block));
  }
  return rounds_gram(job) ? rounded_gram_estimate(job) : gram_estimate(job);
}

Solver choose_solver(Solver wanted, const Job& job) {
  if (wanted != Solver::automatic) return estimate(wanted, job).is_possible ? wanted : Solver::gram;
  // ARPACK makes four times the passes of `block` at over a third of the cost each, and so is never the
  // fastest.
  const Estimate block = estimate(Solver::block, job);
  const Estimate gram = estimate(Solver::gram, job);
  const bool gram_fits = gram.is_possible && gram.bytes <= real(job.spare_bytes);
  // A tie goes to the method that a flat spectrum cannot slow down.
  return block.is_possible && (!gram_fits || 1.1 * block.seconds < gram.seconds) ? Solver::block
                                                                                 : Solver::gram;
}

}  // namespace eofkit::solve
