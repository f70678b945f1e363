// Intervals for the eigenvalues of A, from circular block resamples of its n samples. With few samples each
// is exact, from the Gram matrix. With more it is of about the leading PCs, and a few exact ones correct for
// the rest. Only n decides which, so that the result does not depend on the machine.
#pragma once

#include "core/footprint.hpp"
#include "core/journal.hpp"
#include "matrix/gram_keeper.hpp"
#include "methods/modes.hpp"
#include "parallel/progress.hpp"

namespace eofkit::methods {

struct BootstrapOptions {
  Index resamples = 0;  ///< 0 for no bootstrap.
  Index block = 0;      ///< 0 follows the longest memory among the modes' series.
  std::uint64_t seed = 0;
};

[[nodiscard]] constexpr bool bootstraps_from_gram(Index samples) { return samples <= 2048; }

/// Throws an input error for a block that so many samples cannot have.
void check_block(const BootstrapOptions& options, Index samples);

/// What a rank holds from the start of the solve, with one thread at work. More use what is left.
[[nodiscard]] Footprint bootstrap_footprint(const BootstrapOptions& options, Index points, Index samples,
                                            Index modes, Index threads);

struct BootstrapProblem {
  matrix::LinearOperator& op;
  matrix::GramKeeper* keeper;  ///< The same, if it `bootstraps_from_gram`.
  const Modes& modes;          ///< Before any rotation, with their spectrum.
  bool centres = true;         ///< Whether the rows were centred, and so each resample is.
  Index spare_bytes = 0;       ///< The same on every rank, and no less than the footprint needs.
};

/// Collective.
[[nodiscard]] Intervals bootstrap(const BootstrapProblem& problem, const BootstrapOptions& options,
                                  parallel::Progress& progress, Journal& journal);

}  // namespace eofkit::methods
