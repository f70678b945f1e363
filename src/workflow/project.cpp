#include <filesystem>
#include <numeric>

#include "cf/units.hpp"
#include "dataset/holdings.hpp"
#include "eofkit/modes.hpp"
#include "matrix/stacked_rows.hpp"
#include "output/pc_file.hpp"
#include "output/saved_modes.hpp"
#include "solve/projection.hpp"
#include "storage/writer.hpp"
#include "workflow/band_means.hpp"
#include "workflow/command.hpp"
#include "workflow/explain.hpp"
#include "workflow/option_table.hpp"
#include "workflow/prepared_field.hpp"
#include "workflow/saved_options.hpp"

namespace eofkit {
namespace {

using dataset::Subject;
using output::SavedVariable;

void check_request(const ProjectRequest& request) {
  if (is_one_of(std::filesystem::path(request.output).extension().string(),
                {".html", ".json", ".txt", ".xlsx"}) ||
      storage::has_zarr_suffix(request.output) || storage::has_hdf5_suffix(request.output))
    throw input_error("{}: a projection is written as NetCDF or CSV. End the name in .nc or .csv.",
                      request.output);
  if (!request.base.empty() && request.climatology != Climatology::own)
    throw input_error("--base goes with --climatology own. The saved climatology has its own.");
}

/// Throws an input error unless the rows of a matrix form the saved grid.
void check_row_grid(const dataset::RowPlaces& rows, const dataset::Grid& saved) {
  std::vector<std::vector<double>> own = {rows.levels, rows.latitudes, rows.longitudes};
  std::erase_if(own, [](const std::vector<double>& axis) { return axis.empty(); });
  if (!std::ranges::equal(own, saved.axes, {}, {}, &dataset::Axis::centres))
    throw input_error(
        "its rows do not form the grid of the modes. Give the table that those were made with.");
}

class ProjectJob {
 public:
  ProjectJob(const parallel::Communicator& comm, const ProjectRequest& request, Journal& journal)
      : comm_(comm),
        request_(request),
        journal_(journal),
        saved_(comm, request.modes),
        recorded_(comm.agree([&] { return read_options(); })),
        frame_(comm,
               {request.input,
                request.output,
                request.stats,
                request.budget,
                request.threads,
                request.explain,
                {request.modes, workflow::factor_file(recorded_.preparation), mask_file()}},
               journal),
        machine_(frame_.machine()) {}

  ProjectResult run() {
    workflow::Subjects subjects =
        workflow::open_subjects(frame_, input(), recorded_.preparation, "", true, journal_);
    for (std::size_t i = 0; i < subjects.boxes.size(); ++i) match(subjects.boxes[i], saved_.variables()[i]);
    const Preparation preparation = comm_.agree([&] { return preparation_for(subjects.boxes[0]); });
    workflow::Study study(comm_, std::move(subjects), preparation,
                          is_own() ? std::nullopt : std::optional(saved_.terms().cycle), journal_);

    const Index samples = study.sampling().sample_count();
    const workflow::Workload workload = {
        .feeds = study.feeds(),
        .samples = samples,
        .svd = {.modes = saved_.modes()},
        .terms = saved_.terms().size(),
        .other_bytes = solve::projection_bytes(samples, saved_.modes(), machine_.threads()) + 4.0 * mebibyte,
        .rewrites_rows = true,
        .has_more_per_row = true};
    const Index spare = machine_.spare();
    if (request_.explain)
      return {.plan = comm_.from_root([&] {
        return workflow::explain(machine_, spare, workload, {.cap = request_.budget.memory}, {});
      })};
    const double least_for_bands =
        comm_.from_root([&] { return workflow::least_band_bytes(machine_, study, spare); });
    plan_ = comm_.from_root(
        [&] { return workflow::plan_eof(workload, comm_.size(), machine_.threads(), spare); });
    machine_.require_memory(std::max(plan_.least, least_for_bands), spare);
    journal_.end_phase("open");

    std::vector<output::Band> bands = workflow::band_means(machine_, study, reading_, journal_);
    for (Index i = 0; i < std::ssize(bands) && !is_own(); ++i) refer_to_saved_climatology(study, i, bands[i]);
    return finish(study, study.fits_float32() ? fit<float>(study, bands) : fit<double>(study, bands));
  }

 private:
  [[nodiscard]] bool is_own() const { return request_.climatology == Climatology::own; }

