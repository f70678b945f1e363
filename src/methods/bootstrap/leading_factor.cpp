#include "methods/bootstrap/leading_factor.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"

namespace eofkit::methods {
namespace {

/// (G Z M^-½)ᵀ, with M = Zᵀ G Z, where Z is orthonormal and spans G times the start.
linalg::Dense nystrom_factor(const BlockProduct& multiply, linalg::Dense z) {
  const Index rank = z.cols();
  linalg::Dense core(rank, rank);
  for (int round = 0; round < 2; ++round) {
    linalg::orthonormalise(z);
    for (Index first = 0; first < rank; first += factor_pass_vectors) {
      const Range own = intersect({first, first + factor_pass_vectors}, {0, rank});
      const linalg::Dense product = multiply(z.view().columns(own));
      // The lower triangle needs only the columns that have not been replaced yet.
      linalg::gemm(1, z.view().columns({first, rank}), linalg::Op::transposed, product, linalg::Op::plain, 0,
                   core.view().block({first, rank}, own));
      linalg::copy(product, z.view().columns(own));
    }
  }
  linalg::Eigenpairs pairs = linalg::leading_eigenpairs(std::move(core), rank);
  const double negligible = 1e-14 * pairs.values[0];
  pairs.truncate(std::ranges::count_if(pairs.values, [&](double value) { return value > negligible; }));
  for (Index j = 0; j < pairs.size(); ++j)
    linalg::scale(pairs.vectors.col(j), 1 / std::sqrt(pairs.values[j]));
  linalg::Dense factor(pairs.size(), z.rows());
  linalg::gemm(1, pairs.vectors, linalg::Op::transposed, z, linalg::Op::transposed, 0, factor);
  return factor;
}

}  // namespace

void with_products_on_root(matrix::LinearOperator& op, const std::function<void(const BlockProduct&)>& work) {
  const parallel::Communicator& comm = op.comm();
  // No vectors end the service.
  const auto share_and_multiply = [&](linalg::ConstView given) {
    Index vectors = given.cols;
    comm.broadcast(vectors);
    if (vectors == 0) return linalg::Dense();
    linalg::Dense v = comm.is_root() ? linalg::Dense(given) : linalg::Dense(op.columns(), vectors);
    comm.broadcast_bytes(std::as_writable_bytes(v.storage()));
    linalg::Dense product = op.local_product(v);
    comm.sum_to_root(product.storage());
    return product;
  };
  std::exception_ptr fault;
  try {
    if (comm.is_root()) work(share_and_multiply);
  } catch (const parallel::SharedError&) {
    throw;  // The others have it from the same product.
  } catch (...) {
    fault = std::current_exception();
  }
  while (share_and_multiply({}).cols() > 0) {
  }
  comm.share_fault(fault);
}

linalg::Dense leading_factor(matrix::LinearOperator& op, linalg::ConstView known, Index rank) {
  const parallel::Communicator& comm = op.comm();
  linalg::Dense factor;
  with_products_on_root(op, [&](const BlockProduct& multiply) {
    linalg::Dense start = linalg::random_matrix(op.columns(), rank, 1);
    linalg::copy(known, start.view().columns({0, known.cols}));
    factor = nystrom_factor(multiply, std::move(start));
  });
  const Index rows = comm.from_root([&] { return factor.rows(); });
  comm.agree([&] {
    if (!comm.is_root()) factor = linalg::Dense(rows, op.columns());
  });
  comm.broadcast_bytes(std::as_writable_bytes(factor.storage()));
  return factor;
}

}  // namespace eofkit::methods
