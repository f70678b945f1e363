#include "analysis/eof_matrix.hpp"

#include <numeric>

#include "analysis/band_means.hpp"
#include "core/text.hpp"
#include "dataset/weights/point_weights.hpp"
#include "linalg/blas.hpp"
#include "solve/driver.hpp"

namespace eofkit::analysis {
namespace {

using transform::TransformedField;

/// Turns what preparation found, over all ranks, into errors and notices.
void judge(const transform::Record& record, Index kept_points, const StepRecipe& recipe,
           const TransformedField& transformed, const Pipeline& pipeline, Journal& journal) {
  const spec::Preparation& preparation = pipeline.preparation();
  const dataset::Field& source = transformed.source;
  if (preparation.gaps == Gaps::error && record.first_gap_point != transform::Record::nowhere) {
    const dataset::Sample& step =
        transformed.steps.timeline.samples[recipe.step_of_part[std::max<Index>(0, record.first_gap_part)]];
    const bool has_date = record.first_gap_part >= 0;
    throw input_error(
        "{} has a gap at {}{}, and <gaps error> allows none. Use <gaps mean> or <gaps drop>.",
        has_date ? source.files[step.file].path + ": " + source.variable.name : source.subject(),
        transformed.field().grid.describe_point(record.first_gap_point),
        has_date ? " on " + transformed.steps.timeline.describe(step) : "");
  }
  const std::string enough = preparation.gaps == Gaps::drop || preparation.gaps == Gaps::error
                                 ? "every sample"
                             : preparation.gaps == Gaps::iterate && !preparation.min_valid
                                 ? "at least " + counted(recipe.least_valid, "sample")
                                 : fmt::format("at least {:g}% of the samples",
                                               100 * preparation.min_valid.value_or(usual_min_valid));
  if (kept_points == 0)
    throw input_error("{}: no point is valid in {}. Use <gaps mean> with a lower <min-valid>.",
                      source.subject(), enough);
  if (record.varying_points == 0 &&
      (recipe.terms() > (recipe.standardizes ? 1 : 0) || recipe.band.values.cols() > 0)) {
    throw input_error(
        "{} has no variance left once its climatology, band mean or trend is removed. Add more data, or "
        "remove less.",
        source.subject());
  }
  if (record.varying_points == 0) {
    throw input_error(
        "{} is constant in time at every point, so it has no variance and no EOFs. Check the variable "
        "(<var>) and the sample axis (<time-dim>).",
        source.subject());
  }
  const std::string whose = pipeline.size() > 1 ? " of " + transformed.name() : "";
  if (record.dropped_points > 0)
    journal.notice("Dropped {}{} with gaps, keeping those valid in {}.",
                   counted(record.dropped_points, "point"), whose, enough);
  if (record.filled_values > 0) {
    journal.notice("Filled {} at {}{} {} ({:.2g}% of the values).", counted(record.filled_values, "gap"),
                   counted(record.filled_points, "point"), whose,
                   preparation.gaps == Gaps::iterate ? "by iteration"
                   : recipe.terms() > 0              ? "with zero anomaly"
                                                     : "with each point's mean",
                   100 * real(record.filled_values) / real(kept_points) / real(recipe.samples));
  }
}

void require_workable(double squared_norm, const TransformedField& transformed, bool is_weighted) {
  if (solve::is_workable(squared_norm)) return;
  throw parallel::SharedError(
      squared_norm == 0 && is_weighted
          ? input_error("{} has no variance where its weights are above zero. Try <weights none>.",
                        transformed.source.subject())
          : input_error(
                "{}: its sum of squares, {:g}, is too extreme to work with. Convert it to other units.",
                transformed.source.subject(), squared_norm));
}

void report_filling(const methods::GapFilling& filling, Journal& journal) {
  const Index modes = filling.model.modes();
  if (std::isnan(filling.error)) {
    journal.notice("The gaps are filled from {}. There were too few values to hold any out.",
                   counted(modes, "mode"));
  } else if (modes == 0) {
    journal.notice(
        "No modes predict held-out values better than each point's mean, which has an error of {:.3g}, "
        "so the gaps are filled with that.",
        filling.error);
  } else {
    journal.notice(
        "The gaps are filled from {}. On held-out values the root-mean-square error is {:.3g}, or {:.3g}% "
        "of that of each point's mean.",
        counted(modes, "mode"), filling.error, 100 * filling.relative_error);
  }
  if (!filling.has_settled())
    journal.notice(
        "The filled values had not settled: the last pass changed the modes by {:.1e}. Try fewer "
        "<fill-modes>, or a higher <min-valid>.",
        filling.last_change);
}

template <class Value>
void add_row_moments(parallel::ThreadPool& pool, const matrix::PanelSource& source, methods::Part& part) {
  part.row_means.resize(source.weights().size());
  part.row_norms.resize(source.weights().size());
  source.sweep([&](const linalg::Panel& panel, Index first_row) {
    pool.share(panel.size(), [&](Range share, int /*worker*/) {
      for (Index i = share.begin; i < share.end; ++i) {
        const std::span<const Value> row(std::get<std::span<const Value* const>>(panel.rows)[i],
                                         panel.columns);
        const double origin = row[0];
        const double shift = std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(),
                                                   [&](double x) { return x - origin; }) /
                             real(panel.columns);
        part.row_means[first_row + i] = origin + shift;
        part.row_norms[first_row + i] =
            std::sqrt(std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(), [&](double x) {
              return (x - origin - shift) * (x - origin - shift);
            }));
      }
    });
  });
}

}  // namespace

