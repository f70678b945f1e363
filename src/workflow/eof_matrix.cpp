#include "workflow/eof_matrix.hpp"

#include <numeric>

#include "core/text.hpp"
#include "dataset/point_weights.hpp"
#include "linalg/blas.hpp"
#include "solve/driver.hpp"
#include "workflow/band_means.hpp"

namespace eofkit::workflow {
namespace {

using dataset::Subject;

/// Turns what preparation found, over all ranks, into errors and notices.
void judge(const prepare::Record& record, Index kept_points, const StepRecipe& recipe, const Subject& subject,
           const Study& study, Journal& journal) {
  const Preparation& preparation = study.preparation();
  const dataset::Field& source = subject.source;
  if (preparation.gaps == Gaps::error && record.first_gap_point != prepare::Record::nowhere) {
    const dataset::Sample& step =
        subject.steps.timeline.samples[recipe.step_of_part[std::max<Index>(0, record.first_gap_part)]];
    const bool has_date = record.first_gap_part >= 0;
    throw input_error(
        "{} has a gap at {}{}, and --gaps error allows none. Use --gaps mean or --gaps drop.",
        has_date ? source.files[step.file].path + ": " + source.variable.name : source.subject(),
        subject.field().grid.describe_point(record.first_gap_point),
        has_date ? " on " + subject.steps.timeline.describe(step) : "");
  }
  const std::string enough = preparation.gaps == Gaps::drop || preparation.gaps == Gaps::error
                                 ? "every sample"
                             : preparation.gaps == Gaps::iterate && !preparation.min_valid
                                 ? "at least " + counted(recipe.least_valid, "sample")
                                 : fmt::format("at least {:g}% of the samples",
                                               100 * preparation.min_valid.value_or(usual_min_valid));
  if (kept_points == 0)
    throw input_error("{}: no point is valid in {}. Use --gaps mean with a lower --min-valid.",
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
        "{} is constant in time at every point, so it has no variance and no EOFs. Check the variable (-v) "
        "and the sample axis (--time-dim).",
        source.subject());
  }
  const std::string whose = study.size() > 1 ? " of " + subject.name() : "";
  if (record.dropped_points > 0)
    journal.notice(fmt::format("Dropped {}{} with gaps, keeping those valid in {}.",
                               counted(record.dropped_points, "point"), whose, enough));
  if (record.filled_values > 0) {
    journal.notice(fmt::format("Filled {} at {}{} {} ({:.2g}% of the values).",
                               counted(record.filled_values, "gap"), counted(record.filled_points, "point"),
                               whose,
                               preparation.gaps == Gaps::iterate ? "by iteration"
                               : recipe.terms() > 0              ? "with zero anomaly"
                                                                 : "with each point's mean",
                               100 * real(record.filled_values) / real(kept_points) / real(recipe.samples)));
  }
}

void require_workable(double squared_norm, const Subject& subject, bool is_weighted) {
  if (solve::is_workable(squared_norm)) return;
  throw parallel::SharedError(
      squared_norm == 0 && is_weighted
          ? input_error("{} has no variance where its weights are above zero. Try --weights none.",
                        subject.source.subject())
          : input_error(
                "{}: its sum of squares, {:g}, is too extreme to work with. Convert it to other units.",
                subject.source.subject(), squared_norm));
}

void report_filling(const prepare::GapFilling& filling, Journal& journal) {
  const Index modes = filling.model.modes();
  if (std::isnan(filling.error)) {
    journal.notice(fmt::format("The gaps are filled from {}. There were too few values to hold any out.",
                               counted(modes, "mode")));
  } else if (modes == 0) {
    journal.notice(fmt::format(
        "No modes predict held-out values better than each point's mean, which has an error of {:.3g}, "
        "so the gaps are filled with that.",
        filling.error));
  } else {
    journal.notice(fmt::format(
        "The gaps are filled from {}. On held-out values the root-mean-square error is {:.3g}, or {:.3g}% "
        "of that of each point's mean.",
        counted(modes, "mode"), filling.error, 100 * filling.relative_error));
  }
  if (!filling.has_settled())
    journal.notice(
        fmt::format("The filled values had not settled: the last pass changed the modes by {:.1e}. Try fewer "
                    "--fill-modes, "
                    "or a higher --min-valid.",
                    filling.last_change));
}

template <class Value>
void add_row_moments(parallel::ThreadPool& pool, const matrix::PanelSource& source, modes::Part& part) {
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
EofMatrix<Value>::EofMatrix(Machine& machine, Study& study, std::span<const dataset::WeightRecipe> weights,
                            std::span<const output::Band> bands, Balance balance, const Workload& workload,
                            EofPlan& plan, MatrixReport& report, parallel::Progress& progress,
                            Journal& journal)
    : machine_(machine), comm_(machine.comm()), study_(study), balance_(balance), journal_(journal) {
  std::vector<read::Loaded<Value>> loaded = load_all<Value>(machine, study, workload, plan, journal);
  study.drop_empty_steps(comm_, steps_with_values(loaded), journal);
  if (const dataset::Timeline& timeline = study.sampling().samples(); timeline.samples.size() == 1) {
    throw parallel::SharedError(
        input_error("{}: only {} has valid values, and EOFs need two samples or more. Add more data.",
                    study.subjects()[0].source.subject(), timeline.describe(timeline.samples[0])));
  }
  for (Index variable = 0; variable < study.size(); ++variable) {
    report.reading += loaded[variable].report;
    add_variable(variable, std::move(loaded[variable]), weights[variable],
                 bands.empty() ? nullptr : &bands[variable], plan);
    report.scratch_bytes += fields_.back().scratch_bytes();
  }
  stack();
  report.streamed_bytes = rows_->streamed_bytes();
  if (const Index streamed = comm_.sum(report.streamed_bytes); streamed > 0) {
    journal.info(fmt::format("{} of that does not fit in memory, and is streamed from {}.",
                             byte_size(real(streamed)),
                             comm_.sum(report.scratch_bytes) > 0 ? "scratch" : "the source"));
  }
  const auto has_gaps = [](const PreparedField<Value>& field) { return field.record().filled_values > 0; };
  if (study.preparation().gaps == Gaps::iterate && std::ranges::any_of(fields_, has_gaps))
    report.filling = fill_gaps(progress);
  for (PreparedField<Value>& field : fields_) field.squares = std::vector<double>();
  journal.end_phase("prepare");
}

template <class Value>
void EofMatrix<Value>::add_variable(Index variable, read::Loaded<Value> loaded,
                                    const dataset::WeightRecipe& weights, const output::Band* band,
                                    const EofPlan& plan) {
  const Subject& subject = study_.subjects()[variable];
  const read::Feed& feed = study_.feeds()[variable];
  StepRecipe recipe = comm_.agree([&] {
    StepRecipe own = study_.recipe(variable, study_.terms().trend_origin);
    if (band != nullptr) add_band(*band, subject, own);
    return own;
  });
  PreparedField<Value>& field =
      fields_.emplace_back(machine_, subject, feed, std::move(loaded), std::move(recipe), plan, journal_);
  comm_.from_root(
      [&] { judge(field.record(), field.total_points(), field.recipe(), subject, study_, journal_); });
  field.weights = dataset::weights_at(comm_, subject.field(), weights, field.points(), field.squares);
  require_workable(comm_.sum(linalg::dot(field.weights, field.squares)), subject,
                   weights.kind != Weights::none);
  journal_.info(fmt::format("Using {} of {}{} and {}, held as float{} ({}).", field.total_points(),
                            counted(feed.points(), "point"), study_.size() > 1 ? " of " + subject.name() : "",
                            counted(field.recipe().samples, "sample"), 8 * sizeof(Value),
                            byte_size(real(field.total_points()) * real(feed.columns() * bytes_of<Value>))));
}

template <class Value>
void EofMatrix<Value>::stack() {
  const double degrees_of_freedom = real(study_.sampling().sample_count() - 1);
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
prepare::GapFilling EofMatrix<Value>::fill_gaps(parallel::Progress& progress) {
  const Preparation& preparation = study_.preparation();
  prepare::GapFilling filling = prepare::settle_gaps(
      comm_, machine_.pool(), *rows_,
      joined_labels(study_, [&](Index variable) { return std::span(fields_[variable].points()); }),
      study_.sampling().samples().adjacency(), preparation.fill_modes, progress, journal_);
  report_filling(filling, journal_);
  const output::TermLayout layout = study_.terms();
  comm_.agree([&] {
    for (PreparedField<Value>& field : fields_) {
      std::vector<double> shifts(field.means.size());
      field.rewrite([&](Index first, std::span<Value* const> rows) {
        prepare::fill_gaps(machine_.pool(), filling.model, preparation.anomaly != Anomaly::none, rows,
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
std::vector<modes::Part> EofMatrix<Value>::take_parts(bool with_row_moments) {
  std::vector<modes::Part> parts;
  for (PreparedField<Value>& field : fields_) {
    const Index first_row = parts.empty() ? 0 : parts.back().first_row + std::ssize(parts.back().points);
    modes::Part& part =
        parts.emplace_back(modes::Part{first_row, std::move(field.points()), std::move(field.means),
                                       std::move(field.weights), std::move(field.terms)});
    if (with_row_moments) comm_.agree([&] { add_row_moments<Value>(machine_.pool(), field.source(), part); });
  }
  return parts;
}

std::vector<Index> joined_labels(const Study& study,
                                 const std::function<std::span<const Index>(Index)>& points_of) {
  std::vector<Index> labels;
  Index count = 0;
  for (Index variable = 0; variable < study.size(); ++variable) count += std::ssize(points_of(variable));
  labels.reserve(count);
  for (Index variable = 0, earlier = 0; variable < study.size();
       earlier += volume(study.feeds()[variable++].layout().grid)) {
    for (const Index point : points_of(variable)) labels.push_back(earlier + point);
  }
  return labels;
}

template class EofMatrix<float>;
template class EofMatrix<double>;

}  // namespace eofkit::workflow
