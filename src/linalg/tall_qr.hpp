#pragma once

#include <span>

#include "linalg/tall_matrix.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::linalg {

/// Collective. The k × k triangle R of diag(√weights) B = Q R, where each rank holds some rows of B. Only
/// rank 0 gets it. Rows are absorbed in blocks and triangles merge up a binary tree (TSQR), so Q is never
/// formed and no rank sees another's rows. 2 m k² flops in all.
[[nodiscard]] Dense tall_triangle(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                  ConstView rows, std::span<const double> weights);
/// With several `copies`, those take turns in the columns, and B is their stack.
[[nodiscard]] Dense tall_triangle(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                  const TallMatrix& rows, std::span<const double> weights, Index copies = 1);

}  // namespace eofkit::linalg