template <class Value>
EofMatrix<Value>::EofMatrix(runtime::Machine& machine, Pipeline& pipeline,
                            std::span<const dataset::WeightRecipe> weights,
                            std::span<const results::Band> bands, Balance balance, const Workload& workload,
                            EofPlan& plan, MatrixReport& report, parallel::Progress& progress,
                            Journal& journal)
    : machine_(machine), comm_(machine.comm()), pipeline_(pipeline), balance_(balance), journal_(journal) {
  std::vector<load::Loaded<Value>> loaded = load_all<Value>(machine, pipeline, workload, plan, journal);
  pipeline.drop_empty_steps(comm_, steps_with_values(loaded), journal);
  if (const dataset::Timeline& timeline = pipeline.sampling().samples(); timeline.samples.size() == 1) {
    throw parallel::SharedError(
        input_error("{}: only {} has valid values, and EOFs need two samples or more. Add more data.",
                    pipeline.fields()[0].source.subject(), timeline.describe(timeline.samples[0])));
  }
  for (Index variable = 0; variable < pipeline.size(); ++variable) {
    report.reading += loaded[variable].report;
    add_variable(variable, std::move(loaded[variable]), weights[variable],
                 bands.empty() ? nullptr : &bands[variable], plan);
    report.scratch_bytes += fields_.back().scratch_bytes();
  }
  stack();
  report.streamed_bytes = rows_->streamed_bytes();
  if (const Index streamed = comm_.sum(report.streamed_bytes); streamed > 0) {
    journal.info("{} of that does not fit in memory, and is streamed from {}.", byte_size(real(streamed)),
                 comm_.sum(report.scratch_bytes) > 0 ? "scratch" : "the source");
  }
  const auto has_gaps = [](const PreparedField<Value>& field) { return field.record().filled_values > 0; };
  if (pipeline.preparation().gaps == Gaps::iterate && std::ranges::any_of(fields_, has_gaps))
    report.filling = fill_gaps(progress);
  for (PreparedField<Value>& field : fields_) field.squares = std::vector<double>();
  journal.end_phase("prepare");
}

