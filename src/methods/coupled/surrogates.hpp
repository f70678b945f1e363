// The significance of MCA's singular values, against surrogates of the right field in which each frequency
// has one random phase for all points (Prichard and Theiler 1994). They keep its spectra and lose the
// coupling.
#pragma once

#include "methods/coupled/analyses.hpp"

namespace eofkit::methods {

/// How many leading EOFs stand for a field in the test, or 0 if it is used whole. It depends on the shape
/// alone, and never on the coupling, which would favour the observed values.
[[nodiscard]] Index eofs_in_test(Index points, Index samples, Index modes);

/// What `surrogate_p_values` holds on a rank, with the making of its factors.
[[nodiscard]] double surrogate_bytes(const CoupledShape& shape, Index modes);

/// Collective. `left` and `right` are factors F of the centred fields, with F Fᵀ = AᵀA or its leading part,
/// on rank 0. The observed values are those of the same factors. A surrogate takes 2 n l r flops and an
/// eigenproblem of order min(l, r), and no pass; ranks and threads share them out.
[[nodiscard]] std::vector<double> surrogate_p_values(const parallel::Communicator& comm,
                                                     parallel::ThreadPool& pool, linalg::ConstView left,
                                                     linalg::ConstView right, Index modes,
                                                     const McaOptions& options, parallel::Progress& progress,
                                                     const Journal& journal);

}  // namespace eofkit::methods
