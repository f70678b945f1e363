#include "eofkit/svd.hpp"

#include <cmath>
#include <numeric>

#include "matrix/cpu_operator.hpp"
#include "methods/sign.hpp"
#include "parallel/collective_call.hpp"
#include "runtime/machine.hpp"
#include "solve/driver.hpp"

namespace eofkit {
namespace {

template <class Value>
std::vector<const Value*> row_pointers(const RowBlock<Value>& block, Index columns_of_root) {
  const Index stride = block.stride == 0 ? block.columns : block.stride;
  if (block.rows < 0 || block.columns < 1 || stride < block.columns ||
      (block.rows > 0 && block.data == nullptr)) {
    throw input_error("svd: a block of {} rows and {} columns with the stride {} is not a matrix.",
                      block.rows, block.columns, stride);
  }
  if (block.columns != columns_of_root) {
    throw input_error("svd: one rank has {} columns and rank 0 has {}. Partition the matrix by rows.",
                      block.columns, columns_of_root);
  }
  std::vector<const Value*> rows(block.rows);
  for (Index i = 0; i < block.rows; ++i) rows[i] = block.data + i * stride;
  return rows;
}

template <class Value>
SvdResult decompose_block(const parallel::Communicator& comm, const RowBlock<Value>& block,
                          const SvdOptions& options) {
  Index columns = block.columns;
  comm.broadcast(columns);
  const std::vector<const Value*> rows = comm.agree([&] {
    solve::check_options(options);
    return row_pointers(block, columns);
  });
  runtime::Machine machine(comm, options.threads);
  Journal journal;
  parallel::Progress progress;
  const std::vector<double> weights(rows.size(), 1.0);
  const matrix::ResidentRows source({std::span(rows), weights, columns});
  matrix::CpuOperator op(comm, machine.pool(), source, journal);

  const double squared_norm = op.squared_norm({});
  comm.from_root([&] {
    if (std::isnan(squared_norm))
      throw input_error("svd: the matrix holds NaN. Fill or remove those values.");
    if (!solve::is_workable(squared_norm)) {
      throw input_error(
          "svd: the matrix's sum of squares is {:g}. It must be finite and not zero; rescale it.",
          squared_norm);
    }
  });
  solve::Solution solution =
      solve::decompose(op, {.squared_norm = squared_norm, .spare_bytes = parallel::fair_share(comm).memory},
                       options, progress, journal);
  solve::Factors& factors = solution.factors;

  std::vector<Index> numbers(rows.size());
  std::iota(numbers.begin(), numbers.end(), comm.sum_before(block.rows));
  const std::vector<bool> flips =
      methods::modes_to_flip(comm, machine.pool(), numbers, weights, factors.projections);
  methods::flip_columns(flips, factors.right);
  methods::flip_columns(flips, factors.projections.held());
  for (Index j = 0; j < factors.size(); ++j)
    linalg::scale(factors.projections.held().col(j), 1 / factors.singular_values[j]);
  return comm.agree([&] {
    return SvdResult{factors.singular_values,
                     linalg::row_major(factors.projections.held()),
                     linalg::row_major(factors.right),
                     factors.residuals,
                     solution.solver,
                     op.passes()};
  });
}

template <class Value>
SvdResult svd_of(MPI_Comm comm, const RowBlock<Value>& block, const SvdOptions& options) {
  SvdResult result;
  parallel::collective_call(
      comm, [&](const parallel::Communicator& own) { result = decompose_block(own, block, options); });
  return result;
}

}  // namespace

SvdResult svd(MPI_Comm comm, const RowBlock<double>& block, const SvdOptions& options) {
  return svd_of(comm, block, options);
}

SvdResult svd(MPI_Comm comm, const RowBlock<float>& block, const SvdOptions& options) {
  return svd_of(comm, block, options);
}

}  // namespace eofkit
