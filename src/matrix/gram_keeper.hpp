#pragma once

#include "matrix/presummed_operator.hpp"

namespace eofkit::matrix {

/// An operator that keeps a copy of any Gram matrix that a solver forms through it, for a use that follows.
class GramKeeper final : public PresummedOperator {
 public:
  explicit GramKeeper(std::unique_ptr<LinearOperator> inner)
      : PresummedOperator(std::move(inner), std::nullopt) {}

  [[nodiscard]] bool has_float32_passes() const override { return inner().has_float32_passes(); }
  [[nodiscard]] bool holds_gram() const override { return inner().holds_gram(); }

  void add_local_gram(linalg::ConstView locked, linalg::View gram) override {
    if (locked.cols > 0) return inner().add_local_gram(locked, gram);
    form_term();
    for (Index j = 0; j < gram.cols; ++j) linalg::add_multiple(1, term_.col(j), gram.col(j));
  }
  [[nodiscard]] linalg::Dense local_rounded_gram(double scale) override {
    linalg::Dense term = inner().local_rounded_gram(scale);
    if (term_.cols() == 0) {
      term_ = term;
      linalg::scale(term_.storage(), scale);
      is_rounded_ = true;
    }
    return term;
  }

  /// Collective. All of AᵀA, on every rank. It takes a pass unless one was kept that will do.
  [[nodiscard]] linalg::Dense take_gram(bool may_be_rounded) {
    if (term_.cols() == 0 || (is_rounded_ && !may_be_rounded)) {
      form_term();
      check();
    }
    linalg::Dense gram = std::exchange(term_, {});
    comm().all_reduce(gram.storage(), parallel::Reduce::sum);
    for (Index j = 0; j < gram.cols(); ++j) {
      for (Index i = 0; i < j; ++i) gram(i, j) = gram(j, i);
    }
    return gram;
  }

 private:
  void form_term() {
    term_ = {};
    term_ = linalg::Dense(columns(), columns());
    is_rounded_ = false;
    inner().add_local_gram({.rows = columns()}, term_);
  }

  linalg::Dense term_;  ///< This rank's, in its lower triangle.
  bool is_rounded_ = false;
};

}  // namespace eofkit::matrix
