#include "cf/time/annual_cycle.hpp"

#include <cmath>
#include <numbers>

namespace eofkit::cf {

double mean_year(Calendar calendar) {
  return real(day_number(calendar, {.year = 2400}) - day_number(calendar, {.year = 2000})) / 400;
}

double years_at(Calendar calendar, Instant instant) {
  const Index start = day_number(calendar, {.year = 2000});
  return 2000 + (instant / seconds_per_day - real(start)) / mean_year(calendar);
}

Waves waves_at(double years) {
  const double angle = 2 * std::numbers::pi * (years - std::floor(years));
  Waves waves = {1};
  for (Index harmonic = 1; harmonic < harmonic_terms; ++harmonic) {
    waves[2 * harmonic - 1] = std::cos(real(harmonic) * angle);
    waves[2 * harmonic] = std::sin(real(harmonic) * angle);
  }
  return waves;
}

Index AnnualCycle::groups() const {
  return kind == Kind::none ? 0 : kind == Kind::monthly ? 12 : std::max<Index>(1, std::ssize(times_of_day));
}

std::optional<Index> AnnualCycle::group_at(Calendar calendar, Instant instant) const {
  if (kind == Kind::monthly) return date_at(calendar, instant).month - 1;
  if (times_of_day.empty()) return 0;
  const double slots = (instant - times_of_day[0]) / seconds_per_day * real(groups());
  const Index nearest = std::llround(slots);
  if (std::abs(slots - real(nearest)) > 0.25) return std::nullopt;
  return nearest - floor_div(nearest, groups()) * groups();
}

void AnnualCycle::add_terms(Calendar calendar, Instant instant, double share,
                            std::span<double> factors) const {
  const Waves waves = waves_at(years_at(calendar, instant));
  const Index first = group_at(calendar, instant).value() * terms_per_group();
  for (Index j = 0; j < terms_per_group(); ++j) factors[first + j] += share * waves[j];
}

}  // namespace eofkit::cf
