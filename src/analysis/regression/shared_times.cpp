#include "analysis/regression/shared_times.hpp"

#include <cmath>
#include <set>

#include "core/text.hpp"
#include "transform/sampling.hpp"

namespace eofkit::analysis {
namespace {

using dataset::Timeline;
using transform::StepRole;

constexpr double longest_monthly_step = 45 * cf::seconds_per_day;

struct TimedSeries {
  Timeline timeline;
  linalg::Dense values;  ///< A row for each sample.
};

/// Means over the periods and the seasons of a preparation, where the series have finer steps. One that lacks
/// many of its values is missing.
TimedSeries averaged(const StoredSeries& series, const spec::Preparation& preparation, Journal& journal) {
  dataset::Field field = series.field;
  field.timeline.adopt_written_calendar();
  const double period = std::array{0.0, 1.0, 30.0, 360.0}.at(static_cast<std::size_t>(preparation.resample));
  const bool resamples = field.timeline.usual_step < 0.9 * period * cf::seconds_per_day;
  Journal silent;
  const transform::Steps steps =
      transform::steps_of(field, resamples ? preparation.resample : Resample::none, silent);
  spec::Preparation seasons{.anomaly = Anomaly::none};
  if (steps.timeline.usual_step < longest_monthly_step) seasons.season = preparation.season;
  const transform::Sampling sampling = about(
      series.path, [&] { return transform::Sampling(steps, field.timeline, seasons, std::nullopt, silent); });
  if (resamples || seasons.season)
    journal.info("The series are averaged over the same periods as the field.");

  TimedSeries means{sampling.samples(), {sampling.sample_count(), series.values.cols()}};
  for (Index j = 0; j < series.values.cols(); ++j) {
    const std::span<double> sums = means.values.col(j);
    std::vector<double> valid(sums.size());
    std::vector<double> all(sums.size());
    for (Index step = 0; step < steps.size(); ++step) {
      const Index sample = sampling.roles()[step].sample;
      for (Index i = steps.sources[step].begin; i < steps.sources[step].end && sample != StepRole::unused;
           ++i) {
        const double value = series.values(field.timeline.samples[i].step, j);
        sums[sample] += std::isnan(value) ? 0 : value;
        valid[sample] += std::isnan(value) ? 0 : 1;
        ++all[sample];
      }
    }
    for (std::size_t t = 0; t < sums.size(); ++t)
      sums[t] = valid[t] >= transform::least_coverage * all[t] ? sums[t] / valid[t] : NAN;
  }
  return means;
}

/// The middle of a season can fall into another year in another calendar, and its start cannot.
void date_at_starts(Timeline& timeline, cf::Season season) {
  const cf::Calendar calendar = timeline.calendar.value();
  for (dataset::Sample& sample : timeline.samples.edit()) {
    if (const auto start = season.start_of_run(cf::date_at(calendar, sample.middle)))
      sample.middle = transform::start_of(calendar, *start);
  }
}

/// Where only some months are kept, samples may be further apart than steps.
double usual_distance(const Timeline& timeline) {
  std::vector<double> distances;
  for (std::size_t i = 1; i < timeline.samples.size(); ++i) {
    if (timeline.samples[i].member == timeline.samples[i - 1].member)
      distances.push_back(timeline.samples[i].instant - timeline.samples[i - 1].instant);
  }
  return std::max(timeline.usual_step, lower_median(std::move(distances)));
}

/// For each of a field's samples, that of the series, or −1. Series without members serve each member.
std::vector<Index> match_samples(Timeline samples, Timeline series) {
  const double step = samples.usual_step;
  if (samples.calendar && series.calendar && series.samples.size() > 1 && samples.samples.size() > 1 &&
      std::max(step, series.usual_step) > 1.15 * std::min(step, series.usual_step))
    throw input_error(
        "their steps are {} and {} apart. Average the finer ones with <resample> or <season>, which apply to "
        "both.",
        dataset::describe_duration(series.usual_step), dataset::describe_duration(step));
  const bool has_members = !samples.members[0].empty();
  if (!series.members[0].empty() && !has_members)
    throw input_error("only the series have members. Name the field's with <sample-dim>.");
  if (!series.members[0].empty() || !has_members) return transform::match_times(samples, series);

  std::vector<Index> rows;
  const SharedVector<dataset::Sample> all = std::exchange(samples.samples, {});
  samples.members = {{}};
  for (std::size_t i = 0; i < all.size(); ++i) {
    samples.samples.edit().emplace_back(all[i]).member = 0;
    if (i + 1 < all.size() && all[i + 1].member == all[i].member) continue;
    append(rows, transform::match_times(samples, series));
    samples.samples = {};
  }
  return rows;
}

/// A step stays if its sample is shared, or the filter of a shared one reaches it. One that is in no sample
/// may still count for the climatology and the trend, and stays unless it is next to one that is not shared.
std::vector<bool> steps_to_keep(const transform::Sampling& sampling, std::span<const Index> rows) {
  const std::vector<StepRole>& roles = sampling.roles();
  const Index count = std::ssize(roles);
  const Index reach = sampling.filter() ? sampling.filter()->width() : 0;
  std::vector<bool> is_reached(sampling.unfiltered().samples.size());
  const std::vector<Index> places = sampling.unfiltered_places();
  for (Index sample = 0, done = 0; sample < std::ssize(places); ++sample) {
    if (rows[sample] < 0) continue;
    for (done = std::max(done, places[sample] - reach); done <= places[sample] + reach; ++done)
      is_reached[done] = true;
  }
  std::vector<bool> is_kept(count, true);
  for (const bool is_forward : {true, false}) {
    bool is_shared = true;
    for (Index i = 0; i < count; ++i) {
      const Index step = is_forward ? i : count - 1 - i;
      const StepRole& role = roles[step];
      if (role.sample != StepRole::unused) is_shared = rows[role.sample] >= 0;
      if (!is_shared && (role.unfiltered == StepRole::unused || !is_reached[role.unfiltered]))
        is_kept[step] = false;
    }
  }
  return is_kept;
}

void keep_field_steps(TransformedFields& fields, const std::vector<bool>& is_kept) {
  for (std::vector<transform::TransformedField>* group : {&fields.boxes, &fields.bands}) {
    for (transform::TransformedField& field : *group) field.steps.keep(is_kept, field.source);
  }
}

}  // namespace

SharedTimes::SharedTimes(const StoredSeries& series, TransformedFields& fields,
                         const spec::Preparation& preparation, Journal& journal) {
  const transform::TransformedField& field = fields.boxes[0];
  const Preparation recorded = series.record.steps();
  spec::Preparation timing{
      .anomaly = Anomaly::none, .season = preparation.season, .months = preparation.months};
  if (!recorded.filter.empty()) {  // The series had the steps that their filter took off.
    timing.filter = preparation.filter;
    timing.filter_width = preparation.filter_width;
  }
  Journal silent;
  const transform::Sampling sampling = about(field.source.subject(), [&] {
    return transform::Sampling(field.steps, field.source.timeline, timing, std::nullopt, silent);
  });

  TimedSeries timed = averaged(series, preparation, journal);
  values_ = std::move(timed.values);
  const std::string spans = fmt::format("{} has {} from {}, and {} has {} from {}", series.path,
                                        values_.rows(), timed.timeline.describe_span(), field.name(),
                                        sampling.sample_count(), sampling.samples().describe_span());
  Timeline samples = sampling.samples();
  if (preparation.months && timed.timeline.usual_step > 1.15 * samples.usual_step)
    samples.usual_step = usual_distance(samples);
  const bool has_seasons = preparation.season && timed.timeline.calendar;
  const bool has_same_seasons = has_seasons && (preparation.season->text == recorded.season ||
                                                series.field.timeline.usual_step < longest_monthly_step);
  if (has_same_seasons) {
    date_at_starts(samples, *preparation.season);
    date_at_starts(timed.timeline, *preparation.season);
  }
  std::vector<Index> rows = about(series.path + " and " + field.source.subject(),
                                  [&] { return match_samples(samples, timed.timeline); });

  for (Index t = 0; t < std::ssize(rows); ++t) {
    Index valid = 0;
    for (Index j = 0; j < values_.cols() && rows[t] >= 0; ++j)
      valid += std::isnan(values_(rows[t], j)) ? 0 : 1;
    if (valid == 0) rows[t] = -1;
    if (valid > 0) rows_[{samples.samples[t].member, samples.samples[t].instant}] = rows[t];
  }
  const Index shared = std::ssize(rows_);
  if (shared == 0)
    throw input_error("the series and the field have no time{} in common. Of samples, {}. Choose others.",
                      samples.members[0].empty() ? "" : " and member", spans);
  if (shared < std::max(values_.rows(), sampling.sample_count()))
    journal.notice("Using the {} that the series and the field share: {}.", counted(shared, "sample"), spans);
  if (has_seasons && !has_same_seasons) {
    const Index first = std::ranges::find_if(rows, [](Index row) { return row >= 0; }) - rows.begin();
    journal.info(
        "Seasons go by the year of their middle, so the one around {} is paired with the series' {}.",
        samples.describe(samples.samples[first]),
        timed.timeline.describe(timed.timeline.samples[rows[first]]));
  }
  keep_field_steps(fields, steps_to_keep(sampling, rows));
}

linalg::Dense SharedTimes::series_at(const Timeline& samples) const {
  linalg::Dense series(std::ssize(samples.samples), values_.cols());
  for (Index t = 0; t < series.rows(); ++t) {
    const auto row = rows_.find({samples.samples[t].member, samples.samples[t].instant});
    for (Index j = 0; j < series.cols(); ++j)
      series(t, j) = row == rows_.end() ? NAN : values_(row->second, j);
  }
  return series;
}

void drop_empty_steps(TransformedFields& fields, const Timeline& steps, std::span<const Index> step_has_value,
                      Journal& journal) {
  std::set<std::pair<Index, cf::Instant>> empty;
  for (std::size_t i = 0; i < step_has_value.size(); ++i) {
    if (step_has_value[i] == 0) empty.emplace(steps.samples[i].member, steps.samples[i].instant);
  }
  journal.notice(
      "Dropped {} with no valid point{} {}.", counted(std::ssize(empty), "step"),
      empty.size() > 1 ? ", the first" : ":",
      steps.describe(steps.samples[std::ranges::find(step_has_value, 0) - step_has_value.begin()]));
  std::vector<bool> is_kept;
  for (const dataset::Sample& step : fields.boxes[0].steps.timeline.samples)
    is_kept.push_back(!empty.contains({step.member, step.instant}));
  keep_field_steps(fields, is_kept);
}

}  // namespace eofkit::analysis
