#include "solve/cross/side.hpp"

#include <cmath>

#include "linalg/distributed.hpp"
#include "linalg/factorise.hpp"

namespace eofkit::solve::cross {

using linalg::ConstView;
using linalg::Dense;
using linalg::Precision;

Dense Side::local_product(ConstView v, Precision precision) {
  const bool may_round = op_.value_size() == 4 && squared_norm_ > 1e-20 && squared_norm_ < 1e20;
  Dense term = op_.local_product(v, nullptr, may_round ? precision : Precision::float64);
  linalg::scale(term.storage(), 1 / squared_norm_);
  return term;
}

Dense Side::product(ConstView v, Precision precision) {
  Dense result = op_.comm().agree([&] { return Dense(v.rows, v.cols); });
  for (Index first = 0; first < v.cols; first += widest_pass) {
    const Range some = intersect({first, first + widest_pass}, {0, v.cols});
    linalg::copy(local_product(v.columns(some), precision), result.view().columns(some));
  }
  op_.comm().all_reduce(result.storage(), parallel::Reduce::sum);
  return result;
}

const Dense& Side::factor() {
  if (!factor_)
    factor_ = op_.rows() < op_.columns() && !op_.holds_gram() ? factor_from_rows() : factor_from_gram();
  return *factor_;
}

Dense Side::factor_from_rows() {
  Dense rows = op_.comm().agree([&] { return Dense(op_.columns(), op_.local_rows()); });
  Index filled = 0;
  op_.sweep_deflated({}, 16, [&](ConstView block) {
    linalg::copy(block, rows.view().columns({filled, filled + block.cols}));
    filled += block.cols;
  });
  op_.check();
  linalg::scale(rows.storage(), 1 / std::sqrt(squared_norm_));
  if (op_.comm().size() > 1) rows = linalg::join_columns(op_.comm(), rows);
  return op_.comm().is_root() ? std::move(rows) : Dense();
}

Dense Side::factor_from_gram() {
  const parallel::Communicator& comm = op_.comm();
  Dense gram = comm.agree([&] { return Dense(op_.columns(), op_.columns()); });
  op_.add_local_gram({}, gram);
  op_.check();
  linalg::scale(gram.storage(), 1 / squared_norm_);
  comm.sum_to_root(gram.storage());
  Dense factor;
  comm.from_root([&] { factor = linalg::semidefinite_factor(std::move(gram)); });
  return factor;
}

Dense whitening(ConstView projected_gram) {
  linalg::Eigenpairs pairs = linalg::leading_eigenpairs(Dense(projected_gram), projected_gram.cols);
  // The error of Pᵀ Aᵀ (A P) is about ε ‖A‖ ‖A P‖.
  const double noise = 1e-15 * std::sqrt(std::max(pairs.values[0], 1e-15));
  pairs.truncate(std::ranges::count_if(pairs.values, [&](double value) { return value > noise; }));
  for (Index j = 0; j < pairs.size(); ++j)
    linalg::scale(pairs.vectors.col(j), 1 / std::sqrt(pairs.values[j]));
  return std::move(pairs.vectors);
}

}  // namespace eofkit::solve::cross
