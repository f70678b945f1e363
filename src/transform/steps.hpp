// The steps of an analysis: a field's samples, or their means over days, months or years.
#pragma once

#include "dataset/catalog/field.hpp"
#include "dataset/time/periods.hpp"
#include "spec/preparation.hpp"

namespace eofkit::transform {

struct Steps {
  dataset::Timeline timeline;  ///< A step's file and column are those of its first source.
  std::vector<Range> sources;  ///< For each step, among the field's samples.

  [[nodiscard]] Index size() const { return std::ssize(sources); }
  /// Keeps the steps whose flags are set, at least one, and in `field` their sources.
  void keep(const std::vector<bool>& is_kept, dataset::Field& field);
  /// From 0 or 1 for each source, the same for each step. A period that is mostly empty maps has no value,
  /// nor has one that they pad at an end of the record.
  [[nodiscard]] std::vector<Index> with_values(std::span<const Index> source_has_value) const;
};

/// Of a month's steps, for its mean to count, so that a few missing days do not cost a year.
inline constexpr double least_coverage = 0.85;

/// Periods that the record covers only in part are dropped, and in `field` their sources. Throws an input
/// error if the field has no dates to resample by, steps longer than the periods, or no period whole.
[[nodiscard]] Steps steps_of(dataset::Field& field, Resample resample, Journal& journal);

/// Those of a field that is not resampled.
[[nodiscard]] Steps each_sample(const dataset::Field& field);

/// The first instant of a day.
[[nodiscard]] inline cf::Instant start_of(cf::Calendar calendar, cf::Date date) {
  return real(cf::day_number(calendar, date)) * cf::seconds_per_day;
}

/// Empty for `Resample::none`.
[[nodiscard]] dataset::PeriodStart period_starts(Resample resample);

/// A sample like `model` that stands for the days from `begin` up to `end`, stamped at their midpoint.
[[nodiscard]] dataset::Sample spanning(const dataset::Timeline& timeline, dataset::Sample model,
                                       cf::Date begin, cf::Date end);

/// For each sample of `own`, the position of that of `other` for the same member and time, or −1. Monthly
/// steps match by their month, however they are stamped, and likewise yearly and daily ones. Throws an input
/// error, with the cause alone, if the two have different steps.
[[nodiscard]] std::vector<Index> match_times(const dataset::Timeline& own, const dataset::Timeline& other);

/// Throws an input error that blames `option` unless the timeline has dates, and no doubt about them.
cf::Calendar require_dates(const dataset::Timeline& timeline, std::string_view option);

}  // namespace eofkit::transform
