// The steps that some means are taken over, and those that they lack.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "cf/time/annual_cycle.hpp"
#include "dataset/time/timeline.hpp"

namespace eofkit::dataset {

/// The first day of the period that holds a date, if one does.
using PeriodStart = std::function<std::optional<cf::Date>(cf::Date)>;

/// A slot is one of the steps or, after all those, a hole between them.
struct Periods {
  cf::AnnualCycle cycle;  ///< The finest that the steps show.
  std::vector<cf::Instant> middles;
  std::vector<Index> of_slot;  ///< −1 outside all periods.
  /// Whether holes take enough of some period to move its mean.
  bool have_holes = false;
};

/// A period that lacks less than this share of its steps counts as whole: one hour of a month, but no day of
/// a year.
inline constexpr double negligible_gaps = 0.002;

/// `steps` are some of a dated timeline's, in its order.
[[nodiscard]] Periods periods_of(const Timeline& timeline, std::span<const Sample> steps,
                                 const PeriodStart& start_of);

/// Evenly spaced, in seconds, or none if the steps are a day or more apart.
[[nodiscard]] std::vector<double> times_of_day(const Timeline& timeline);

/// The seconds from the start of a period to its first step, and from its last step to its end.
struct Margins {
  double before = 0;
  double after = 0;
};

/// Those beyond which a period is cut short, for it lacks a step that most have. All of them may lack the
/// night, the winter or the 31st.
[[nodiscard]] Margins widest_margins(std::span<const Margins> periods, double step);

}  // namespace eofkit::dataset