  [[nodiscard]] EofRequest read_options() const {
    return about(request_.modes, [&] {
      EofRequest options = workflow::saved_options(saved_.schema().attributes);
      workflow::check_preparation(options.preparation);
      // Otherwise the mask only chose points, which the saved weights tell.
      if (request_.regrid ||
          (options.preparation.vertical == Vertical::none && options.preparation.remove_mean.empty()))
        options.input.mask.clear();
      return options;
    });
  }

  [[nodiscard]] std::string mask_file() const {
    return comm_.agree([&] {
      return recorded_.input.mask.empty() ? ""
                                          : cf::parse_variable_in_file(recorded_.input.mask, "--mask").path;
    });
  }

  /// The request's, with those saved choices that the saved coordinates do not tell.
  [[nodiscard]] Input input() const {
    Input input = request_.input;
    const std::vector<SavedVariable>& variables = saved_.variables();
    std::vector<std::string> names;
    for (const SavedVariable& variable : variables) names.push_back(variable.name);
    if (input.variables.empty()) {
      const std::array first = {dataset::first_data_file(frame_.paths(), input)};
      if (names.size() > 1 || !dataset::find_holdings(comm_, first, names)[0].paths.empty())
        input.variables = names;
    } else if (std::ranges::is_permutation(input.variables, names)) {
      input.variables = names;
    } else if (input.variables.size() != names.size()) {
      throw parallel::SharedError(input_error(
          "{} holds the modes of {}. Give -v once for each, in that order.", request_.modes, join(names)));
    }
    const auto inherit = [&](std::string Input::*member) {
      if ((input.*member).empty()) input.*member = recorded_.input.*member;
    };
    inherit(&Input::mask);
    if (recorded_.preparation.vertical != Vertical::none) inherit(&Input::level);
    for (const auto member : {&Input::latitude, &Input::longitude, &Input::level}) {
      if (!input.row_coordinates.empty()) inherit(member);
    }
    for (const std::string& slice : recorded_.input.slices) {
      if (comm_.agree([&] { return still_applies(cf::parse_slice(slice).dimension); }))
        input.slices.push_back(slice);
    }
    return input;
  }

  /// Whether a saved slice does: its axis has no coordinates to match by, and the request does not choose
  /// along it.
  [[nodiscard]] bool still_applies(const std::string& dimension) const {
    const auto is_placed = [&](const SavedVariable& variable) {
      const auto axis = variable.patterns->grid.axis_of(dimension);
      return axis && variable.patterns->grid.axes[*axis].role != cf::Role::other;
    };
    const auto is_along_it = [&](const std::string& slice) {
      return cf::parse_slice(slice).dimension == dimension;
    };
    return std::ranges::none_of(saved_.variables(), is_placed) &&
           std::ranges::none_of(request_.input.slices, is_along_it) &&
           dimension != request_.input.sample_dimension;
  }

  /// Bottoms differ a little from model to model.
  void check_layers(const Subject& subject, const SavedVariable& saved) const {
    const std::vector<double> range = saved.attributes().numbers("layer_range");
    if (!subject.layers || range.size() != 2 || !subject.layers->stated_thickness.empty()) return;
    const cf::Interval own = subject.layers->range;
    const double difference =
        (std::abs(own.low - range[0]) + std::abs(own.high - range[1])) / (range[1] - range[0]);
    const std::string text =
        fmt::format("layers run from {:g} to {:g} {}, and those of the modes from {:g} to {:g}.", own.low,
                    own.high, subject.layers->units, range[0], range[1]);
    if (difference > 0.2) throw input_error("its {} Use data, or --level, with the same range.", text);
    if (difference > 0.01) journal_.notice("The data's " + text);
  }

