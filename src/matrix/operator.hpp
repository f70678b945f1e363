#pragma once

#include "core/journal.hpp"
#include "linalg/tall_matrix.hpp"
#include "matrix/panel_source.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::matrix {

/// The m × n matrix A, partitioned by rows, as solvers see it. Each use of the data counts as a pass.
class Operator {
 public:
  /// Collective.
  Operator(const parallel::Communicator& comm, parallel::ThreadPool& pool, const PanelSource& source,
           const Journal& journal);

  [[nodiscard]] const parallel::Communicator& comm() const { return comm_; }
  [[nodiscard]] parallel::ThreadPool& pool() const { return pool_; }
  [[nodiscard]] const PanelSource& source() const { return source_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index local_rows() const { return std::ssize(source_.weights()); }
  [[nodiscard]] Index columns() const { return source_.columns(); }
  [[nodiscard]] Index passes() const { return passes_; }

  /// The most that any rank reads from disk in a pass.
  [[nodiscard]] Index streamed_bytes() const { return streamed_bytes_; }

  /// Collective. This rank's term of AᵀA V, for the caller to sum as it needs. Any `projections` receive this
  /// rank's rows of X V. It throws if a rank's disk has failed in this or an earlier pass of any kind.
  [[nodiscard]] linalg::Dense local_product(linalg::ConstView v, linalg::TallMatrix* projections = nullptr,
                                            linalg::Precision precision = linalg::Precision::float64);

  /// Collective. The same check alone, which also finds a sweep that a request to stop has cut short.
  void check() const { comm_.share_fault(fault_); }

  /// Collective. AᵀA V on every rank.
  [[nodiscard]] linalg::Dense product(linalg::ConstView v);

  /// Not collective. The lower triangle of this rank's term of AᵀA / scale, with float32 arithmetic. `scale`
  /// is about ‖A‖². Each thread holds a matrix of its own meanwhile.
  [[nodiscard]] linalg::Dense local_rounded_gram(double scale);

  /// Not collective. Visits this rank's rows of A (I − L Lᵀ), for orthonormal `locked` columns L, in blocks
  /// of at most `block_rows`. Each block is transposed (n × rows) and may be overwritten.
  void sweep_deflated(linalg::ConstView locked, Index block_rows,
                      const std::function<void(linalg::View transposed)>& visit);

  /// Not collective. Visits this rank's rows of A a few columns at a time, transposed (columns × rows). Every
  /// rank makes the same visits, and the block may be overwritten.
  void sweep_columns(Index width, const std::function<void(Range columns, linalg::View transposed)>& visit);

  /// Collective. ‖A (I − L Lᵀ)‖², summed without cancellation.
  [[nodiscard]] double squared_norm(linalg::ConstView locked);

 private:
  void count_pass();
  /// Tells the observer that the pass has come to this one of the rank's rows.
  void reach(Index row) const;
  void sweep(const PanelSource::Visitor& visit);
  /// Keeps a fault for `local_product`, so that this rank still takes part in the collectives before that.
  void visit_panels(const PanelSource::Visitor& visit);

  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  const PanelSource& source_;
  const Journal& journal_;
  Index rows_;
  Index streamed_bytes_;
  Index passes_ = 0;
  std::string activity_;
  std::exception_ptr fault_;
};

}  // namespace eofkit::matrix
