#include <filesystem>

#include "analysis/band_means.hpp"
#include "analysis/explain.hpp"
#include "analysis/prepared_field.hpp"
#include "analysis/saved_analysis.hpp"
#include "eofkit/modes.hpp"
#include "io/writer.hpp"
#include "matrix/stacked_rows.hpp"
#include "methods/projection.hpp"
#include "results/modes/pc_file.hpp"
#include "results/modes/saved_modes.hpp"
#include "runtime/command.hpp"
#include "spec/option_table.hpp"

namespace eofkit {
namespace {

using results::SavedVariable;
using transform::TransformedField;

using analysis::ProjectSpec;

ProjectSpec parse_project(const ProjectRequest& request) {
  ProjectSpec spec{.run = spec::parse_run("project", project_options(), request),
                   .modes = request.modes,
                   .climatology = request.climatology,
                   .regrid = request.regrid};
  spec.run.refuse_output({".html", ".json", ".txt", ".xlsx", ".zarr", ".h5", ".hdf5"},
                         "a projection is written as NetCDF or CSV. End the name in .nc or .csv.");
  if (!request.base.empty() && request.climatology != Climatology::own)
    throw input_error("<base> goes with <climatology own>. The saved climatology has its own.");
  spec.base = spec::given("base", request.base, cf::parse_dates);
  spec.run.other_inputs = {request.modes};
  return spec;
}

spec::Run with_inputs(spec::Run run, const std::vector<std::string>& files) {
  run.other_inputs.insert(run.other_inputs.end(), files.begin(), files.end());
  return run;
}

class ProjectJob {
 public:
  ProjectJob(const parallel::Communicator& comm, const ProjectSpec& request, Journal& journal)
      : comm_(comm),
        request_(request),
        journal_(journal),
        saved_(comm, request.modes),
        analysis_(comm, request, saved_, journal),
        context_(comm, with_inputs(request.run, analysis_.files()), journal),
        machine_(context_.machine()) {}

  ProjectResult run() {
    analysis::TransformedFields fields = analysis::open_transformed(
        context_, analysis_.input(context_), analysis_.preparation(), std::nullopt, true, journal_);
    for (std::size_t i = 0; i < fields.boxes.size(); ++i)
      analysis_.match(fields.boxes[i], saved_.variables()[i]);
    const spec::Preparation preparation =
        comm_.agree([&] { return analysis_.preparation_for(fields.boxes[0]); });
    analysis::Pipeline pipeline(comm_, std::move(fields), preparation,
                                analysis_.is_own() ? std::nullopt : std::optional(saved_.terms().cycle),
                                journal_);

    const Index samples = pipeline.sampling().sample_count();
    const analysis::Workload workload = {
        .column_sources = pipeline.column_sources(),
        .samples = samples,
        .svd = {.modes = saved_.modes()},
        .terms = saved_.terms().size(),
        .other_bytes =
            methods::projection_bytes(samples, saved_.modes(), machine_.threads()) + 4.0 * mebibyte,
        .rewrites_rows = true,
        .has_more_per_row = true};
    const Index spare = machine_.spare();
    if (request_.run.explain)
      return {.plan = comm_.from_root([&] {
        return analysis::explain(machine_, spare, workload, {.cap = request_.run.budget.memory}, {});
      })};
    const double least_for_bands =
        comm_.from_root([&] { return analysis::least_band_bytes(machine_, pipeline, spare); });
    plan_ = comm_.from_root([&]() -> analysis::EofPlan {
      return analysis::plan_eof(workload, comm_.size(), machine_.threads(), spare);
    });
    machine_.require_memory(std::max(plan_.least, least_for_bands), spare);
    journal_.end_phase("open");

    std::vector<results::Band> bands = analysis::band_means(machine_, pipeline, reading_, journal_);
    for (Index i = 0; i < std::ssize(bands) && !analysis_.is_own(); ++i)
      analysis_.refer_to_saved_climatology(pipeline, i, bands[i]);
    return finish(pipeline, pipeline.fits_float32() ? fit<float>(pipeline, workload, bands)
                                                    : fit<double>(pipeline, workload, bands));
  }

