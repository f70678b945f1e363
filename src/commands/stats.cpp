#include "analysis/explain.hpp"
#include "analysis/prepared/sheet_queries.hpp"
#include "commands/steps_spec.hpp"
#include "eofkit/options.hpp"
#include "results/statistics_file.hpp"
#include "runtime/command.hpp"
#include "runtime/run_context.hpp"

namespace eofkit {
namespace {

struct StatsSpec {
  spec::Run run;
  Grouping by = Grouping::none;
  std::optional<spec::Preparation> preparation;
};

StatsSpec parse_stats(const StatsRequest& request) {
  StatsSpec spec{spec::parse_run("stats", stats_options(), request), request.by};
  spec.run.require_output("stats.nc");
  spec.run.refuse_output({".csv", ".parquet", ".html", ".json", ".zarr"},
                         "statistics are written as NetCDF. End the name in .nc.");
  spec.preparation = commands::parse_any_steps(request.preparation, spec.run);
  return spec;
}

QueryResult run_stats(const parallel::Communicator& comm, const StatsSpec& request, Journal& journal) {
  runtime::RunContext context(comm, request.run, journal);
  runtime::Machine& machine = context.machine();
  analysis::PreparedField prepared(context, request.preparation);
  const dataset::Field& field = prepared.written(0);
  const dataset::SampleGroups groups = comm.agree([&] { return dataset::SampleGroups(field, request.by); });
  const std::string description =
      fmt::format("{}: {} of {} at {}\n", field.variable.name, counted(std::ssize(groups.labels), "group"),
                  counted(std::ssize(groups.of_sample), "sample"), counted(field.selected_points, "point"));
  journal.end_phase("open");

  std::optional<results::StatisticsFile> file;
  const auto create_file = [&] {
    if (!file) file.emplace(comm, context.output(), field, request.by, groups, prepared.provenance());
  };
  const auto write = [&](Index group, const Box& block, const methods::RunningMoments& sums) {
    file->write("mean", group, block, sums.means(cf::default_real_fill));
    file->write("std", group, block, sums.deviations(cf::default_real_fill));
    file->write("min", group, block, sums.minima(cf::default_real_fill));
    file->write("max", group, block, sums.maxima(cf::default_real_fill));
    file->write("count", group, block, sums.counts());
  };
  if (prepared.is_of_maps()) {
    load::Survey survey(comm, machine.pool(), prepared.source(0), journal);
    analysis::GroupMoments moments(survey, groups, machine.threads());
    const runtime::MemoryPlan memory = context.plan_memory(moments.footprints());
    if (request.run.explain)
      return {description + analysis::explain_query(machine, prepared.source(0), memory)};
    create_file();
    if (prepared.read(survey, [&] { moments.run(memory, write); }) && !prepared.finish(survey))
      prepared.refuse_empty(0);
  }
  if (!prepared.is_of_maps()) {  // That pass may have found as much.
    if (!request.run.explain) create_file();
    analysis::SheetPass pass(prepared, 0, analysis::use_for_moments());
    if (request.run.explain) return {description + pass.explain()};
    analysis::moments_of_sheets(prepared, pass, groups, write);
  }
  journal.end_phase("read");
  file->close();
  prepared.commit();
  return {description};
}

}  // namespace

QueryResult stats(MPI_Comm comm, const StatsRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_stats, run_stats);
}

}  // namespace eofkit
