#pragma once

#include <vector>

#include "cf/time/calendar.hpp"

namespace eofkit::html {

struct TimeTick {
  cf::Instant instant = 0;
  std::string label;
};

/// A few round years, months, days or times of day from `first` to `last`, and at least one. They are no
/// closer than `least_step` seconds, up to a month.
[[nodiscard]] std::vector<TimeTick> time_ticks(cf::Calendar calendar, cf::Instant first, cf::Instant last,
                                               double least_step);

}  // namespace eofkit::html
