#include "analysis/explain.hpp"
#include "analysis/streaming/group_moments.hpp"
#include "results/statistics_file.hpp"
#include "runtime/command.hpp"
#include "runtime/run_context.hpp"

namespace eofkit {
namespace {

struct StatsSpec {
  spec::Run run;
  Grouping by = Grouping::none;
};

StatsSpec parse_stats(const StatsRequest& request) {
  StatsSpec spec{spec::parse_run("stats", stats_options(), request), request.by};
  spec.run.require_output("stats.nc");
  spec.run.refuse_output({".csv", ".parquet", ".html", ".json", ".zarr"},
                         "statistics are written as NetCDF. End the name in .nc.");
  return spec;
}

QueryResult run_stats(const parallel::Communicator& comm, const StatsSpec& request, Journal& journal) {
  runtime::RunContext context(comm, request.run, journal);
  runtime::Machine& machine = context.machine();
  dataset::Field field = context.open();
  field.rows.longitudes.clear();  // Blocks of rows are written as they are read, so the rows form no grid.
  const dataset::SampleGroups groups = comm.agree([&] { return dataset::SampleGroups(field, request.by); });
  const load::ColumnSource source(field);
  load::Survey survey(comm, machine.pool(), source, journal);
  journal.end_phase("open");

  analysis::GroupMoments moments(survey, groups, machine.threads());
  const runtime::MemoryPlan memory = context.plan_memory(moments.footprints());
  const std::string description =
      fmt::format("{}: {} of {} at {}\n", field.variable.name, counted(std::ssize(groups.labels), "group"),
                  counted(survey.samples(), "sample"), counted(field.selected_points, "point"));
  if (request.run.explain) return {description + analysis::explain_query(machine, field, memory)};

  results::StatisticsFile file(comm, context.output(), field, request.by, groups,
                               runtime::provenance(request.run.command, field, journal));
  moments.run(memory, [&](Index group, const Box& block, const methods::RunningMoments& sums) {
    file.write("mean", group, block, sums.means(cf::default_real_fill));
    file.write("std", group, block, sums.deviations(cf::default_real_fill));
    file.write("min", group, block, sums.minima(cf::default_real_fill));
    file.write("max", group, block, sums.maxima(cf::default_real_fill));
    file.write("count", group, block, sums.counts());
  });
  if (!survey.check_values())
    throw parallel::SharedError(input_error(
        "{}: every selected value is missing. Check the data and the selection.", field.subject()));
  journal.end_phase("read");
  file.close();

  results::Stats stats;
  runtime::add_counts(stats, survey.counts());
  context.finish(std::move(stats));
  return {description};
}

}  // namespace

QueryResult stats(MPI_Comm comm, const StatsRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_stats, run_stats);
}

}  // namespace eofkit
