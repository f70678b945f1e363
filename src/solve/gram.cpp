// The Gram matrix in one pass, and a dense eigensolver.

#include <cmath>

#include "linalg/blas.hpp"
#include "solve/method.hpp"

namespace eofkit::solve {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::Op;
using linalg::View;

/// The lower triangle of `gram` += S Sᵀ. Each thread takes a strip of columns with an equal area of it.
void add_slice(parallel::ThreadPool& pool, ConstView slice, View gram) {
  const Index order = gram.rows;
  const auto strip_start = [&](int worker) {
    return static_cast<Index>(real(order) * (1 - std::sqrt(1 - real(worker) / pool.size())));
  };
  pool.run([&](int worker) {
    const Range strip = {strip_start(worker), strip_start(worker + 1)};
    const Range below = {strip.end, order};
    linalg::add_outer_products(slice.row_block(strip), gram.block(strip, strip));
    linalg::gemm(1, slice.row_block(below), Op::plain, slice.row_block(strip), Op::transposed, 1,
                 gram.block(below, strip));
  });
}

}  // namespace

Outcome solve_by_gram(const Problem& problem) {
  matrix::Operator& op = problem.op;
  const Index n = op.columns();
  Dense gram = op.comm().agree([&] {
    Dense sum(n, n);
    op.sweep_deflated(problem.locked, std::max<Index>(256, 64 * kibibyte / n),
                      [&](View slice) { add_slice(op.pool(), slice, sum); });
    return sum;
  });
  op.comm().sum_to_root(gram.storage());
  return op.comm().from_root([&] {
    linalg::scale(gram.storage(), 1 / problem.scale);
    return Outcome{.pairs = linalg::leading_eigenpairs(std::move(gram), problem.count)};
  });
}

}  // namespace eofkit::solve
