// The Gram matrix of the shorter side, and a dense eigensolver. Its cost does not depend on the spectrum.

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/distributed.hpp"
#include "solve/gram_sum.hpp"
#include "solve/method.hpp"

namespace eofkit::solve {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;

/// AᵀA, n × n, in one pass.
linalg::Eigenpairs from_columns(const Problem& problem, GramSum sum, Dense* products) {
  sum.add_columns_of(problem.op, problem.locked);
  problem.op.check();
  return std::move(sum).leading_eigenpairs(1 / problem.scale, products);
}

/// A Aᵀ, m × m, gives the left vectors U, and a second pass gives V from Aᵀ U.
linalg::Eigenpairs from_rows(const Problem& problem, GramSum sum) {
  matrix::LinearOperator& op = problem.op;
  const parallel::Communicator& comm = op.comm();
  linalg::TallMatrix projections(op.local_rows(), problem.locked.cols);
  if (problem.locked.cols > 0) (void)op.local_product(problem.locked, &projections);
  const linalg::View along_locked = projections.held();  // A L.
  for (Index j = 0; j < along_locked.cols; ++j) {
    for (Index i = 0; i < op.local_rows(); ++i) along_locked(i, j) *= std::sqrt(op.weights()[i]);
  }
  const auto sweep_deflated = [&](const std::function<void(Range, ConstView)>& visit) {
    const Index width = std::max<Index>(256, std::min(Index{128} * comm.size(), mebibyte / op.rows()));
    op.sweep_columns(width, [&](Range columns, linalg::View transposed) {
      problem.offer({});
      linalg::gemm(-1, problem.locked.row_block(columns), Op::plain, along_locked, Op::transposed, 1,
                   transposed);
      visit(columns, transposed);
    });
  };

  sweep_deflated([&](Range /*columns*/, ConstView transposed) {
    sum.add_shared(linalg::transposed(linalg::join_columns(comm, transposed)));
  });
  const linalg::Eigenpairs left = std::move(sum).leading_eigenpairs(1 / problem.scale);

  const Index first = comm.sum_before(op.local_rows());
  const ConstView own_left = left.vectors.view().row_block({first, first + op.local_rows()});
  Dense right = comm.agree([&] { return Dense(op.columns(), problem.count); });
  sweep_deflated([&](Range columns, ConstView transposed) {
    linalg::gemm(1, transposed, Op::plain, own_left, Op::plain, 0, right.view().row_block(columns));
  });
  comm.sum_to_root(right.storage());
  // In descending order, this also takes out of each vector the larger modes that Aᵀ has magnified in it.
  return comm.from_root([&] {
    linalg::orthonormalise(right);
    return linalg::Eigenpairs{left.values, std::move(right)};
  });
}

}  // namespace

Outcome solve_by_gram(const Problem& problem, Index largest_local_order) {
  matrix::LinearOperator& op = problem.op;
  const bool by_rows = op.rows() < op.columns() && problem.count <= op.rows() && !op.holds_gram();
  const Index order = by_rows ? op.rows() : op.columns();
  Problem one_more = problem;
  one_more.count = std::max(problem.count, std::min({problem.count + 1, order, problem.free_dimension()}));
  GramSum sum(op.comm(), op.pool(), order, order > largest_local_order && op.comm().size() > 1,
              one_more.count);
  Dense products;
  Outcome outcome = Outcome::of(
      by_rows
          ? from_rows(one_more, std::move(sum))
          : from_columns(one_more, std::move(sum),
                         problem.locked.cols == 0 && keeps_gram(order, problem.count) ? &products : nullptr),
      problem.count, 0);
  outcome.products = std::move(products);
  return outcome;
}

}  // namespace eofkit::solve