template <class Value>
void EofMatrix<Value>::add_variable(Index variable, load::Loaded<Value> loaded,
                                    const dataset::WeightRecipe& weights, const results::Band* band,
                                    const EofPlan& plan) {
  const TransformedField& transformed = pipeline_.fields()[variable];
  const load::ColumnSource& column_source = pipeline_.column_sources()[variable];
  StepRecipe recipe = comm_.agree([&] {
    StepRecipe own = pipeline_.recipe(variable, pipeline_.terms().trend_origin);
    if (band != nullptr) add_band(*band, transformed, own);
    return own;
  });
  PreparedField<Value>& field = fields_.emplace_back(machine_, transformed, column_source, std::move(loaded),
                                                     std::move(recipe), plan, journal_);
  comm_.from_root(
      [&] { judge(field.record(), field.total_points(), field.recipe(), transformed, pipeline_, journal_); });
  field.weights = dataset::weights_at(comm_, transformed.field(), weights, field.points(), field.squares);
  require_workable(comm_.sum(linalg::dot(field.weights, field.squares)), transformed,
                   weights.kind != Weights::none);
  journal_.info("Using {} of {}{} and {}, held as float{} ({}).", field.total_points(),
                counted(column_source.points(), "point"),
                pipeline_.size() > 1 ? " of " + transformed.name() : "",
                counted(field.recipe().samples, "sample"), 8 * sizeof(Value),
                byte_size(real(field.total_points()) * real(column_source.columns() * bytes_of<Value>)));
}

template <class Value>
void EofMatrix<Value>::stack() {
  const double degrees_of_freedom = real(pipeline_.sampling().sample_count() - 1);
  std::vector<const matrix::PanelSource*> sources;
  squared_norm_ = 0;
  for (PreparedField<Value>& field : fields_) {
    const double own = comm_.sum(linalg::dot(field.weights, field.squares));
    const bool balances = fields_.size() > 1 && balance_ == Balance::variance;
    if (balances) linalg::scale(field.weights, degrees_of_freedom / own);
    squared_norm_ += balances ? degrees_of_freedom : own;
    sources.push_back(&field.source());
  }
  rows_.reset();
  rows_ = std::make_unique<matrix::StackedRows>(std::move(sources));
}

template <class Value>
methods::GapFilling EofMatrix<Value>::fill_gaps(parallel::Progress& progress) {
  const spec::Preparation& preparation = pipeline_.preparation();
  methods::GapFilling filling = methods::settle_gaps(
      comm_, machine_.pool(), *rows_,
      joined_labels(pipeline_, [&](Index variable) { return std::span(fields_[variable].points()); }),
      pipeline_.sampling().samples().adjacency(), preparation.fill_modes, progress, journal_);
  report_filling(filling, journal_);
  const results::TermLayout layout = pipeline_.terms();
  comm_.agree([&] {
    for (PreparedField<Value>& field : fields_) {
      std::vector<double> shifts(field.means.size());
      field.rewrite([&](Index first, std::span<Value* const> rows) {
        methods::fill_gaps(machine_.pool(), filling.model, preparation.anomaly != Anomaly::none, rows,
                           std::span(shifts).subspan(first), std::span(field.squares).subspan(first));
      });
      field.terms.read([&](Range rows, linalg::ConstView terms) {
        for (Index i = 0; i < rows.size(); ++i)
          field.means[rows.begin + i] +=
              shifts[rows.begin + i] * (layout.has_scale ? terms(i, layout.scale_column()) : 1);
      });
    }
  });
  stack();
  return filling;
}

template <class Value>
std::vector<methods::Part> EofMatrix<Value>::take_parts(bool with_row_moments) {
  std::vector<methods::Part> parts;
  for (PreparedField<Value>& field : fields_) {
    const Index first_row = parts.empty() ? 0 : parts.back().first_row + std::ssize(parts.back().points);
    methods::Part& part =
        parts.emplace_back(methods::Part{first_row, std::move(field.points()), std::move(field.means),
                                         std::move(field.weights), std::move(field.terms)});
    if (with_row_moments) comm_.agree([&] { add_row_moments<Value>(machine_.pool(), field.source(), part); });
  }
  return parts;
}

std::vector<Index> joined_labels(const Pipeline& pipeline,
                                 const std::function<std::span<const Index>(Index)>& points_of) {
  std::vector<Index> labels;
  Index count = 0;
  for (Index variable = 0; variable < pipeline.size(); ++variable) count += std::ssize(points_of(variable));
  labels.reserve(count);
  for (Index variable = 0, earlier = 0; variable < pipeline.size();
       earlier += volume(pipeline.column_sources()[variable++].layout().grid)) {
    for (const Index point : points_of(variable)) labels.push_back(earlier + point);
  }
  return labels;
}

template class EofMatrix<float>;
template class EofMatrix<double>;

}  // namespace eofkit::analysis