 private:
  template <class Value>
  methods::Projection fit(analysis::Pipeline& pipeline, const analysis::Workload& workload,
                          std::span<const results::Band> bands) {
    std::vector<load::Loaded<Value>> loaded =
        analysis::load_all<Value>(machine_, pipeline, workload, plan_, journal_);
    pipeline.drop_empty_steps(comm_, analysis::steps_with_values(loaded), journal_);
    if (analysis_.is_own() && pipeline.sampling().sample_count() < 2)
      throw parallel::SharedError(
          input_error("{} has only 1 sample, which is its own mean. Use <climatology saved>.",
                      pipeline.fields()[0].source.subject()));
    std::vector<analysis::PreparedField<Value>> fields;
    std::deque<results::SavedMaps> maps;
    Index rows = 0;
    for (Index i = 0; i < pipeline.size(); ++i) {
      reading_ += loaded[i].report;
      comm_.agree([&] { maps.emplace_back(saved_, saved_.variables()[i]); });
      fields.push_back(
          prepared(pipeline, i, std::move(loaded[i]), bands.empty() ? nullptr : &bands[i], maps[i]));
      rows += std::ssize(fields[i].points());
    }
    journal_.end_phase("prepare");

    linalg::TallMatrix patterns = comm_.agree([&] {
      return linalg::TallMatrix(rows, saved_.modes(), plan_.patterns_fit ? "" : machine_.scratch());
    });
    std::vector<const matrix::PanelSource*> sources;
    for (Index i = 0, first_row = 0; i < pipeline.size(); first_row += std::ssize(fields[i++].points())) {
      analysis::PreparedField<Value>& field = fields[i];
      const Index present = comm_.agree(
          [&] { return read_patterns(maps[i], field.points(), field.weights, first_row, patterns); });
      note_absent_points(pipeline.fields()[i], saved_.variables()[i], comm_.sum(present));
      sources.push_back(&field.source());
    }
    return methods::project(comm_, machine_.pool(), matrix::StackedRows(sources), patterns,
                            analysis_.preparation().anomaly != Anomaly::none, machine_.spare_after_reading());
  }

  /// Its points are numbered on the saved grid.
  template <class Value>
  analysis::PreparedField<Value> prepared(const analysis::Pipeline& pipeline, Index variable,
                                          load::Loaded<Value> loaded, const results::Band* band,
                                          const results::SavedMaps& maps) {
    const TransformedField& transformed = pipeline.fields()[variable];
    if (!transformed.regridding) {
      std::vector<Index>& points = loaded.rows.points;
      dataset::for_each_own_row(comm_, transformed.source.input.row_coordinates,
                                transformed.source.grid.axes[0].length, std::vector(points),
                                [&](Index i, const dataset::RowRecord& record) {
                                  points[i] = transformed.source.rows.cell_of(record);
                                });
    }
    analysis::StepRecipe recipe = pipeline.recipe(
        variable, analysis_.is_own() ? pipeline.terms().trend_origin : saved_.terms().trend_origin);
    recipe.keeps_gaps = true;
    if (!analysis_.is_own()) recipe.least_valid = 1;
    recipe.given = analysis_.is_own() ? transform::Given::scale : transform::Given::all;
    if (band != nullptr) comm_.agree([&] { analysis::add_band(*band, transformed, recipe); });
    const auto given = [&](std::span<const Index> points, std::span<double> means, linalg::View terms) {
      maps.read("mean", points, as_column(means));
      if (analysis_.is_own())
        return maps.read("scale", points, terms.columns({pipeline.terms().scale_column(), terms.cols}));
      maps.read_terms(points, terms);
    };
    return {machine_,
            transformed,
            pipeline.column_sources()[variable],
            std::move(loaded),
            std::move(recipe),
            plan_,
            journal_,
            given};
  }

  static linalg::View as_column(std::span<double> values) {
    return {values.data(), std::ssize(values), 1, std::ssize(values)};
  }

  /// Points that the modes did not use get zeros. Returns how many they did use.
  static Index read_patterns(const results::SavedMaps& maps, std::span<const Index> points,
                             std::vector<double>& weights, Index first_row, linalg::TallMatrix& patterns) {
    weights.resize(points.size());
    maps.read("weight", points, as_column(weights));
    Index used = 0;
    patterns.fill({first_row, first_row + std::ssize(points)}, [&](Range rows, linalg::View block) {
      maps.read("eof", points.subspan(rows.begin - first_row, rows.size()), block);
      for (Index i = 0; i < block.rows; ++i) {
        double& weight = weights[rows.begin - first_row + i];
        for (Index j = 0; j < block.cols; ++j) weight = std::isnan(block(i, j)) ? NAN : weight;
        used += weight >= 0 ? 1 : 0;
        if (weight >= 0) continue;
        weight = 0;
        for (Index j = 0; j < block.cols; ++j) block(i, j) = 0;
      }
    });
    return used;
  }

