#pragma once

#include <optional>

#include "linalg/block_cyclic.hpp"
#include "matrix/linear_operator.hpp"

namespace eofkit::solve {

/// A Gram matrix Σ S Sᵀ, summed from slices S with `order` rows, and its eigenpairs.
///
/// A small one is summed whole on each rank and solved by LAPACK on rank 0. A large one is distributed and
/// solved by ScaLAPACK; every rank then needs every slice. All members are collective in that case.
class GramSum {
 public:
  GramSum(const parallel::Communicator& comm, parallel::ThreadPool& pool, Index order, bool distributed,
          Index count);

  /// Adds the products of the columns of A (I − L Lᵀ), for orthonormal `locked` columns L, in one pass.
  void add_columns_of(matrix::LinearOperator& op, linalg::ConstView locked);
  /// Adds a slice of which every rank has a copy.
  void add_shared(linalg::ConstView slice);

  /// The `count` leading ones of the sum times `factor`, on every rank. Any `products` receive the sum itself
  /// times their vectors, unless it is distributed, and that takes a copy of it. A sum that `is_complex`
  /// gives paired vectors.
  [[nodiscard]] linalg::Eigenpairs leading_eigenpairs(double factor, linalg::Dense* products = nullptr,
                                                      bool is_complex = false) &&;

 private:
  /// Returns whether any rank had columns to add.
  bool exchange_and_add(linalg::ConstView slice);

  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  Index order_;
  Index count_;
  linalg::Dense whole_;
  std::optional<linalg::BlockCyclicSymmetric> distributed_;
};

}  // namespace eofkit::solve
