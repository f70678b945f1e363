#pragma once

#include <span>

#include "linalg/tall_matrix.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::methods {

/// Collective. The modes in which the entry of √w × pattern with the largest magnitude is negative.
/// `patterns` holds this rank's rows. Entries that tie to seven digits, as in a symmetric field, are settled
/// by the lowest of their `points`, so that rounding does not decide.
[[nodiscard]] std::vector<bool> modes_to_flip(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                              std::span<const Index> points, std::span<const double> weights,
                                              const linalg::TallMatrix& patterns);

void flip_columns(const std::vector<bool>& flips, linalg::View matrix);

}  // namespace eofkit::methods
