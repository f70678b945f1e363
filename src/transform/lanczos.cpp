#include "transform/lanczos.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/text.hpp"

namespace eofkit::transform {
namespace {

using dataset::Sample;
using dataset::Timeline;
using PeriodUnit = cf::FilterPeriod::Unit;

/// Of a step. Months, pentads in leap years and thirds of a month are within this.
constexpr double tolerated_unevenness = 0.25;

/// For each sample, the usual steps since the one before; infinite for the first of a member. Times that are
/// no dates count too, if they rise.
std::vector<double> distances_in_steps(const Timeline& timeline) {
  const std::span<const Sample> samples = timeline.samples;
  std::vector<double> rises;
  for (std::size_t i = 1; i < samples.size() && !timeline.calendar && timeline.has_values; ++i) {
    if (timeline.are_adjacent(samples[i - 1], samples[i]))
      rises.push_back(samples[i].value - samples[i - 1].value);
  }
  const double usual_rise = !rises.empty() && std::ranges::min(rises) > 0 ? lower_median(rises) : 0;
  std::vector<double> distances(samples.size(), HUGE_VAL);
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const Sample& before = samples[i - 1];
    if (samples[i].member != before.member) continue;
    // Files may differ in where they stamp a step, or in their bounds.
    const double by_stamps = (samples[i].instant - before.instant) / timeline.usual_step;
    const double by_middles = (samples[i].middle - before.middle) / timeline.usual_step;
    distances[i] = std::abs(by_middles - 1) < std::abs(by_stamps - 1) ? by_middles : by_stamps;
    if (usual_rise > 0 && distances[i] == 1) distances[i] = (samples[i].value - before.value) / usual_rise;
  }
  return distances;
}

bool is_one_step(double distance) { return std::abs(distance - 1) <= tolerated_unevenness; }

double mean_month(cf::Calendar calendar) { return cf::mean_year(calendar) * cf::seconds_per_day / 12; }

/// Those of a step that is about a whole number of them. Otherwise 0.
double whole_months(double step, cf::Calendar calendar) {
  const double months = step / mean_month(calendar);
  return std::abs(months - std::round(months)) < 0.05 ? std::round(months) : 0;
}

double dated_period_in_steps(cf::FilterPeriod period, double step, cf::Calendar calendar) {
  if (period.unit == PeriodUnit::hours) return period.count * 3600 / step;
  if (period.unit == PeriodUnit::days) return period.count * cf::seconds_per_day / step;
  const double whole = whole_months(step, calendar);
  const double months = whole > 0 ? whole : step / mean_month(calendar);
  return period.count * (period.unit == PeriodUnit::years ? 12 : 1) / months;
}

/// Exactly 0 at the whole numbers.
double sinc(double x) {
  return x == 0 ? 1 : x == std::round(x) ? 0 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

std::vector<double> low_pass_weights(double period, Index width) {
  std::vector<double> weights = lanczos_weights(period, width);
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= sum;
  return weights;
}

}  // namespace

std::vector<Range> even_pieces(const Timeline& timeline, std::string_view option) {
  const std::vector<double> distances = distances_in_steps(timeline);
  std::vector<Range> pieces;
  for (Index i = 0; i < std::ssize(distances); ++i) {
    const bool is_break = distances[i] > 1.5 && (timeline.is_regular || std::isinf(distances[i]));
    if (!is_break && !is_one_step(distances[i])) {
      throw input_error(
          "{} needs evenly spaced steps, and that from {} to {} is {:.2g} times the usual one. {}", option,
          timeline.describe(timeline.samples[i - 1]), timeline.describe(timeline.samples[i]), distances[i],
          timeline.calendar ? phrase("Even them out with <resample>, or choose a part with <time>.")
                            : phrase("Choose an even part with <isel>."));
    }
    if (is_break) pieces.push_back({i, i});
    ++pieces.back().end;
  }
  return pieces;
}

double step_length(const Timeline& timeline) {
  if (!timeline.calendar) return 0;
  std::vector<double> distances = distances_in_steps(timeline);
  std::erase_if(distances, std::not_fn(is_one_step));
  if (distances.empty()) return timeline.usual_step;
  const double mean =
      timeline.usual_step * std::reduce(distances.begin(), distances.end()) / real(std::ssize(distances));
  const auto [least, most] = std::ranges::minmax(distances);
  if (const double months = whole_months(mean, *timeline.calendar); months > 0 && most - least > 1e-3)
    return months * mean_month(*timeline.calendar);
  for (const double unit : {cf::seconds_per_day, 3600.0, 60.0, 1.0}) {
    if (const double whole = unit * std::round(mean / unit); std::abs(whole - mean) < 0.002 * mean)
      return whole;
  }
  return mean;
}

double period_in_steps(cf::FilterPeriod period, const Timeline& timeline, std::string_view option) {
  if (period.unit == PeriodUnit::steps) return period.count;
  if (!timeline.calendar)
    throw input_error(
        "it has no dates, which the units of {} need. Give the periods in steps, or dates with <time-axis>.",
        option);
  const double steps = dated_period_in_steps(period, step_length(timeline), *timeline.calendar);
  return std::abs(steps - std::round(steps)) < 1e-9 * steps ? std::round(steps) : steps;
}

std::vector<double> lanczos_weights(double period, Index width) {
  std::vector<double> weights;
  for (Index j = -width; j <= width; ++j)
    weights.push_back(2 / period * sinc(2 * real(j) / period) * sinc(real(j) / real(width)));
  return weights;
}

Lanczos::Lanczos(const spec::Preparation& preparation, const Timeline& timeline, Journal& journal)
    : words_(preparation.filter.value().words), step_(step_length(timeline)) {
  const std::vector<Range> pieces = even_pieces(timeline, words_);
  if (timeline.samples.size() > 1) choose_periods(preparation, timeline);
  const double period = std::max(shortest_, longest_);
  const double width =
      preparation.filter_width > 0 ? real(preparation.filter_width) : std::max(2.0, std::ceil(period));
  require_window(width, pieces);
  width_ = static_cast<Index>(width);
  if (2 * width < period) {
    journal.notice(
        "<filter-width {}> gives a window that is shorter than the period of {:g} steps, so the filter "
        "hardly "
        "tells that from others.",
        width_, period);
  }
  journal.info("The filter keeps periods {} steps{}, and takes {} off each end.",
               keeps_mean()     ? fmt::format("over {:g}", shortest_)
               : shortest_ == 0 ? fmt::format("under {:g}", longest_)
                                : fmt::format("from {:g} to {:g}", shortest_, longest_),
               step_ > 0 ? " of " + dataset::describe_duration(step_) : "", width_);
}

void Lanczos::choose_periods(const spec::Preparation& preparation, const Timeline& timeline) {
  const cf::PassBand& band = preparation.filter.value();
  const auto steps_in = [&](const std::optional<cf::FilterPeriod>& period) {
    return period ? period_in_steps(*period, timeline, words_) : 0;
  };
  shortest_ = steps_in(band.shortest);
  longest_ = steps_in(band.longest);
  if (band.shortest && band.longest) {
    const auto [bare, other] = std::minmax(band.shortest->unit, band.longest->unit);
    if (bare == PeriodUnit::steps && steps_in(cf::FilterPeriod{1, other}) != 1)
      throw input_error("{} is ambiguous, since only one period has a unit. Give both one, or neither.",
                        words_);
    if (shortest_ >= longest_)
      throw input_error("{} keeps nothing. Give the shorter period first, and then a longer one.", words_);
  }
  if ((band.shortest && shortest_ < 2) || (band.longest && longest_ <= 2)) {
    throw input_error(
        "{} is too fine for {}, which show no period under two steps. {}", words_,
        preparation.season ? "seasonal means"
        : step_ > 0        ? "steps of " + dataset::describe_duration(step_)
                           : "its samples",
        preparation.season
            ? phrase(
                  "To filter the steps and then keep those of a season, use <months> in place of <season>.")
            : "Choose longer periods.");
  }
}

void Lanczos::require_window(double width, std::span<const Range> pieces) const {
  const Index most = std::ranges::max(pieces, {}, &Range::size).size();
  if (real(most) > 2 * width) return;
  throw input_error(
      "it is too short for {}, which takes {:g} steps off each end: it has {}{}. Add more data, or a smaller "
      "<filter-width> to the command that sets the filter.",
      words_, width, counted(most, "step"),
      pieces.size() > 1 ? " at most, in one member without a hole" : "");
}

std::vector<double> Lanczos::weights() const {
  // A cut at two steps passes everything.
  std::vector<double> weights = low_pass_weights(std::max(2.0, shortest_), width_);
  if (!keeps_mean())
    std::ranges::transform(weights, low_pass_weights(longest_, width_), weights.begin(), std::minus());
  return weights;
}

std::vector<bool> Lanczos::whole_windows(const Timeline& timeline, Journal& journal) const {
  const std::vector<Range> pieces = even_pieces(timeline, words_);
  require_window(real(width_), pieces);
  std::vector<bool> is_whole(timeline.samples.size());
  std::vector<Range> too_short;
  Index holes = 0;
  for (const Range piece : pieces) {
    holes +=
        piece.begin > 0 && timeline.samples[piece.begin - 1].member == timeline.samples[piece.begin].member
            ? 1
            : 0;
    if (piece.size() < window()) too_short.push_back(piece);
    for (Index i = piece.begin + width_; i < piece.end - width_; ++i) is_whole[i] = true;
  }
  if (holes > 0)
    journal.notice("The filter does not reach across {}, and takes {} steps off both sides.",
                   counted(holes, "hole"), width_);
  if (!too_short.empty())
    journal.notice("Dropped {} too short for the filter's window of {} steps{} from {} to {}.",
                   counted(std::ssize(too_short), "piece"), window(),
                   too_short.size() > 1 ? ", the first" : ",",
                   timeline.describe(timeline.samples[too_short[0].begin]),
                   timeline.describe(timeline.samples[too_short[0].end - 1]));
  return is_whole;
}

}  // namespace eofkit::transform
