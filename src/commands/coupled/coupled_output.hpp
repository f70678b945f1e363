// What `mca` and `cca` write: their modes, with how they were made, and the figures of the run.
#pragma once

#include "analysis/sides/field_pair.hpp"
#include "commands/coupled/coupled_spec.hpp"
#include "commands/report.hpp"

namespace eofkit::commands {

struct SolvedPair {
  methods::CoupledModes modes;
  std::array<analysis::MatrixReport, 2> matrices;
  Solver solver = Solver::automatic;
  std::array<Index, 2> passes{};
};

/// Collective, both. The first throws unless the disk has room for the least that so many modes will take.
void check_room(const runtime::RunContext& context, const analysis::OpenPair& open, Index modes);
/// Puts the outputs in place.
[[nodiscard]] DraftModes write_coupled(runtime::RunContext& context, const CoupledSpec& spec,
                                       const analysis::OpenPair& open, const SolvedPair& solved);

}  // namespace eofkit::commands
