// The list of commands, from which the program and the Python package take theirs.
#pragma once

#include "eofkit/options.hpp"

namespace eofkit {

template <class Request, class Result>
struct Command {
  const char* name;
  const char* summary;
  Result (*run)(MPI_Comm, const Request&, const Observer&);
  std::span<const Option<Request>> options;
};

/// Calls `visit` with each `Command`, in the order of the help.
template <class Visit>
void for_each_command(Visit visit) {
  const auto add = [&]<class Request, class Result>(const char* name, const char* summary,
                                                    Result (*run)(MPI_Comm, const Request&, const Observer&),
                                                    std::span<const Option<Request>> options) {
    visit(Command<Request, Result>{name, summary, run, options});
  };
  add("eof", "Compute spatial and temporal EOFs", eof, eof_options());
  add("index", "Compute the NAO, AO, SAM or PDO index", eof, eof_options());
  add("mca", "Find the modes of two fields that covary most", mca, mca_options());
  add("cca", "Find the modes of two fields' PCs that correlate most", cca, cca_options());
  add("pop", "Find oscillations in the PCs, with their periods and decay times", pop, pop_options());
  add("lfca", "Find the patterns that change most slowly", lfca, lfca_options());
  add("project", "Project other data on saved modes", project, project_options());
  add("reconstruct", "Rebuild the field from saved modes", reconstruct, reconstruct_options());
  add("regress", "Map a field's regression on series, with significance", regress, regress_options());
  add("report", "Draw modes, a projection or a regression on one HTML page", report, report_options());
  add("info", "Describe the files, and what eof would make of them", info, info_options());
  add("catalog", "Save what opening many files finds, as one input", catalog, catalog_options());
  add("rechunk", "Copy the values into another chunk layout", rechunk, rechunk_options());
  add("prepare", "Write the field after steps of preparation", prepare, prepare_options());
  add("extract", "Write series at points, or the mean of a region", extract, extract_options());
  add("stats", "Write each point's mean, deviation, extremes and count", stats, stats_options());
  add("synth", "Write a field with planted, known modes", synth, synth_options());
}

}  // namespace eofkit
