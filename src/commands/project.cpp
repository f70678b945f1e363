#include "analysis/comparison/side_of_data.hpp"
#include "analysis/explain.hpp"
#include "analysis/projected_matrix.hpp"
#include "analysis/saved/saved_rule.hpp"
#include "commands/report.hpp"
#include "eofkit/modes.hpp"
#include "eofkit/options.hpp"
#include "methods/projection/projection.hpp"
#include "results/modes/pc_file.hpp"
#include "results/modes/prepared_terms.hpp"
#include "results/modes/projection_file.hpp"
#include "runtime/command.hpp"

namespace eofkit {
namespace {

using analysis::ProjectSpec;

ProjectSpec parse_project(const ProjectRequest& request) {
  ProjectSpec spec{.run = spec::parse_run("project", project_options(), request),
                   .modes = admit(request.modes),
                   .climatology = request.climatology,
                   .regrid = request.regrid};
  spec.regrid_options = spec::parse(request.regrid_options);
  spec.side = request.side;
  spec.run.refuse_output(
      {".html", ".json", ".txt", ".xlsx", ".zarr", ".h5", ".hdf5"},
      "a projection is written as NetCDF, CSV or Parquet. End the name in .nc, .csv or .parquet.");
  if (!request.base.empty() && request.climatology != Climatology::own)
    throw input_error("<base> goes with <climatology own>. The saved climatology has its own.");
  spec.base = spec::given("base", request.base, cf::parse_dates);
  spec.run.other_inputs = {spec.modes};
  for (const std::string& text : request.conversions)
    spec.conversions.push_back(analysis::parse_conversion(text));
  spec.report = request.report;
  if (!spec.report.empty()) commands::check_page_name(spec.report);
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
    journal.notice("The data has {} at points of the modes. {}", counted(projection.gaps, "missing value"),
                   saved.has_adjoints() || saved.form().is_complex()
                       ? "They are filled from a fit of the patterns to the rest of their sample."
                       : "Each sample is fitted to the values that it has.");
  if (unfit > 0)
    journal.notice(
        "Too few points are present to tell the modes apart in {}, the first {}. Their pcs are missing.",
        counted(unfit, "sample"),
        timeline.describe(timeline.samples[std::ranges::find_if(first, is_unfit) - first.begin()]));
  if (analysis.is_own() || analysis.preparation().anomaly == Anomaly::none) return;
  for (Index j = 0; j < projection.series.cols(); ++j) {
    double mean = 0;
    for (const double value : projection.series.col(j))
      mean += is_unfit(value) ? 0 : value / real(std::ssize(first) - unfit);
    if (std::abs(mean) <= 0.5) continue;
    journal.notice(
        "pc {} has a mean of {:.2f}. If the data is biased against the saved climatology, that shows as an "
        "index; <climatology own> removes it.",
        j / saved.form().series_width() + 1, mean);
    return;
  }
}

/// On rank 0. Says what holes, seasons and members did to series that depend on the order of the samples.
void note_pieces(const methods::SeriesRule& rule, Journal& journal) {
  if (rule.pieces.size() < 2) return;
  const Index short_ones =
      std::ranges::count_if(rule.pieces, [&](Range piece) { return piece.size() <= rule.form.span(); });
  if (short_ones > 0)
    journal.notice("Left out {} between holes, seasons or members, too short for a window of {}.",
                   counted(short_ones, "piece"), counted(rule.form.span() + 1, "sample"));
  if (!rule.form.is_embedded())
    journal.notice(
        "Holes, seasons or members part the data into {} pieces, of which the shortest has {}. Each is "
        "transformed alone.",
        rule.pieces.size(), counted(std::ranges::min(rule.pieces, {}, &Range::size).size(), "sample"));
}

ProjectResult result_of(const methods::Projection& projection, const methods::ModeForm& form) {
  const linalg::ConstView series = projection.series;
  ProjectResult result{series.rows, linalg::row_major(series.every(form.series_width())),
                       projection.total_variance, projection.variances};
  if (form.is_complex()) result.imaginary_pcs = linalg::row_major(series.every(2, 1));
  for (const double variance : result.variances)
    result.variance_fractions.push_back(result.total_variance > 0 ? variance / result.total_variance : 0);
  return result;
}

/// On rank 0. Says where the data's own patterns are missing, or are not what the saved ones are.
void judge_patterns(const ProjectResult& result, const results::SavedModes& saved, Journal& journal) {
  const std::vector<double>& correlations = result.pattern_correlations;
  const auto is_missing = [](double value) { return std::isnan(value); };
  if (correlations.empty() || result.samples == 1) return;
  if (const Index missing = std::ranges::count_if(correlations, is_missing); missing > 0)
    journal.notice(
        "There is no pattern correlation for {}, such as mode {}: its series or its pattern does not vary, "
        "or "
        "has too few values.",
        counted(missing, "mode"), std::ranges::find_if(correlations, is_missing) - correlations.begin() + 1);
  if (saved.schema().attributes.text("rotate") == "promax")
    journal.notice(
        "Promax series are correlated. The saved patterns are regressions on all together, and the data's "
        "own "
        "on each alone, so even the same data has pattern correlations below 1.");
  const std::vector<double> pcs = saved.schema().attributes.numbers("pcs");
  if (saved.form().kind == methods::ModeKind::pop && pcs.size() == 1 && real(saved.modes()) < pcs[0])
    journal.notice(
        "The series of POPs are correlated, and these are only {} of {:g}. So even the same data has pattern "
        "correlations below 1.",
        saved.modes(), pcs[0]);
}

Attributes provenance_of(const runtime::RunContext& context, const ProjectSpec& request,
                         const results::SavedModes& saved, const analysis::Pipeline& pipeline) {
  if (!context.comm().is_root()) return {};
  Attributes provenance = runtime::provenance(request.run.command, pipeline.sources(), context.journal());
  provenance.set("modes", saved.path());
  provenance.set("modes_command", saved.schema().attributes.text("command"));
  if (saved.is_coupled()) provenance.set("modes_side", spec::word_for(saved.side()));
  provenance.set("whose_climatology", spec::word_for(request.climatology));
  return provenance;
}

/// Collective. Commits the output, and returns any draft that a report needs in its place.
commands::DraftModes write_results(runtime::RunContext& context, const ProjectSpec& spec,
                                   const results::ProjectionResults& projection, results::Stats stats) {
  const parallel::Communicator& comm = context.comm();
  parallel::release_free_memory();
  if (results::is_table_output(spec.run.output)) {
    comm.from_root([&] { results::write_projected_series(*context.output(), projection); });
  } else if (!spec.run.output.empty()) {
    results::write_projection(comm, context.output(), projection, context.journal());
  }
  context.finish(std::move(stats));

  commands::DraftModes draft;
  if (!commands::needs_draft_modes(spec.run, spec.report)) return draft;
  comm.from_root([&] { draft = std::make_unique<io::StagedFile>(spec.report); });
  results::write_projection(comm, draft.get(), projection, context.journal());
  return draft;
}

/// Collective. Before the long read, makes sure that the disk takes both sets of patterns.
void check_room_for_maps(const runtime::RunContext& context, const results::SavedModes& saved) {
  if (context.run().output.empty() || results::is_table_output(context.run().output)) return;
  Index points = 0;
  for (const results::SavedVariable& variable : saved.variables())
    points += variable.patterns->selected_points;
  const Index maps = saved.modes() * saved.form().pattern_width() * (saved.form().is_complex() ? 3 : 2);
  context.comm().from_root([&] { context.output()->check_room(bytes_of<double> * maps * points); });
}

/// Collective. All but the report, which `draft` may be for.
ProjectResult project_and_compare(const parallel::Communicator& comm, const ProjectSpec& spec,
                                  commands::DraftModes& draft, Journal& journal) {
  const results::SavedModes saved(comm, spec.modes, results::SavedModes::Takes::modes,
                                  side_of_data(comm, spec, journal));
  const analysis::SavedAnalysis analysis(comm, spec, saved, journal);
  spec::Run run = spec.run;
  std::ranges::copy(analysis.files(), std::back_inserter(run.other_inputs));
  runtime::RunContext context(comm, std::move(run), journal);
  runtime::Machine& machine = context.machine();
  analysis::Pipeline pipeline = open_like_saved(context, saved, analysis);

  const Index samples = pipeline.sampling().sample_count();
  const methods::SeriesRule planned =
      analysis::rule_for(comm, saved, pipeline.sampling().samples(), analysis.is_own());
  // Such a series times its saved pattern is no part of the data, and may have more variance than all of it.
  const bool explains_by_regression = saved.has_adjoints() && !saved.form().is_complex();
  const bool compares =
      !results::is_table_output(spec.run.output) || !spec.report.empty() || explains_by_regression;
  analysis::Workload workload = {.column_sources = pipeline.column_sources(),
                                 .samples = samples,
                                 .svd = {.modes = planned.columns()},
                                 .solves = false,
                                 .writes_patterns = compares,
                                 .terms = saved.terms().size(),
                                 .rewrites_rows = true,
                                 .has_more_per_row = true};
  workload.parts = {
      {"fits", methods::projection_bytes(planned, samples, machine.threads()), 0, phase::finishing},
      {"saved maps", 4.0 * mebibyte, 0,
       phase::preparing | phase::finishing | (compares ? phase::writing : 0)},
      commands::prepare_for_report(context, spec.report, pipeline)};
  append(workload.parts, band_footprints(machine, pipeline));
  append(workload.parts, pipeline.filter_footprints(machine.threads()));
  if (spec.run.explain) return {.plan = explain(machine, workload, {.cap = spec.run.budget.memory}, {})};
  const analysis::MatrixPlan plan = plan_matrix(machine, workload);
  check_room_for_maps(context, saved);
  journal.end_phase("open");

  analysis::ProjectedMatrix matrix = prepare_like_saved(context, saved, analysis, pipeline, workload, plan);
  methods::Projection projection = methods::project(
      comm, machine.pool(),
      {*matrix.rows, matrix.patterns, matrix.whole_overlaps, analysis.preparation().anomaly != Anomaly::none},
      matrix.rule, machine.spare_after_reading());
  const dataset::Timeline timeline = results::timeline_at(pipeline.sampling().samples(), matrix.rule.starts);
  comm.from_root([&] {
    judge(projection, timeline, saved, analysis, journal);
    note_pieces(matrix.rule, journal);
  });
  const results::OwnPatterns own =
      compares ? take_own_patterns(machine, pipeline, projection.series, matrix) : results::OwnPatterns();
  if (explains_by_regression) projection.variances = own.variances;
  results::Stats stats;
  stats.add("held_as", pipeline.fits_float32() ? "float32" : "float64");
  runtime::add_reading(stats, matrix.reading);
  matrix = {};  // So that writing does not add to the peak of memory.
  journal.end_phase("solve");

  ProjectResult result = result_of(projection, saved.form());
  result.pattern_correlations = own.correlations.joint;
  comm.from_root([&] { judge_patterns(result, saved, journal); });
  draft = write_results(
      context, spec,
      {saved, pipeline.fields()[0].source, timeline, projection.series, result.variances,
       result.variance_fractions, result.total_variance, own, provenance_of(context, spec, saved, pipeline)},
      std::move(stats));
  return result;
}

ProjectResult run_project(const parallel::Communicator& comm, const ProjectSpec& spec, Journal& journal) {
  commands::DraftModes draft;
  ProjectResult result = project_and_compare(comm, spec, draft, journal);
  commands::report_afterwards(comm, spec.run, spec.report, draft,
                              "the projection is saved, but not its report", journal);
  return result;
}

}  // namespace

ProjectResult project(MPI_Comm comm, const ProjectRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_project, run_project);
}

}  // namespace eofkit
