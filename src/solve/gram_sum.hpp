#pragma once

#include <optional>

#include "linalg/block_cyclic.hpp"

namespace eofkit::solve {

/// A Gram matrix Σ S Sᵀ, summed from slices S with `order` rows, and its eigenpairs.
///
/// A small one is summed whole on each rank and solved by LAPACK on rank 0. A large one is distributed and
/// solved by ScaLAPACK; every rank then needs every slice. All members are collective in that case.
class GramSum {
 public:
  GramSum(const parallel::Communicator& comm, parallel::ThreadPool& pool, Index order, bool distributed);

  /// How many columns each rank's own slices should have.
  [[nodiscard]] Index own_slice_width() const;

  /// Adds a slice that only this rank has. Ranks may add different numbers of them.
  void add_own(linalg::ConstView slice);
  /// Adds a slice of which every rank has a copy.
  void add_shared(linalg::ConstView slice);

  /// Follows the last of a rank's own slices.
  void finish_own();

  /// Of the sum times `factor`, on every rank.
  [[nodiscard]] linalg::Eigenpairs leading_eigenpairs(Index count, double factor) &&;

 private:
  /// Returns whether any rank had columns to add.
  bool exchange_and_add(linalg::ConstView slice);

  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  Index order_;
  linalg::Dense whole_;
  std::optional<linalg::BlockCyclicSymmetric> distributed_;
};

}  // namespace eofkit::solve
