#pragma once

#include <array>

#include "linalg/factorise.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::linalg {

/// The lower triangle of a symmetric matrix, spread block-cyclically over a nearly square grid of ranks, as
/// ScaLAPACK wants it. Ranks that the grid has no place for hold nothing.
class BlockCyclicSymmetric {
 public:
  /// Collective. Starts as zeros. Throws an input error if a rank's part is too large for ScaLAPACK.
  BlockCyclicSymmetric(const parallel::Communicator& comm, Index order);

  /// Adds S Sᵀ. Every rank passes the same S and computes its own part. No communication.
  void add_outer_products(parallel::ThreadPool& pool, ConstView slice);

  /// Collective. The `count` largest eigenpairs of the matrix times `factor`, on every rank.
  [[nodiscard]] Eigenpairs leading_eigenpairs(Index count, double factor) &&;

 private:
  /// Collective over the grid. All eigenvalues, ascending, and this rank's part of their vectors.
  [[nodiscard]] Eigenpairs decompose(int context);

  const parallel::Communicator& comm_;
  Index order_;
  std::array<int, 2> grid_{};
  std::vector<Index> rows_;  ///< The global numbers of this rank's rows, ascending; likewise its columns.
  std::vector<Index> columns_;
  Dense local_;
  Dense
      vectors_;  ///< This and the workspace are allocated at the start, so that a lack of memory shows early.
  std::vector<double> work_;
};

}  // namespace eofkit::linalg
