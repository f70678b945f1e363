// The significance of MCA's singular values, against surrogates of the right field in which each frequency
// has one random phase for all points (Prichard and Theiler 1994). They keep its spectra and lose the
// coupling.
#pragma once

#include "methods/coupled/reduced_fields.hpp"

namespace eofkit::methods {

/// What `surrogate_p_values` holds on a rank, with the making of its factors.
[[nodiscard]] double surrogate_bytes(const CoupledShape& shape, Index modes);

/// Collective. The observed values are those of the same `fields`. For factors of l and r columns a surrogate
/// takes 2 n l r flops and an eigenproblem of order min(l, r), and no pass; ranks and threads share them out.
[[nodiscard]] std::vector<double> surrogate_p_values(const CoupledProblem& problem,
                                                     const ReducedFields& fields, Index modes,
                                                     const McaOptions& options, parallel::Progress& progress,
                                                     const Journal& journal);

}  // namespace eofkit::methods
