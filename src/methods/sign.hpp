#pragma once

#include <span>

#include "linalg/tall_matrix.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::methods {

/// Squares within this fraction of the largest tie with it.
inline constexpr double peak_tie = 2e-7;

/// Collective. The modes in which the entry of √w × pattern with the largest magnitude is negative.
/// `patterns` holds this rank's rows. Entries that tie to seven digits, as in a symmetric field, are settled
/// by the lowest of their `points`, so that rounding does not decide. A mode may have several `lags`, which
/// are neighbouring columns.
[[nodiscard]] std::vector<bool> modes_to_flip(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                              std::span<const Index> points, std::span<const double> weights,
                                              const linalg::TallMatrix& patterns, Index lags = 1);

void flip_columns(const std::vector<bool>& flips, linalg::View matrix);

}  // namespace eofkit::methods
