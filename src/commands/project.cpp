#include "analysis/explain.hpp"
#include "analysis/projected_matrix.hpp"
#include "eofkit/modes.hpp"
#include "methods/projection.hpp"
#include "results/modes/pc_file.hpp"
#include "runtime/command.hpp"

namespace eofkit {
namespace {

using analysis::ProjectSpec;

ProjectSpec parse_project(const ProjectRequest& request) {
  ProjectSpec spec{.run = spec::parse_run("project", project_options(), request),
                   .modes = admit(request.modes),
                   .climatology = request.climatology,
                   .regrid = request.regrid};
  spec.run.refuse_output(
      {".html", ".json", ".txt", ".xlsx", ".zarr", ".h5", ".hdf5"},
      "a projection is written as NetCDF, CSV or Parquet. End the name in .nc, .csv or .parquet.");
  if (!request.base.empty() && request.climatology != Climatology::own)
    throw input_error("<base> goes with <climatology own>. The saved climatology has its own.");
  spec.base = spec::given("base", request.base, cf::parse_dates);
  spec.run.other_inputs = {spec.modes};
  return spec;
}

/// Refuses a projection that says nothing, and gives notices on one that could be misread.
void judge(const methods::Projection& projection, const dataset::Timeline& timeline,
           const results::SavedModes& saved, const analysis::SavedAnalysis& analysis, Journal& journal) {
  const std::span<const double> first = projection.series.col(0);
  const auto is_unfit = [](double value) { return std::isnan(value); };
  const Index unfit = std::ranges::count_if(first, is_unfit);
  if (unfit == std::ssize(first))
    throw input_error(
        "the data has too few of the points of {} to tell its {} apart. Save fewer modes, or use data that "
        "covers more.",
        saved.path(), counted(saved.modes(), "mode"));
  if (projection.gaps > 0)
    journal.notice("The data has {} at points of the modes. Each sample is fitted to the values that it has.",
                   counted(projection.gaps, "missing value"));
  if (unfit > 0)
    journal.notice(
        "Too few points are present to tell the modes apart in {}, the first {}. Their pcs are missing.",
        counted(unfit, "sample"),
        timeline.describe(timeline.samples[std::ranges::find_if(first, is_unfit) - first.begin()]));
  if (analysis.is_own() || analysis.preparation().anomaly == Anomaly::none) return;
  for (Index j = 0; j < saved.modes(); ++j) {
    double mean = 0;
    for (const double value : projection.series.col(j))
      mean += is_unfit(value) ? 0 : value / real(std::ssize(first) - unfit);
    if (std::abs(mean) <= 0.5) continue;
    journal.notice(
        "pc {} has a mean of {:.2f}. If the data is biased against the saved climatology, that shows as an "
        "index; <climatology own> removes it.",
        j + 1, mean);
    return;
  }
}

ProjectResult result_of(const methods::Projection& projection) {
  ProjectResult result{projection.series.rows(), linalg::row_major(projection.series),
                       projection.total_variance, projection.variances};
  for (const double variance : result.variances)
    result.variance_fractions.push_back(result.total_variance > 0 ? variance / result.total_variance : 0);
  return result;
}

/// On rank 0.
void write_series(const runtime::RunContext& context, const ProjectSpec& request,
                  const results::SavedModes& saved, const analysis::Pipeline& pipeline,
                  const ProjectResult& result) {
  if (request.run.output.empty()) return;
  const results::PcSeries series = {pipeline.fields()[0].source, pipeline.sampling().samples(), result.pcs};
  Attributes provenance = runtime::provenance(request.run.command, pipeline.sources(), context.journal());
  provenance.set("modes", saved.path());
  provenance.set("modes_command", saved.schema().attributes.text("command"));
  provenance.set("whose_climatology", spec::word_for(request.climatology));
  if (results::is_table_output(request.run.output))
    return results::write_pcs_as_table(*context.output(), series, provenance);
  results::write_projection(*context.output(), series,
                            {result.variances, result.variance_fractions, result.total_variance}, provenance);
}

ProjectResult run_project(const parallel::Communicator& comm, const ProjectSpec& spec, Journal& journal) {
  const results::SavedModes saved(comm, spec.modes);
  const analysis::SavedAnalysis analysis(comm, spec, saved, journal);
  spec::Run run = spec.run;
  std::ranges::copy(analysis.files(), std::back_inserter(run.other_inputs));
  runtime::RunContext context(comm, std::move(run), journal);
  runtime::Machine& machine = context.machine();
  analysis::Pipeline pipeline = open_like_saved(context, saved, analysis);

  const Index samples = pipeline.sampling().sample_count();
  analysis::Workload workload = {.column_sources = pipeline.column_sources(),
                                 .samples = samples,
                                 .svd = {.modes = saved.modes()},
                                 .solves = false,
                                 .terms = saved.terms().size(),
                                 .rewrites_rows = true,
                                 .has_more_per_row = true};
  workload.parts = {
      {"fits", methods::projection_bytes(samples, saved.modes(), machine.threads()), 0, phase::finishing},
      {"saved maps", 4.0 * mebibyte, 0, phase::preparing | phase::finishing}};
  append(workload.parts, band_footprints(machine, pipeline));
  append(workload.parts, pipeline.filter_footprints(machine.threads()));
  if (spec.run.explain) return {.plan = explain(machine, workload, {.cap = spec.run.budget.memory}, {})};
  const analysis::MatrixPlan plan = plan_matrix(machine, workload);
  journal.end_phase("open");

  analysis::ProjectedMatrix matrix = prepare_like_saved(context, saved, analysis, pipeline, workload, plan);
  const methods::Projection projection =
      methods::project(comm, machine.pool(), *matrix.rows, matrix.patterns,
                       analysis.preparation().anomaly != Anomaly::none, machine.spare_after_reading());
  results::Stats stats;
  runtime::add_reading(stats, matrix.reading);
  matrix = {};  // So that writing does not add to the peak of memory.
  journal.end_phase("solve");

  comm.from_root([&] { judge(projection, pipeline.sampling().samples(), saved, analysis, journal); });
  ProjectResult result = result_of(projection);
  comm.from_root([&] { write_series(context, spec, saved, pipeline, result); });
  context.finish(std::move(stats));
  return result;
}

}  // namespace

ProjectResult project(MPI_Comm comm, const ProjectRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_project, run_project);
}

}  // namespace eofkit
