#pragma once

#include "core/journal.hpp"
#include "matrix/linear_operator.hpp"
#include "matrix/panel_source.hpp"
#include "matrix/split_rows.hpp"

namespace eofkit::matrix {

/// What a rank holds for a product with so many vectors: those, each thread's packed copy and sum, and the
/// buffers of their exchange.
[[nodiscard]] double product_bytes(Index columns, Index vectors, Index threads);

/// The back end whose kernels run on a rank's threads, over rows in memory or streamed from disk.
class CpuOperator final : public LinearOperator {
 public:
  /// Rows that are `lent` may be rearranged by a float32 pass, until the next pass of another kind.
  enum class Access : std::uint8_t { read, lent };

  /// Collective.
  CpuOperator(const parallel::Communicator& comm, parallel::ThreadPool& pool, const PanelSource& source,
              const Journal& journal, Access access = Access::read);

  [[nodiscard]] const parallel::Communicator& comm() const override { return comm_; }
  [[nodiscard]] parallel::ThreadPool& pool() const override { return pool_; }
  [[nodiscard]] Index rows() const override { return rows_; }
  [[nodiscard]] Index columns() const override { return source_.columns(); }
  [[nodiscard]] std::span<const double> weights() const override { return source_.weights(); }
  [[nodiscard]] Index value_size() const override { return source_.value_size(); }
  [[nodiscard]] Index streamed_bytes() const override { return streamed_bytes_; }
  [[nodiscard]] bool has_float32_passes() const override { return value_size() == 4 || split_rows_; }
  [[nodiscard]] Index passes() const override { return passes_; }

  void project(linalg::ConstView v, linalg::TallMatrix& projections) override;
  void add_local_gram(linalg::ConstView locked, linalg::View gram) override;
  [[nodiscard]] linalg::Dense local_rounded_gram(double scale) override;
  void sweep_deflated(linalg::ConstView locked, Index block_rows,
                      const std::function<void(linalg::View transposed)>& visit) override;
  void sweep_columns(Index width,
                     const std::function<void(Range columns, linalg::View transposed)>& visit) override;
  void check() const override { comm_.share_fault(fault_); }

 private:
  [[nodiscard]] linalg::Dense multiply(linalg::ConstView v, linalg::TallMatrix* projections,
                                       linalg::Precision precision) override;

  void count_pass();
  /// Tells the observer that the pass has come to this one of the rank's rows.
  void reach(Index row) const;

  /// Keeps a fault for `local_product`, so that this rank still takes part in the collectives before that.
  void visit_panels(const PanelSource::Visitor& visit,
                    linalg::Precision precision = linalg::Precision::float64);
  /// The same as a pass.
  void sweep(const PanelSource::Visitor& visit, linalg::Precision precision = linalg::Precision::float64);

  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  const PanelSource& source_;
  const Journal& journal_;
  Index rows_;
  Index streamed_bytes_;
  std::optional<SplitRows> split_rows_;
  bool has_split_ = false;  ///< Since the last whole sweep.
  Index passes_ = 0;
  std::string activity_;
  std::exception_ptr fault_;
};

}  // namespace eofkit::matrix