  void match(Subject& subject, const SavedVariable& saved) {
    const std::string who = fmt::format("{} does not fit {}", subject.source.subject(), request_.modes);
    const dataset::Field& field = subject.before_regridding();
    const auto regridding = comm_.from_root([&] {
      return about(who, [&]() -> std::optional<dataset::Regridding> {
        if (subject.units.empty() != saved.units.empty()) {
          journal_.notice(fmt::format(
              "Only one of {} and the modes states its units, '{}'. They are taken to be the same.",
              subject.name(), subject.units + saved.units));
        } else if (!cf::are_same_units(subject.units, saved.units)) {
          throw input_error(
              "it has the units '{}', and the modes have '{}'. Convert it, or correct the attribute.",
              subject.units, saved.units);
        }
        check_layers(subject, saved);
        if (!field.rows.form_a_grid())
          return dataset::match_grids(field, *saved.patterns,
                                      {request_.regrid, !recorded_.input.slices.empty()});
        check_row_grid(field.rows, saved.patterns->grid);
        return std::nullopt;
      });
    });
    if (!regridding) return;
    if (regridding->interpolates)
      journal_.info(fmt::format("Interpolating {} bilinearly onto the grid of the modes.", subject.name()));
    subject.regridding = regridding;
    subject.target = saved.patterns;
  }

  /// Harmonics that were fitted to a part of the year say nothing of the rest.
  void keep_to_months_of_climatology(const dataset::Timeline& steps, Preparation& preparation) const {
    const std::string months = saved_.schema().attributes.text("climatology_months");
    if (is_own() || months.empty() || !steps.calendar || !preparation.months.empty() ||
        !preparation.season.empty())
      return;
    const std::array<bool, 12> is_known = cf::parse_months(months);
    const auto unknown = std::ranges::count_if(steps.samples, [&](const dataset::Sample& step) {
      return !is_known.at(cf::date_at(*steps.calendar, step.middle).month - 1);
    });
    if (unknown == 0) return;
    if (unknown == std::ssize(steps.samples))
      throw input_error(
          "the climatology of {} is for the months {} alone, and the data has none of them. Use "
          "--climatology own.",
          request_.modes, months);
    journal_.notice(fmt::format("Left out {}, since the saved climatology is for the months {} alone.",
                                counted(unknown, "step"), months));
    preparation.months = months;
  }

  [[nodiscard]] Preparation preparation_for(const Subject& subject) const {
    const dataset::Timeline& steps = subject.steps.timeline;
    Preparation preparation = recorded_.preparation;
    preparation.gaps = Gaps::mean;
    keep_to_months_of_climatology(steps, preparation);
    const bool has_cycle = saved_.terms().cycle.terms() > 0 || !preparation.remove_mean.empty();
    if (!preparation.base.empty() && request_.base.empty() &&
        !(has_cycle && steps.calendar && dataset::Sampling::covers(steps, preparation.base))) {
      if (is_own() && has_cycle)
        journal_.notice(
            fmt::format("The data does not cover the saved base period, {}, so its climatology is that of "
                        "all of it. --base chooses another.",
                        preparation.base));
      preparation.base.clear();
    }
    if (!request_.base.empty()) preparation.base = request_.base;
    const Variable* trend = saved_.schema().find("trend" + saved_.variables()[0].suffix);
    const bool trend_has_dates = trend != nullptr && trend->attributes.text("long_name").ends_with("year");
    if (trend != nullptr && !is_own() && trend_has_dates != steps.calendar.has_value())
      throw input_error(
          "only one of {} and {} has dates, so the saved trend does not apply. Use --climatology own.",
          subject.source.subject(), request_.modes);
    return preparation;
  }

  /// A band's anomalies are from its own climatology, since only the mean of the saved one is kept. This adds
  /// the difference between the means of the two, if those are over as many points.
  void refer_to_saved_climatology(const workflow::Study& study, Index variable, output::Band& band) const {
    const cf::AnnualCycle& cycle = study.sampling().cycle();
    if (cycle.terms() == 0) return;
    const std::vector<Index> columns = workflow::band_levels(study.subjects()[variable]).column_of_level;
    const auto saved_values = [&](const std::string& name) {
      return saved_.values(comm_, name + saved_.variables()[variable].suffix,
                           cycle.terms() * std::ssize(columns));
    };
    const std::vector<double> means = saved_values("band_climatology");
    const std::vector<double> points = saved_values("band_points");
    const dataset::Timeline& steps = study.sampling().steps();
    linalg::Dense anomalies = band.anomalies;
    for (Index step = 0; step < anomalies.rows(); ++step) {
      std::vector<double> factors(cycle.terms());
      cycle.add_terms(steps.calendar.value_or(cf::Calendar::standard), steps.samples[step].middle, 1,
                      factors);
      for (Index i = 0; i < std::ssize(means); ++i) {
        const Index term = i / std::ssize(columns);
        const Index column = columns[i % columns.size()];
        if (factors[term] == 0 || std::isnan(anomalies(step, column))) continue;
        if (band.points(term, column) != points[i]) {
          return journal_.notice(
              fmt::format("The band of --remove-mean has {:.0f} valid points of {}, and had {:.0f} for the "
                          "modes. So its mean anomaly is taken "
                          "from the data's own climatology, and any shift of the whole band against the "
                          "saved one stays in the pcs.",
                          band.points(term, column), study.subjects()[variable].name(), points[i]));
        }
        anomalies(step, column) += factors[term] * (band.climatology(term, column) - means[i]);
      }
    }
    band.anomalies = std::move(anomalies);
  }

