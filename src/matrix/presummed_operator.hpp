#pragma once

#include <memory>
#include <optional>

#include "linalg/blas.hpp"
#include "matrix/linear_operator.hpp"

namespace eofkit::matrix {

/// An operator whose Gram matrix was summed while its rows went by for another reason. That sum serves the
/// first call that asks for it, and counts as its pass. All else is left to the operator within.
class PresummedOperator : public LinearOperator {
 public:
  /// `gram` is this rank's term of AᵀA, in its lower triangle. Either all ranks have one or none has.
  PresummedOperator(std::unique_ptr<LinearOperator> inner, std::optional<linalg::Dense> gram)
      : inner_(std::move(inner)), gram_(std::move(gram)) {}

  [[nodiscard]] const parallel::Communicator& comm() const override { return inner_->comm(); }
  [[nodiscard]] parallel::ThreadPool& pool() const override { return inner_->pool(); }
  [[nodiscard]] Index rows() const override { return inner_->rows(); }
  [[nodiscard]] Index columns() const override { return inner_->columns(); }
  [[nodiscard]] Stacking stacking() const override { return inner_->stacking(); }
  [[nodiscard]] std::span<const double> weights() const override { return inner_->weights(); }
  [[nodiscard]] Index value_size() const override { return inner_->value_size(); }
  [[nodiscard]] Index streamed_bytes() const override { return inner_->streamed_bytes(); }
  [[nodiscard]] bool holds_gram() const override { return gram_.has_value(); }
  [[nodiscard]] Index passes() const override { return own_passes_ + inner_->passes(); }
  void check() const override { inner_->check(); }

  void project(linalg::ConstView v, linalg::TallMatrix& projections) override {
    inner_->project(v, projections);
  }
  void add_local_gram(linalg::ConstView locked, linalg::View gram) override {
    if (!gram_ || locked.cols > 0) return inner_->add_local_gram(locked, gram);
    for (Index j = 0; j < gram.cols; ++j) linalg::add_multiple(1, gram_->col(j), gram.col(j));
    gram_.reset();
    count_pass();
  }
  [[nodiscard]] linalg::Dense local_rounded_gram(double scale) override {
    return inner_->local_rounded_gram(scale);
  }
  void sweep_deflated(linalg::ConstView locked, Index block_rows,
                      const std::function<void(linalg::View transposed)>& visit) override {
    inner_->sweep_deflated(locked, block_rows, visit);
  }
  void sweep_columns(Index width,
                     const std::function<void(Range columns, linalg::View transposed)>& visit) override {
    inner_->sweep_columns(width, visit);
  }

 protected:
  /// For one that the operator within does not make.
  void count_pass() { ++own_passes_; }
  [[nodiscard]] LinearOperator& inner() const { return *inner_; }

 private:
  [[nodiscard]] linalg::Dense multiply(linalg::ConstView v, linalg::TallMatrix* projections,
                                       linalg::Precision precision) override {
    return inner_->local_product(v, projections, precision);
  }

  std::unique_ptr<LinearOperator> inner_;
  std::optional<linalg::Dense> gram_;
  Index own_passes_ = 0;
};

}  // namespace eofkit::matrix
