// Rotation to simple structure: varimax (Kaiser 1958) and promax (Hendrickson and White 1964).
#pragma once

#include "core/journal.hpp"
#include "eofkit/eof.hpp"
#include "methods/modes.hpp"
#include "parallel/progress.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::methods {

/// Collective. Rotates the patterns and the series, and sorts them by their variance. The loadings stay where
/// they are: an iteration is one pass over them and one sum of a k × k matrix. Throws a convergence error if
/// the rotation does not settle. `weights` are those of this rank's rows.
void rotate(const parallel::Communicator& comm, parallel::ThreadPool& pool, Rotation method,
            std::span<const double> weights, Modes& modes, parallel::Progress& progress,
            const Journal& journal);

}  // namespace eofkit::methods
