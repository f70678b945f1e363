#pragma once

#include <array>
#include <functional>

#include "linalg/factorise.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::linalg {

/// The lower triangle of a symmetric matrix, spread block-cyclically over a nearly square grid of ranks, as
/// ScaLAPACK wants it. Ranks that the grid has no place for hold nothing.
class BlockCyclicSymmetric {
 public:
  /// Collective. Starts as zeros, with room to find `count` eigenpairs. Throws an input error if a rank's
  /// part is too large for ScaLAPACK.
  BlockCyclicSymmetric(const parallel::Communicator& comm, Index order, Index count);

  /// Adds S Sᵀ. Every rank passes the same S and computes its own part. No communication.
  void add_outer_products(parallel::ThreadPool& pool, ConstView slice);

  /// Collective. The largest eigenpairs of the matrix times `factor`, on every rank.
  [[nodiscard]] Eigenpairs leading_eigenpairs(double factor) &&;

 private:
  /// Collective, both. Each returns the wanted eigenvalues on rank 0, and leaves its part of the vectors.
  [[nodiscard]] std::vector<double> solve_for_all(int context);
  [[nodiscard]] std::vector<double> solve_for_few(int context);
  /// Collective. Calls a routine on the ranks of the grid.
  void on_grid(const char* routine, const std::function<void(int* info)>& call) const;
  [[nodiscard]] std::array<int, 9> layout_of(ConstView part, Index columns, int context) const;

  const parallel::Communicator& comm_;
  Index order_;
  Index count_;
  Index solved_;  ///< The vectors that are found: just those, from the largest down, or all, from the
                  ///< smallest up.
  std::array<int, 2> grid_{};
  std::vector<Index> rows_;  ///< The global numbers of this rank's rows, ascending; likewise its columns.
  std::vector<Index> columns_;
  Dense local_;
  Dense
      vectors_;  ///< This and the workspace are allocated at the start, so that a lack of memory shows early.
  std::vector<double> work_;
};

}  // namespace eofkit::linalg
