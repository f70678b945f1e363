#pragma once

#include <span>

#include "linalg/tall_matrix.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::modes {

/// Collective. Flips each mode, in both `patterns` (this rank's rows) and `series`, so that the entry of
/// √w × pattern with the largest magnitude is positive. Entries that tie to seven digits, as in a symmetric
/// field, are settled by the lowest of their `points`, so that rounding does not decide.
void apply_sign_rule(const parallel::Communicator& comm, std::span<const Index> points,
                     std::span<const double> weights, linalg::TallMatrix& patterns, linalg::View series);

}  // namespace eofkit::modes
