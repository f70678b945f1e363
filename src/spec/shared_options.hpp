// The options that several commands have.
#pragma once

#include "eofkit/input.hpp"
#include "eofkit/preparation.hpp"
#include "eofkit/run.hpp"
#include "spec/option_forms.hpp"

namespace eofkit::spec {

[[nodiscard]] Table<eofkit::Input> input_options();
[[nodiscard]] Table<eofkit::Input> mpi_io_options();
[[nodiscard]] Table<eofkit::Preparation> preparation_options();
/// Those of them that follow `map_step_options`.
[[nodiscard]] Table<eofkit::Preparation> series_step_options();
/// `usual` is the help of --regrid-method.
[[nodiscard]] Table<RegridOptions> regrid_options(const char* group, const char* usual);
/// The first of those options that is not at its default, as a `phrase`, or nothing.
[[nodiscard]] std::string first_given(const RegridOptions& options);
[[nodiscard]] Table<SvdOptions> solver_options();
[[nodiscard]] Table<Checkpoints> checkpoint_options();
[[nodiscard]] Table<Budget> memory_option();
[[nodiscard]] Table<Budget> budget_options();

/// The options of a base, for a request that derives from it.
template <class R, class Base>
[[nodiscard]] Table<R> inherited(const Table<Base>& base) {
  Table<R> table;
  for (const Option<Base>& own : base.options)
    table.options.push_back({own.name, own.letter, own.value_name, own.group, own.help, own.repeatable,
                             own.set, own.get, own.scope});
  return table;
}

/// The steps that are done to each map.
template <class R>
[[nodiscard]] Table<R> map_step_options() {
  return Table<R>()
      .under("Preparing")
      .add("multiply", "NUMBER|[FILE:]VAR", &R::multiply,
           "By another field, or a number with any units: '4.1e6 J m-3 K-1'")
      .add("vertical", "", &R::vertical, "Collapse each column by the thickness of its layers")
      .add("to-grid", "FILE|DEGREES", &R::to_grid,
           "Regrid onto a file's grid, or a global one of this spacing")
      .add(&R::regrid, regrid_options("Preparing", "auto is conservative"));
}

/// The job that --explain plans for.
template <class R>
[[nodiscard]] Table<R> scenario_options() {
  return Table<R>()
      .under("Running")
      .add("ranks", "N", &R::explain_ranks, "With --explain, plan for this many ranks")
      .add("node", "CORES,MEMORY", &R::explain_node,
           "With --explain, suggest a job for such nodes: 128,256G");
}

template <class R>
[[nodiscard]] Table<R> stats_option() {
  return Table<R>().under("Output").add("stats", "FILE.json", &R::stats,
                                        "Write times, bytes and peak memory");
}

template <class R>
[[nodiscard]] Table<R> threads_option() {
  return Table<R>().under("Running").add("threads", "N", &R::threads,
                                         "For each rank; by default its fair share of the node's cores");
}

/// Those of every command that reads field data.
template <class R>
[[nodiscard]] Table<R> running_options() {
  Table<R> table = stats_option<R>().add(&R::budget, budget_options());
  if constexpr (requires { &R::svd; }) {
    table.add(&R::svd, threads_option<SvdOptions>());
  } else {
    table.add(threads_option<R>());
  }
  return table.under("Running").add("explain", "", &R::explain, "Print the plan, and write nothing");
}

/// A word, or FILE:VAR, which sets a second member.
template <class R>
[[nodiscard]] Table<R> weights_option(const char* group) {
  Table<R> table = Table<R>().under(group).add("weights", "", &R::weights,
                                               "auto is volume with levels, area on a map, otherwise none");
  const Option<R> by_word = table.options[0];
  table.options[0].set = [by_word](R& request, std::string_view text) {
    const bool names_variable = text.find(':') != std::string_view::npos;
    request.weight_variable = names_variable ? text : "";
    by_word.set(request, names_variable ? word_for(Weights::variable) : text);
  };
  table.options[0].get = [by_word](const R& request) {
    return request.weights == Weights::variable ? std::vector{request.weight_variable} : by_word.get(request);
  };
  return table;
}

}  // namespace eofkit::spec
