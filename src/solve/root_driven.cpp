#include "solve/root_driven.hpp"

#include "linalg/blas.hpp"

namespace eofkit::solve {

void run_on_root(const Problem& problem, const std::function<void(const Product&)>& iteration,
                 const std::function<Interim()>& interim) {
  matrix::LinearOperator& op = problem.op;
  const parallel::Communicator& comm = op.comm();
  const Index n = op.columns();
  // The vector, and below it a number that is zero when the iteration is over: one broadcast for each
  // product.
  linalg::Dense message(n + 1, 1);
  const linalg::View x = message.view().row_block({0, n});
  const auto share_message = [&] {
    comm.broadcast_bytes(std::as_writable_bytes(message.storage()));
    return message(n, 0) != 0;
  };
  const auto summed_product = [&] {
    problem.offer([&] { return comm.is_root() && interim ? interim() : Interim(); });
    linalg::Dense sum = op.local_product(x);
    comm.sum_to_root(sum.storage());
    return sum;
  };

  std::exception_ptr fault;
  if (comm.is_root()) {
    message(n, 0) = 1;
    try {
      iteration([&](std::span<const double> vector, std::span<double> product) {
        std::ranges::copy(vector, x.data);
        linalg::project_out(problem.locked, x);
        share_message();
        linalg::Dense sum = summed_product();
        linalg::project_out(problem.locked, sum);
        for (Index i = 0; i < n; ++i) product[i] = sum(i, 0) / problem.scale;
      });
    } catch (const parallel::SharedError&) {
      throw;
    } catch (const Error&) {
      fault = std::current_exception();
    }
    message(n, 0) = 0;
  }
  while (share_message()) summed_product();
  comm.share_fault(fault);
}

}  // namespace eofkit::solve