  void note_absent_points(const TransformedField& transformed, const SavedVariable& saved,
                          Index present) const {
    if (present == 0)
      throw parallel::SharedError(
          input_error("{} has no value at any point of {}. Check the data and its mask.",
                      transformed.source.subject(), request_.modes));
    const std::vector<double> total = saved.attributes().numbers("points");
    if (total.empty() || !(real(present) < total[0])) return;
    journal_.notice(
        "{} is missing at {:.0f} of the {:.0f} points of the modes ({:.2g}%). They are fitted to the rest.",
        transformed.name(), total[0] - real(present), total[0], 100 * (1 - real(present) / total[0]));
  }

  void judge(const methods::Projection& projection, const dataset::Timeline& timeline) const {
    const std::span<const double> first = projection.series.col(0);
    const auto is_unfit = [](double value) { return std::isnan(value); };
    const Index unfit = std::ranges::count_if(first, is_unfit);
    if (unfit == std::ssize(first))
      throw input_error(
          "the data has too few of the points of {} to tell its {} apart. Save fewer modes, or use data that "
          "covers more.",
          request_.modes, counted(saved_.modes(), "mode"));
    if (projection.gaps > 0)
      journal_.notice(
          "The data has {} at points of the modes. Each sample is fitted to the values that it has.",
          counted(projection.gaps, "missing value"));
    if (unfit > 0)
      journal_.notice(
          "Too few points are present to tell the modes apart in {}, the first {}. Their pcs are missing.",
          counted(unfit, "sample"),
          timeline.describe(timeline.samples[std::ranges::find_if(first, is_unfit) - first.begin()]));
    if (analysis_.is_own() || analysis_.preparation().anomaly == Anomaly::none) return;
    for (Index j = 0; j < saved_.modes(); ++j) {
      double mean = 0;
      for (const double value : projection.series.col(j))
        mean += is_unfit(value) ? 0 : value / real(std::ssize(first) - unfit);
      if (std::abs(mean) <= 0.5) continue;
      journal_.notice(
          "pc {} has a mean of {:.2f}. If the data is biased against the saved climatology, that shows as an "
          "index; <climatology own> removes it.",
          j + 1, mean);
      return;
    }
  }

  ProjectResult finish(const analysis::Pipeline& pipeline, const methods::Projection& projection) {
    journal_.end_phase("solve");
    const dataset::Timeline& timeline = pipeline.sampling().samples();
    comm_.from_root([&] { judge(projection, timeline); });
    ProjectResult result{projection.series.rows(), linalg::row_major(projection.series),
                         projection.total_variance, projection.variances};
    for (const double variance : result.variances)
      result.variance_fractions.push_back(result.total_variance > 0 ? variance / result.total_variance : 0);
    comm_.from_root([&] {
      if (request_.run.output.empty()) return;
      const results::PcSeries series = {pipeline.fields()[0].source, timeline, result.pcs};
      if (results::has_csv_suffix(request_.run.output))
        return results::write_pcs_as_csv(*context_.output(), series);
      Attributes provenance = runtime::provenance(request_.run.command, pipeline.sources(), journal_);
      provenance.set("modes", request_.modes);
      provenance.set("modes_command", saved_.schema().attributes.text("command"));
      provenance.set("whose_climatology", spec::word_for(request_.climatology));
      results::write_projection(*context_.output(), series,
                                {result.variances, result.variance_fractions, result.total_variance},
                                provenance);
    });
    results::Stats stats;
    runtime::add_reading(stats, reading_);
    context_.finish(std::move(stats));

    return result;
  }

  const parallel::Communicator& comm_;
  const ProjectSpec& request_;
  Journal& journal_;
  results::SavedModes saved_;
  analysis::SavedAnalysis analysis_;
  runtime::RunContext context_;
  runtime::Machine& machine_;
  analysis::EofPlan plan_;
  load::ReadReport reading_;
};

ProjectResult run_project(const parallel::Communicator& comm, const ProjectSpec& request, Journal& journal) {
  return ProjectJob(comm, request, journal).run();
}

}  // namespace

ProjectResult project(MPI_Comm comm, const ProjectRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_project, run_project);
}

}  // namespace eofkit
