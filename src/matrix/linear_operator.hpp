#pragma once

#include <functional>

#include "linalg/kernels/kernels.hpp"
#include "linalg/tall_matrix.hpp"
#include "matrix/stacking.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::matrix {

/// The m × n matrix A = diag(√w) X, partitioned by rows, as solvers see it. A back end or an adaptor gives
/// the passes over a rank's rows, and the collective sums follow here. Each use of the data counts as a pass.
class LinearOperator {
 public:
  virtual ~LinearOperator() = default;

  [[nodiscard]] virtual const parallel::Communicator& comm() const = 0;
  [[nodiscard]] virtual parallel::ThreadPool& pool() const = 0;
  [[nodiscard]] virtual Index rows() const = 0;
  [[nodiscard]] virtual Index columns() const = 0;
  /// Of a stack, the rows and weights here are those of one copy, and sweeps visit every copy. Projections
  /// have a column for each copy of each vector in turn, and then for each copy's means if it has any.
  [[nodiscard]] virtual Stacking stacking() const { return {}; }
  /// w for each of this rank's rows.
  [[nodiscard]] virtual std::span<const double> weights() const = 0;
  [[nodiscard]] Index local_rows() const { return std::ssize(weights()); }
  /// Bytes of each value as held: 4 or 8.
  [[nodiscard]] virtual Index value_size() const = 0;
  /// The most that any rank reads from disk in a pass.
  [[nodiscard]] virtual Index streamed_bytes() const = 0;
  /// Whether products in float32 are to be had, at up to twice the rate.
  [[nodiscard]] virtual bool has_float32_passes() const { return false; }
  /// Whether `add_local_gram` has its sum at hand, and needs no pass.
  [[nodiscard]] virtual bool holds_gram() const { return false; }
  [[nodiscard]] virtual Index passes() const = 0;

  /// Collective. This rank's term of AᵀA V, for the caller to sum as it needs. Any `projections` receive this
  /// rank's rows of X V, which takes float64. It throws if a rank's disk has failed in this or an earlier
  /// pass of any kind.
  [[nodiscard]] linalg::Dense local_product(linalg::ConstView v, linalg::TallMatrix* projections = nullptr,
                                            linalg::Precision precision = linalg::Precision::float64);
  /// Collective. Only those projections, which may take half the time.
  virtual void project(linalg::ConstView v, linalg::TallMatrix& projections) {
    (void)local_product(v, &projections);
  }
  /// Collective. The same check alone, which also finds a sweep that a request to stop has cut short.
  virtual void check() const = 0;
  /// Collective. AᵀA V on every rank.
  [[nodiscard]] linalg::Dense product(linalg::ConstView v);
  /// Collective. ‖A (I − L Lᵀ)‖², summed without cancellation.
  [[nodiscard]] double squared_norm(linalg::ConstView locked);

  /// Not collective. Adds this rank's term of BᵀB, for B = A (I − L Lᵀ), to the lower triangle of `gram`.
  virtual void add_local_gram(linalg::ConstView locked, linalg::View gram) = 0;
  /// Not collective. The lower triangle of this rank's term of AᵀA / scale, with float32 arithmetic. `scale`
  /// is about ‖A‖². Each thread holds a matrix of its own meanwhile.
  [[nodiscard]] virtual linalg::Dense local_rounded_gram(double scale) = 0;
  /// Not collective. Visits this rank's rows of A (I − L Lᵀ), for orthonormal `locked` columns L, in blocks
  /// of at most `block_rows`. Each block is transposed (n × rows) and may be overwritten.
  virtual void sweep_deflated(linalg::ConstView locked, Index block_rows,
                              const std::function<void(linalg::View transposed)>& visit) = 0;
  /// Not collective. Visits this rank's rows of A a few columns at a time, transposed (columns × rows). Every
  /// rank makes the same visits, and the block may be overwritten.
  virtual void sweep_columns(Index width,
                             const std::function<void(Range columns, linalg::View transposed)>& visit) = 0;

 private:
  /// Not collective. The pass of `local_product`. A fault is kept for `check`.
  [[nodiscard]] virtual linalg::Dense multiply(linalg::ConstView v, linalg::TallMatrix* projections,
                                               linalg::Precision precision) = 0;
};

}  // namespace eofkit::matrix