  template <class Value>
  solve::Projection fit(workflow::Study& study, std::span<const output::Band> bands) {
    std::vector<read::Loaded<Value>> loaded =
        workflow::load_all<Value>(machine_, study.feeds(), plan_, journal_);
    study.drop_empty_steps(comm_, workflow::steps_with_values(loaded), journal_);
    if (is_own() && study.sampling().sample_count() < 2)
      throw parallel::SharedError(
          input_error("{} has only 1 sample, which is its own mean. Use --climatology saved.",
                      study.subjects()[0].source.subject()));
    std::vector<workflow::PreparedField<Value>> fields;
    std::deque<output::SavedMaps> maps;
    Index rows = 0;
    for (Index i = 0; i < study.size(); ++i) {
      reading_ += loaded[i].report;
      comm_.agree([&] { maps.emplace_back(saved_, saved_.variables()[i]); });
      fields.push_back(
          prepared(study, i, std::move(loaded[i]), bands.empty() ? nullptr : &bands[i], maps[i]));
      rows += std::ssize(fields[i].points());
    }
    journal_.end_phase("prepare");

    linalg::TallMatrix patterns = comm_.agree([&] {
      return linalg::TallMatrix(rows, saved_.modes(), plan_.patterns_fit ? "" : machine_.scratch());
    });
    std::vector<const matrix::PanelSource*> sources;
    for (Index i = 0, first_row = 0; i < study.size(); first_row += std::ssize(fields[i++].points())) {
      workflow::PreparedField<Value>& field = fields[i];
      const Index present = comm_.agree(
          [&] { return read_patterns(maps[i], field.points(), field.weights, first_row, patterns); });
      note_absent_points(study.subjects()[i], saved_.variables()[i], comm_.sum(present));
      sources.push_back(&field.source());
    }
    return solve::project(comm_, machine_.pool(), matrix::StackedRows(sources), patterns,
                          recorded_.preparation.anomaly != Anomaly::none, machine_.spare_after_reading());
  }

  /// Its points are numbered on the saved grid.
  template <class Value>
  workflow::PreparedField<Value> prepared(const workflow::Study& study, Index variable,
                                          read::Loaded<Value> loaded, const output::Band* band,
                                          const output::SavedMaps& maps) {
    const Subject& subject = study.subjects()[variable];
    if (!subject.regridding) {
      std::vector<Index>& points = loaded.rows.points;
      dataset::for_each_own_row(comm_, subject.source.input.row_coordinates,
                                subject.source.grid.axes[0].length, std::vector(points),
                                [&](Index i, const dataset::RowRecord& record) {
                                  points[i] = subject.source.rows.cell_of(record);
                                });
    }
    workflow::StepRecipe recipe =
        study.recipe(variable, is_own() ? study.terms().trend_origin : saved_.terms().trend_origin);
    recipe.keeps_gaps = true;
    if (!is_own()) recipe.least_valid = 1;
    recipe.given = is_own() ? prepare::Given::scale : prepare::Given::all;
    if (band != nullptr) comm_.agree([&] { workflow::add_band(*band, subject, recipe); });
    const auto given = [&](std::span<const Index> points, std::span<double> means, linalg::View terms) {
      maps.read("mean", points, as_column(means));
      if (is_own())
        return maps.read("scale", points, terms.columns({study.terms().scale_column(), terms.cols}));
      maps.read_terms(points, terms);
    };
    return {machine_, subject, study.feeds()[variable], std::move(loaded), std::move(recipe), plan_,
            journal_, given};
  }

  static linalg::View as_column(std::span<double> values) {
    return {values.data(), std::ssize(values), 1, std::ssize(values)};
  }

