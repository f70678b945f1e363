#include "transform/sampling.hpp"

#include <cmath>
#include <map>

#include "core/text.hpp"

namespace eofkit::transform {
namespace {

using Kind = cf::AnnualCycle::Kind;

constexpr double day = cf::seconds_per_day;

/// From a step before the first to a step after the last. A period within this is not cut short.
cf::Period reach_of(const dataset::Timeline& timeline) {
  const auto [first, last] = std::ranges::minmax(timeline.samples, {}, &dataset::Sample::middle);
  return {first.middle - timeline.usual_step + 1, last.middle + timeline.usual_step + 1};
}

}  // namespace

Sampling::Sampling(const Steps& steps, const dataset::Timeline& source, const spec::Preparation& preparation,
                   const std::optional<cf::AnnualCycle>& given, Journal& journal)
    : steps_(steps.timeline),
      roles_(steps.size()),
      samples_(steps.timeline),
      source_step_(source.usual_step) {
  for (Index step = 0; step < steps.size(); ++step)
    roles_[step] = {.sample = step, .duration = real(steps.sources[step].size()) * source_step_};
  choose_cycle(preparation, given);
  if (preparation.months && !preparation.filter) take_months(*preparation.months);
  if (preparation.season) {
    season_ = *preparation.season;
    take_seasons(source, steps.sources, journal);
  }
  if (!given || preparation.remove_mean || preparation.by_member) choose_base(preparation.base, journal);
  if (cycle_.kind == Kind::constant && !preparation.remove_mean) {
    // A point's own mean is over its samples.
    for (StepRole& role : roles_) role.in_base = role.in_base && role.sample != StepRole::unused;
  }
  if (preparation.filter) {
    filter_.emplace(preparation, samples_, journal);
    months_after_filter_ = preparation.months;
    if (preparation.months) require_dates(steps_, phrase("<months>"));
  }
  apply_filter(journal);
}

cf::Date Sampling::date_of(const dataset::Sample& sample) const {
  return cf::date_at(steps_.calendar.value(), sample.middle);
}

dataset::PeriodStart Sampling::guarded_periods() const {
  const bool by_month = cycle_.kind == Kind::monthly;
  if (!season_ || cycle_.is_harmonic() ||
      ((by_month || season_->length == 1) && steps_.usual_step > 20 * day))
    return {};
  return [by_month, season = *season_](cf::Date date) {
    const auto start = season.start_of_run(date);
    return start && by_month ? cf::month_after(date, 0) : start;
  };
}

void Sampling::choose_cycle(const spec::Preparation& preparation,
                            const std::optional<cf::AnnualCycle>& given) {
  if (preparation.anomaly == Anomaly::mean && (preparation.remove_mean || preparation.base))
    cycle_.kind = Kind::constant;
  const bool is_daily = preparation.anomaly == Anomaly::daily;
  if (!is_daily && preparation.anomaly != Anomaly::monthly) return;
  const std::string option = is_daily ? phrase("<anomaly daily>") : phrase("<anomaly monthly>");
  const cf::Calendar calendar = require_dates(steps_, option);
  if (steps_.usual_step > (is_daily ? 20 : 200) * day) {
    throw input_error("its steps are {} apart, which is too long for {}. Use <anomaly {}>.",
                      dataset::describe_duration(steps_.usual_step), option,
                      steps_.usual_step > 200 * day ? "mean" : "monthly");
  }
  const cf::Period reach = reach_of(steps_);
  const bool is_short = reach.end - reach.begin - steps_.usual_step < (is_daily ? 355 : 370) * day;
  if (!given && is_short && steps_.members.size() == 1) {
    throw input_error(
        "it runs only from {}, which is too short to tell a climatology from the anomalies for {}. Add more "
        "years, or use <anomaly mean>.",
        steps_.describe_span(), option);
  }
  cycle_ = given.value_or(is_daily ? cf::AnnualCycle{Kind::daily, dataset::times_of_day(steps_)}
                                   : cf::AnnualCycle{Kind::monthly});
  for (std::size_t step = 0; step < roles_.size(); ++step) {
    const auto group = cycle_.group_at(calendar, steps_.samples[step].middle);
    if (!group) {
      throw input_error("{} is at none of the climatology's {} times of day. {}",
                        steps_.describe(steps_.samples[step]), cycle_.groups(),
                        given ? phrase("Use <climatology own>.") : phrase("Average it with <resample day>."));
    }
    roles_[step].group = *group;
  }
}

bool Sampling::covers(const dataset::Timeline& steps, const spec::Given<cf::DateRange>& base) {
  const cf::Period period = base.in(require_dates(steps, phrase("<base>")), base.words);
  // The step of monthly data is only about a month, and its stamps may be at either end.
  const double slack = steps.usual_step > 20 * day ? 4 * day : 0;
  const cf::Period reach = reach_of(steps);
  return (std::isinf(period.begin) || period.begin >= reach.begin - slack) &&
         (std::isinf(period.end) || period.end <= reach.end + slack);
}

void Sampling::choose_base(const spec::Dates& base, Journal& journal) {
  cf::Period period;
  if (base) {
    period = base->in(require_dates(steps_, phrase("<base>")), base->words);
    if (std::ranges::none_of(steps_.samples,
                             [&](const dataset::Sample& step) { return period.contains(step.middle); }))
      throw input_error("{} is outside the record, which runs from {}. Choose a period within that.",
                        base->words, steps_.describe_span());
    if (!covers(steps_, *base))
      journal.notice("{} reaches beyond the record, {}. Only the part within it counts.", base->words,
                     steps_.describe_span());
  }
  // A month's mean needs no other month.
  std::vector<bool> is_group_used(std::max<Index>(1, cycle_.groups()));
  for (const StepRole& role : roles_) {
    if (role.sample != StepRole::unused) is_group_used[role.group] = true;
  }
  for (std::size_t step = 0; step < roles_.size(); ++step) {
    roles_[step].in_base = cycle_.kind != Kind::none && is_group_used[roles_[step].group] &&
                           period.contains(steps_.samples[step].middle);
  }
  if (base && (cycle_.kind == Kind::monthly || cycle_.kind == Kind::daily)) check_base(base->words);
}

cf::Months Sampling::months_in_base() const {
  cf::Months months{};
  for (std::size_t step = 0; step < roles_.size(); ++step) {
    if (roles_[step].in_base) months.at(date_of(steps_.samples[step]).month - 1) = true;
  }
  return months;
}

void Sampling::check_base(const std::string& option) const {
  const cf::Months is_in_base = months_in_base();
  for (std::size_t step = 0; step < roles_.size(); ++step) {
    const int month = date_of(steps_.samples[step]).month;
    if (roles_[step].sample != StepRole::unused && !is_in_base.at(month - 1))
      throw input_error("{} holds no step in {}, so that month has no climatology. Choose a longer period.",
                        option, cf::month_name(month));
  }
}

std::vector<bool> Sampling::samples_in(const cf::Months& months) const {
  std::vector<bool> is_in;
  for (const dataset::Sample& sample : samples_.samples)
    is_in.push_back(months.at(date_of(sample).month - 1));
  return is_in;
}

void Sampling::take_months(const spec::Given<cf::Months>& months) {
  require_dates(steps_, phrase("<months>"));
  keep_samples(samples_in(months));
  if (samples_.samples.empty())
    throw input_error("{} selects none of its steps, which run from {}, every {}. Choose other months.",
                      months.words, steps_.describe_span(), dataset::describe_duration(steps_.usual_step));
}

void Sampling::take_seasons(const dataset::Timeline& source, std::span<const Range> sources,
                            Journal& journal) {
  const cf::Calendar calendar = require_dates(steps_, phrase("<season>"));
  const cf::Season season = season_.value();
  if (steps_.usual_step > 45 * day && season.length > 1) {
    throw input_error(
        "its steps are {} apart, and <season> needs each of its months. Choose steps with <months>.",
        dataset::describe_duration(steps_.usual_step));
  }
  samples_.samples = {};
  samples_.has_bounds = true;
  samples_.usual_step = 366 * day;
  std::map<std::pair<Index, cf::Date>, Index> numbers;  // By member and start.
  std::vector<dataset::Margins> margins;                // By season, as is the next.
  std::vector<std::array<bool, 2>> ends_record;
  for (std::size_t i = 0; i < roles_.size(); ++i) {
    const dataset::Sample& step = steps_.samples[i];
    roles_[i].sample = StepRole::unused;
    const auto start = season.start_of_run(date_of(step));
    if (!start) continue;
    const auto [entry, is_new] = numbers.try_emplace({step.member, *start}, sample_count());
    const cf::Date end = cf::month_after(*start, season.length);
    if (is_new) {
      samples_.samples.edit().push_back(spanning(steps_, step, *start, end));
      margins.push_back({source.samples[sources[i].begin].middle - start_of(calendar, *start)});
      ends_record.push_back({i == 0 || steps_.samples[i - 1].member != step.member});
    }
    margins[entry->second].after = start_of(calendar, end) - source.samples[sources[i].end - 1].middle;
    ends_record[entry->second][1] = i + 1 == roles_.size() || steps_.samples[i + 1].member != step.member;
    roles_[i].sample = entry->second;
  }
  std::vector<bool> is_complete = covered_seasons();
  const dataset::Margins widest = dataset::widest_margins(margins, source_step_);
  for (std::size_t i = 0; i < margins.size() && source_step_ < 20 * day; ++i) {
    if ((ends_record[i][0] && margins[i].before > widest.before) ||
        (ends_record[i][1] && margins[i].after > widest.after))
      is_complete[i] = false;
  }
  keep_seasons(is_complete, journal);
}

std::vector<bool> Sampling::covered_seasons() const {
  const cf::Calendar calendar = steps_.calendar.value();
  std::map<std::pair<Index, cf::Date>, double> durations;  // By sample and month.
  for (std::size_t i = 0; i < roles_.size(); ++i) {
    if (roles_[i].sample != StepRole::unused)
      durations[{roles_[i].sample, cf::month_after(date_of(steps_.samples[i]), 0)}] += roles_[i].duration;
  }
  std::vector<int> months(sample_count());
  for (const auto& [key, duration] : durations) {
    const double length = start_of(calendar, cf::month_after(key.second, 1)) - start_of(calendar, key.second);
    months[key.first] +=
        duration / source_step_ >= least_coverage * std::floor(length / source_step_) ? 1 : 0;
  }
  std::vector<bool> is_covered;
  for (const int count : months) is_covered.push_back(count == season_.value().length);
  return is_covered;
}

void Sampling::keep_seasons(const std::vector<bool>& is_complete, Journal& journal) {
  const cf::Season season = season_.value();
  std::vector<std::string> years;
  for (std::size_t i = 0; i < is_complete.size(); ++i) {
    if (is_complete[i]) continue;
    const cf::Date start = season.start_of_run(date_of(samples_.samples[i])).value();
    years.push_back(std::to_string(cf::month_after(start, season.length - 1).year));
  }
  keep_samples(is_complete);
  if (samples_.samples.empty()) {
    throw input_error(
        "it runs from {}, and has no complete season from {} to {}. Add more data, or use <months>.",
        steps_.describe_span(), cf::month_name(season.first_month),
        cf::month_name((season.first_month + season.length - 2) % 12 + 1));
  }
  if (years.empty()) return;
  const std::string count = counted(std::ssize(years), "incomplete season");
  if (years.size() > 8) {
    years.resize(8);
    years.emplace_back("...");
  }
  journal.notice("Dropped {}, ending in {}.", count, join(years));
}

void Sampling::apply_filter(Journal& journal) {
  unfiltered_ = samples_;
  for (StepRole& role : roles_) role.unfiltered = role.sample;
  if (!filter_ || samples_.samples.empty()) return;
  keep_samples(filter_->whole_windows(unfiltered_, journal));
  if (!months_after_filter_) return;
  const std::string span = samples_.describe_span();
  keep_samples(samples_in(*months_after_filter_));
  if (samples_.samples.empty())
    throw input_error("{} selects none of the steps that the filter leaves, from {}. Choose other months.",
                      months_after_filter_->words, span);
}

void Sampling::undo_filter() {
  samples_ = unfiltered_;
  for (StepRole& role : roles_) role.sample = role.unfiltered;
}

std::vector<Index> Sampling::unfiltered_places() const {
  std::vector<Index> places(sample_count());
  for (const StepRole& role : roles_) {
    if (role.sample != StepRole::unused) places[role.sample] = role.unfiltered;
  }
  return places;
}

void Sampling::keep_samples(const std::vector<bool>& is_kept) {
  std::vector<Index> numbers;
  Index kept = 0;
  for (const bool stays : is_kept) numbers.push_back(stays ? kept++ : StepRole::unused);
  for (StepRole& role : roles_) {
    if (role.sample != StepRole::unused) role.sample = numbers[role.sample];
  }
  samples_.samples.keep(is_kept);
}

std::vector<bool> Sampling::keep_needed_steps() {
  std::vector<bool> is_needed;
  for (const StepRole& role : roles_) is_needed.push_back(role.is_needed());
  keep_flagged(roles_, is_needed);
  steps_.samples.keep(is_needed);
  return is_needed;
}

void Sampling::drop_samples(const std::vector<bool>& is_kept) {
  keep_samples(is_kept);
  if (filter_) return;
  Journal silent;
  apply_filter(silent);
}

void Sampling::drop_empty_steps(std::span<const Index> step_has_value, Journal& journal) {
  undo_filter();
  std::vector<bool> has_step(sample_count());
  for (std::size_t step = 0; step < roles_.size(); ++step) {
    StepRole& role = roles_[step];
    if (step_has_value[step] == 0) role = {.group = role.group};
    if (role.sample != StepRole::unused) has_step[role.sample] = true;
  }
  if (has_seasons()) {
    keep_seasons(covered_seasons(), journal);
  } else {
    keep_samples(has_step);
  }
  apply_filter(journal);
}

Sampling Sampling::step_by_step() const {
  Sampling result = *this;
  result.season_.reset();
  result.filter_.reset();
  result.samples_ = steps_;
  std::vector<bool> is_used;
  for (Index step = 0; step < std::ssize(roles_); ++step) {
    is_used.push_back(roles_[step].unfiltered != StepRole::unused);
    result.roles_[step].sample = step;
  }
  result.keep_samples(is_used);
  Journal silent;
  result.apply_filter(silent);
  return result;
}

}  // namespace eofkit::transform
