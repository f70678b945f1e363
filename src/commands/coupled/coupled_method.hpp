// What differs between `mca` and `cca`, for the steps that they share.
#pragma once

#include "analysis/sides/field_pair.hpp"
#include "commands/coupled/coupled_spec.hpp"

namespace eofkit::commands {

/// Which samples go together. Throws an input error unless the method can work with them. Not collective.
[[nodiscard]] methods::SamplePairs pair_samples(const CoupledSpec& spec, const analysis::OpenPair& open);

/// The modes that are sure to be wanted, if the fields have so many.
[[nodiscard]] Index least_modes(const CoupledSpec& spec);

/// Collective. What preparing both fields and solving takes.
[[nodiscard]] analysis::Workload coupled_workload(const runtime::RunContext& context, const CoupledSpec& spec,
                                                  const analysis::OpenPair& open);

/// Collective. `solver` stands in for that of the request.
[[nodiscard]] methods::CoupledSolution solve_coupled(const CoupledSpec& spec,
                                                     const methods::CoupledProblem& problem, Solver solver,
                                                     parallel::Progress& progress, Journal& journal);

}  // namespace eofkit::commands
