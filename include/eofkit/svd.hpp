// The truncated SVD of a matrix that the caller holds, partitioned by rows.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include <mpi.h>

#include "eofkit/error.hpp"

namespace eofkit {

enum class Solver {
  automatic,   ///< The exact method that should be fastest.
  arpack,      ///< ARPACK's implicitly restarted Lanczos method on AᵀA.
  block,       ///< Restarted block Krylov on AᵀA.
  gram,        ///< A dense eigensolver on the Gram matrix of the shorter side.
  randomized,  ///< A fixed few passes. Residuals are reported, and need not meet the tolerance.
};

/// As `SvdOptions::modes`, asks for every mode that exists.
inline constexpr std::int64_t all_modes = std::numeric_limits<std::int64_t>::max();

/// Must be the same on every rank, except for `threads`.
struct SvdOptions {
  /// Fewer are returned if the matrix has a lower rank. 0 means 10, or as many as `variance` needs.
  std::int64_t modes = 0;
  double variance = 0;  ///< If above 0, stop at the modes that explain this fraction of ‖A‖².
  Solver solver = Solver::automatic;
  double tolerance = 1e-8;      ///< The largest residual allowed for any mode.
  std::int64_t max_passes = 0;  ///< Sweeps over the matrix before giving up; 0 chooses a generous limit.
  int threads = 0;              ///< For each rank; 0 takes the rank's fair share of its node's cores.
};

/// This rank's rows of the matrix, row-major. A rank may have none.
template <class Value>
struct RowBlock {
  const Value* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;  ///< The same on every rank.
  std::int64_t stride = 0;   ///< Elements from one row to the next; 0 means `columns`.
};

/// A ≈ U diag(S) Vᵀ with k modes. In each column of U, the entry of largest magnitude is positive.
struct SvdResult {
  std::vector<double> singular_values;  ///< S: k values, descending.
  std::vector<double> left;             ///< This rank's rows of U: rows × k, row-major.
  std::vector<double> right;            ///< V: columns × k, row-major, on every rank.
  std::vector<double> residuals;        ///< ‖AᵀA v − s² v‖ / max(s², 1e-5 s₁²) for each mode.
  Solver solver = Solver::automatic;    ///< The method that ran.
  std::int64_t passes = 0;              ///< Sweeps over the matrix.
};

/// Collective. The matrix is used as it is (not centred, not copied) and must be finite and not zero.
/// Singular values below 1e-12 of the largest (1e-6 for float) count as zero and are not returned.
[[nodiscard]] SvdResult svd(MPI_Comm comm, const RowBlock<double>& block, const SvdOptions& options = {});
[[nodiscard]] SvdResult svd(MPI_Comm comm, const RowBlock<float>& block, const SvdOptions& options = {});

}  // namespace eofkit