  /// Points that the modes did not use get zeros. Returns how many they did use.
  static Index read_patterns(const output::SavedMaps& maps, std::span<const Index> points,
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

  void note_absent_points(const Subject& subject, const SavedVariable& saved, Index present) const {
    if (present == 0)
      throw parallel::SharedError(
          input_error("{} has no value at any point of {}. Check the data and its mask.",
                      subject.source.subject(), request_.modes));
    const std::vector<double> total = saved.attributes().numbers("points");
    if (total.empty() || !(real(present) < total[0])) return;
    journal_.notice(fmt::format(
        "{} is missing at {:.0f} of the {:.0f} points of the modes ({:.2g}%). They are fitted to the rest.",
        subject.name(), total[0] - real(present), total[0], 100 * (1 - real(present) / total[0])));
  }

  void judge(const solve::Projection& projection, const dataset::Timeline& timeline) const {
    const std::span<const double> first = projection.series.col(0);
    const auto is_unfit = [](double value) { return std::isnan(value); };
    const Index unfit = std::ranges::count_if(first, is_unfit);
    if (unfit == std::ssize(first))
      throw input_error(
          "the data has too few of the points of {} to tell its {} apart. Save fewer modes, or use data that "
          "covers more.",
          request_.modes, counted(saved_.modes(), "mode"));
    if (projection.gaps > 0)
      journal_.notice(fmt::format(
          "The data has {} at points of the modes. Each sample is fitted to the values that it has.",
          counted(projection.gaps, "missing value")));
    if (unfit > 0)
      journal_.notice(fmt::format(
          "Too few points are present to tell the modes apart in {}, the first {}. Their pcs are missing.",
          counted(unfit, "sample"),
          timeline.describe(timeline.samples[std::ranges::find_if(first, is_unfit) - first.begin()])));
    if (is_own() || recorded_.preparation.anomaly == Anomaly::none) return;
    for (Index j = 0; j < saved_.modes(); ++j) {
      double mean = 0;
      for (const double value : projection.series.col(j))
        mean += is_unfit(value) ? 0 : value / real(std::ssize(first) - unfit);
      if (std::abs(mean) <= 0.5) continue;
      journal_.notice(
          fmt::format("pc {} has a mean of {:.2f}. If the data is biased against the saved climatology, that "
                      "shows as an index; "
                      "--climatology own removes it.",
                      j + 1, mean));
      return;
    }
  }

  ProjectResult finish(const workflow::Study& study, const solve::Projection& projection) {
    journal_.end_phase("solve");
    const dataset::Timeline& timeline = study.sampling().samples();
    comm_.from_root([&] { judge(projection, timeline); });
    ProjectResult result{projection.series.rows(), linalg::row_major(projection.series),
                         projection.total_variance, projection.variances};
    for (const double variance : result.variances)
      result.variance_fractions.push_back(result.total_variance > 0 ? variance / result.total_variance : 0);
    comm_.from_root([&] {
      if (request_.output.empty()) return;
      const output::PcSeries series = {study.subjects()[0].source, timeline, result.pcs};
      if (output::has_csv_suffix(request_.output)) return output::write_pcs_as_csv(*frame_.output(), series);
      Attributes provenance = workflow::provenance(
          workflow::command_line("project", project_options(), request_), study.sources(), journal_);
      provenance.set("modes", request_.modes);
      provenance.set("modes_command", saved_.schema().attributes.text("command"));
      provenance.set("whose_climatology", workflow::word_for(request_.climatology));
      output::write_projection(*frame_.output(), series,
                               {result.variances, result.variance_fractions, result.total_variance},
                               provenance);
    });
    output::Stats stats;
    workflow::add_reading(stats, reading_);
    frame_.finish(std::move(stats));
    result.notices = comm_.from_root([&] { return journal_.notices(); });
    return result;
  }

  const parallel::Communicator& comm_;
  const ProjectRequest& request_;
  Journal& journal_;
  output::SavedModes saved_;
  EofRequest recorded_;
  workflow::Frame frame_;
  workflow::Machine& machine_;
  workflow::EofPlan plan_;
  read::ReadReport reading_;
};

}  // namespace

ProjectResult project(MPI_Comm comm, const ProjectRequest& request, const Observer& observer) {
  return workflow::run_command(comm, request, observer, check_request,
                               [](auto&... parts) { return ProjectJob(parts...).run(); });
}

}  // namespace eofkit
