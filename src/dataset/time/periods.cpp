#include "dataset/time/periods.hpp"

#include <algorithm>
#include <cmath>

namespace eofkit::dataset {

std::vector<double> times_of_day(const Timeline& timeline) {
  const Index slots = std::llround(cf::seconds_per_day / timeline.usual_step);
  if (slots <= 1) return {};
  const double spacing = cf::seconds_per_day / real(slots);
  const double first = std::round(timeline.samples[0].middle);
  std::vector<double> times;
  for (Index slot = 0; slot < slots; ++slot)
    times.push_back(first - std::floor(first / spacing) * spacing + real(slot) * spacing);
  return times;
}

Margins widest_margins(std::span<const Margins> periods, double step) {
  const auto widest = [&](double Margins::*side) {
    std::vector<double> margins;
    for (const Margins& period : periods) margins.push_back(period.*side);
    return margins.size() < 2 ? 0 : 1.02 * lower_median(margins) + step / 2;  // With a leap day.
  };
  return {std::max(step - 1, widest(&Margins::before)), std::max(step + 1, widest(&Margins::after))};
}

Periods periods_of(const Timeline& timeline, std::span<const Sample> steps, const PeriodStart& start_of) {
  const cf::Calendar calendar = timeline.calendar.value();
  const double step = timeline.usual_step;
  const auto start_at = [&](cf::Instant instant) { return start_of(cf::date_at(calendar, instant)); };
  Periods periods;
  std::vector<Index> sizes;
  std::optional<std::pair<Index, cf::Date>> current;
  for (const Sample& sample : steps) {
    const auto start = start_at(sample.middle);
    if (start && std::exchange(current, std::pair(sample.member, *start)) != std::pair(sample.member, *start))
      sizes.push_back(0);
    if (start) ++sizes.back();
    periods.middles.push_back(sample.middle);
    periods.of_slot.push_back(start ? std::ssize(sizes) - 1 : -1);
  }

  // A period that lacks a month is dropped, and bursts of steps have no holes to speak of.
  std::vector<Index> holes(sizes.size());
  for (std::size_t i = 0; i < steps.size() && timeline.is_regular && step < 20 * cf::seconds_per_day; ++i) {
    const Index period = periods.of_slot[i];
    for (const int way : {-1, 1}) {
      const bool has_next = i + way < steps.size() && steps[i + way].member == steps[i].member;
      if (period < 0 || (way < 0 && has_next && periods.of_slot[i - 1] == period)) continue;
      const double room = has_next ? std::abs(steps[i + way].middle - steps[i].middle) - step / 2 : HUGE_VAL;
      for (Index k = 1; real(k) * step < room && holes[period] < 3 * sizes[period]; ++k) {
        const cf::Instant hole = steps[i].middle + way * real(k) * step;
        // Ten days after the 21st, no dekad is missing.
        if (start_at(hole + (way > 0 ? 0.4 * step : 0)) != start_at(steps[i].middle)) break;
        periods.middles.push_back(hole);
        periods.of_slot.push_back(period);
        periods.have_holes |= real(++holes[period]) > negligible_gaps * real(sizes[period]);
      }
    }
  }

  periods.cycle = step > 20 * cf::seconds_per_day
                      ? cf::AnnualCycle{cf::AnnualCycle::Kind::monthly}
                      : cf::AnnualCycle{cf::AnnualCycle::Kind::daily, times_of_day(timeline)};
  if (!std::ranges::all_of(periods.middles, [&](cf::Instant middle) {
        return periods.cycle.group_at(calendar, middle).has_value();
      }))
    periods.cycle.times_of_day.clear();
  return periods;
}

}  // namespace eofkit::dataset
