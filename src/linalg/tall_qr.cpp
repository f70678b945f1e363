#include "linalg/tall_qr.hpp"

#include <cmath>

#include "linalg/factorise.hpp"

namespace eofkit::linalg {
namespace {

void absorb_weighted(View triangle, ConstView rows, std::span<const double> weights) {
  constexpr Index block_rows =
      504;  // Not a power of two, which would put all columns in the same cache sets.
  Dense block(block_rows, rows.cols);
  std::vector<double> roots(block_rows);
  for (Index first = 0; first < rows.rows; first += block_rows) {
    const Index count = std::min(block_rows, rows.rows - first);
    for (Index i = 0; i < count; ++i) roots[i] = std::sqrt(weights[first + i]);
    for (Index j = 0; j < rows.cols; ++j) {
      for (Index i = 0; i < count; ++i) block(i, j) = roots[i] * rows(first + i, j);
    }
    absorb_rows(triangle, block.view().row_block({0, count}));
  }
}

void absorb_in_threads(parallel::ThreadPool& pool, View triangle, ConstView rows,
                       std::span<const double> weights) {
  // A thread needs enough rows to pay for merging its triangle.
  const Index workers = std::clamp<Index>(rows.rows / (4 * rows.cols), 1, pool.size());
  std::vector<Dense> triangles(workers - 1, Dense(rows.cols, rows.cols));
  pool.run([&](int worker) {
    if (worker >= workers) return;
    const Range share = even_share(rows.rows, workers, worker);
    absorb_weighted(worker == 0 ? triangle : triangles[worker - 1], rows.row_block(share),
                    weights.subspan(share.begin, share.size()));
  });
  for (Dense& other : triangles) absorb_rows(triangle, other);
}

Dense merged_on_root(const parallel::Communicator& comm, Dense triangle) {
  for (int distance = 1; distance < comm.size(); distance *= 2) {
    if (comm.rank() % (2 * distance) != 0) {
      comm.send(triangle.storage(), comm.rank() - distance);
      return {};
    }
    if (comm.rank() + distance < comm.size()) {
      Dense other(triangle.rows(), triangle.cols());
      comm.receive(other.storage(), comm.rank() + distance);
      absorb_rows(triangle, other);
    }
  }
  return triangle;
}

}  // namespace

Dense tall_triangle(const parallel::Communicator& comm, parallel::ThreadPool& pool, ConstView rows,
                    std::span<const double> weights) {
  Dense triangle(rows.cols, rows.cols);
  comm.agree([&] { absorb_in_threads(pool, triangle, rows, weights); });
  return merged_on_root(comm, std::move(triangle));
}

Dense tall_triangle(const parallel::Communicator& comm, parallel::ThreadPool& pool, const TallMatrix& rows,
                    std::span<const double> weights, Index copies) {
  Dense triangle(rows.cols() / copies, rows.cols() / copies);
  comm.agree([&] {
    rows.read([&](Range part, ConstView block) {
      for (Index copy = 0; copy < copies; ++copy)
        absorb_in_threads(pool, triangle, block.every(copies, copy), weights.subspan(part.begin));
    });
  });
  return merged_on_root(comm, std::move(triangle));
}

}  // namespace eofkit::linalg
