#include "linalg/distributed.hpp"

#include <cmath>

#include "linalg/blas.hpp"

namespace eofkit::linalg {
namespace {

/// A row-major matrix is the column-major storage of its transpose.
ConstView transpose_of(const std::vector<double>& row_major, Index cols) {
  return {row_major.data(), cols, std::ssize(row_major) / cols, cols};
}

}  // namespace

Dense stack_rows(const parallel::Communicator& comm, ConstView own) {
  return transposed(transpose_of(comm.concatenate(row_major(own)), own.cols));
}

Dense join_columns(const parallel::Communicator& comm, ConstView own) {
  std::vector<double> packed(own.rows * own.cols);
  copy(own, {packed.data(), own.rows, own.cols, own.rows});
  return Dense(transpose_of(comm.concatenate(packed), own.rows));
}

Dense sum_and_share_rows(const parallel::Communicator& comm, ConstView term, Index unit) {
  std::vector<Index> counts(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank)
    counts[rank] = even_share(term.rows / unit, comm.size(), rank).size() * unit * term.cols;
  return transposed(transpose_of(comm.sum_and_scatter(row_major(term), counts), term.cols));
}

void add_outer_products(parallel::ThreadPool& pool, ConstView a, View c) {
  // Each thread takes a strip of columns with an equal area of the lower triangle.
  const auto strip_start = [&](int worker) {
    return static_cast<Index>(real(c.rows) * (1 - std::sqrt(1 - real(worker) / pool.size())));
  };
  pool.run([&](int worker) {
    const Range strip = {strip_start(worker), strip_start(worker + 1)};
    const Range below = {strip.end, c.rows};
    add_outer_products(a.row_block(strip), c.block(strip, strip));
    gemm(1, a.row_block(below), Op::plain, a.row_block(strip), Op::transposed, 1, c.block(below, strip));
  });
}

void multiply_in_place(parallel::ThreadPool& pool, View a, ConstView r) {
  pool.share(a.rows, [&](Range rows, int /*worker*/) { multiply_in_place(a.row_block(rows), r); });
}

void multiply_in_place(const parallel::Communicator& comm, parallel::ThreadPool& pool, TallMatrix& a,
                       ConstView r, Index copies) {
  comm.agree([&] {
    a.change([&](Range /*rows*/, View block) {
      for (Index copy = 0; copy < copies; ++copy) multiply_in_place(pool, block.every(copies, copy), r);
    });
  });
}

}  // namespace eofkit::linalg
