// What `eof` writes: its modes, with how they were made, and the figures of the run.
#pragma once

#include "analysis/prepared_matrix.hpp"
#include "commands/eof_spec.hpp"

namespace eofkit::commands {

struct EofSolution {
  methods::Modes modes;
  analysis::MatrixReport matrix;
  Solver solver = Solver::automatic;
  Index passes = 0;
  Index collectives = 0;
  Attributes recorded;  ///< What the method adds to the provenance.
};

/// The command that repeats the run, or for an index as a table, gives its modes.
[[nodiscard]] std::string eof_command(const EofSpec& spec, const analysis::OpenMatrix& open);

/// Collective, both. The first throws unless the disk has room for the least that the output will hold.
void check_room(const runtime::RunContext& context, const EofSpec& spec, const analysis::Pipeline& pipeline,
                Index points);
/// Puts the outputs in place. Where a report is wanted and they hold no NetCDF modes, it returns a draft of
/// those, on rank 0.
[[nodiscard]] std::unique_ptr<io::StagedFile> write_eof(runtime::RunContext& context, const EofSpec& spec,
                                                        const analysis::OpenMatrix& open,
                                                        const EofSolution& solution);

}  // namespace eofkit::commands
