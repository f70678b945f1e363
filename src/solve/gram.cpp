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
  return std::move(sum).leading_eigenpairs(1 / problem.scale, products, problem.op.stacking().is_complex);
}

/// This rank's rows of A L, copy by copy.
Dense rows_along(matrix::LinearOperator& op, ConstView locked) {
  const matrix::Stacking stacking = op.stacking();
  const Index rows = op.local_rows();
  Dense along(stacking.copies * rows, locked.cols);
  if (locked.cols == 0) return along;
  linalg::TallMatrix projections(rows, stacking.copies * (locked.cols + (stacking.has_means ? 1 : 0)));
  (void)op.local_product(locked, &projections);
  const ConstView held = projections.held();
  for (Index j = 0; j < along.cols(); ++j) {
    for (Index i = 0; i < along.rows(); ++i)
      along(i, j) = held(i % rows, j * stacking.copies + i / rows) * std::sqrt(op.weights()[i % rows]);
  }
  return along;
}

/// A Aᵀ, m × m, gives the left vectors U, and a second pass gives V from Aᵀ U.
linalg::Eigenpairs from_rows(const Problem& problem, GramSum sum) {
  matrix::LinearOperator& op = problem.op;
  const parallel::Communicator& comm = op.comm();
  const Index copies = op.stacking().copies;
  const Dense along_locked = rows_along(op, problem.locked);
  const auto sweep_deflated = [&](const std::function<void(Range, ConstView)>& visit) {
    const Index width =
        std::max<Index>(256, std::min(Index{128} * comm.size(), mebibyte / op.rows() / copies));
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

  const Index first = comm.sum_before(along_locked.rows());
  const ConstView own_left = left.vectors.view().row_block({first, first + along_locked.rows()});
  Dense right = comm.agree([&] { return Dense(op.columns(), problem.count); });
  sweep_deflated([&](Range columns, ConstView transposed) {
    linalg::gemm(1, transposed, Op::plain, own_left, Op::plain, 0, right.view().row_block(columns));
  });
  comm.sum_to_root(right.storage());
  // In descending order, this also takes out of each vector the larger modes that Aᵀ has magnified in it.
  return comm.from_root([&] {
    linalg::orthonormalise(right);
    linalg::Eigenpairs pairs{left.values, std::move(right)};
    return paired_for(op, std::move(pairs));
  });
}

}  // namespace

Outcome solve_by_gram(const Problem& problem, Index largest_local_order) {
  matrix::LinearOperator& op = problem.op;
  const matrix::Stacking stacking = op.stacking();
  const Index rows = op.rows() * stacking.copies;
  const bool by_rows = rows < op.columns() && problem.count <= rows && !op.holds_gram();
  const Index order = by_rows ? rows : op.columns();
  const bool is_large =
      by_rows ? order > largest_local_order : is_large_gram(order, stacking, largest_local_order);
  Problem one_more = problem;
  one_more.count = std::max(problem.count, std::min({problem.count + 1, order, problem.free_dimension()}));
  GramSum sum(op.comm(), op.pool(), order, is_large && op.comm().size() > 1, one_more.count);
  Dense products;
  Outcome outcome = Outcome::of(
      by_rows
          ? from_rows(one_more, std::move(sum))
          : from_columns(
                one_more, std::move(sum),
                problem.locked.cols == 0 && keeps_gram(order, problem.count, stacking) ? &products : nullptr),
      problem.count, 0);
  outcome.products = std::move(products);
  return outcome;
}

}  // namespace eofkit::solve
