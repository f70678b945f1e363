// From the numbers that were read to the rows of X, one point at a time and with no communication.
#pragma once

#include <limits>
#include <vector>

#include "cf/encoding.hpp"
#include "parallel/thread_pool.hpp"
#include "transform/cycle.hpp"
#include "transform/cycle_guard.hpp"
#include "transform/member_shifts.hpp"
#include "transform/series_filter.hpp"

namespace eofkit::transform {

/// Consecutive columns that are packed alike.
struct ColumnRun {
  Range columns;
  cf::Packing packing;
};

/// The mean anomaly of a band of latitudes.
struct BandMeans {
  linalg::Dense values;    ///< A row for each part, and a column for each level. Empty for none.
  Index level_stride = 1;  ///< Points from one level to the next.
  std::vector<Index> column_of_level = {0};

  [[nodiscard]] Index column_at(Index point) const {
    return column_of_level[point / level_stride % std::ssize(column_of_level)];
  }
};

/// Which of a point's terms are known beforehand, and so are read in place of being worked out.
enum class Given : std::uint8_t { nothing, scale, all };

/// A part is a step, or a pool of steps. Parts are averaged into the unfiltered samples, which are the final
/// ones unless there is a filter.
struct Recipe {
  static constexpr Index no_sample = -1;

  std::vector<ColumnRun> columns;     ///< Part after part.
  Index width = 1;                    ///< Columns for each part.
  std::vector<Index> sample_of_part;  ///< The unfiltered one.
  Index samples = 0;                  ///< The final ones.
  Index sampled_steps = 0;            ///< Those that go into the samples.
  Index least_valid = 1;              ///< A point with fewer of those valid is dropped.

  /// If parts are the means of several columns, where those of each end. Otherwise empty.
  std::vector<Index> source_ends;
  std::vector<CycleGuard> source_guards;
  std::vector<CycleGuard> season_guards;  ///< For parts that are steps.
  bool guards_months = false;  ///< That guard is for the months of a climatology, and not for whole seasons.

  Cycle cycle;
  std::shared_ptr<const MemberShifts> members;  ///< Null unless each has its own terms.
  BandMeans band;
  std::vector<double> trend_years;  ///< Of each unfiltered sample, from its origin. Empty for no trend.
  std::shared_ptr<const SeriesFilter> filter;  ///< Null for none.
  bool centres = true;
  bool standardizes = false;
  bool keeps_gaps = false;  ///< As NaN.
  Given given = Given::nothing;

  void add_columns(Index first, cf::Packing packing);
  [[nodiscard]] Index parts() const { return std::ssize(sample_of_part); }
  [[nodiscard]] Index unfiltered_samples() const { return filter ? filter->unfiltered_samples() : samples; }
  /// Those whose gaps are filled. Gaps that are kept are filled after the filter, if at all.
  [[nodiscard]] Index filled_samples() const { return keeps_gaps ? samples : unfiltered_samples(); }
  /// What is kept for each point besides its mean: the cycle's coefficients, the trend and the scale.
  [[nodiscard]] Index terms() const {
    return cycle.terms() + (trend_years.empty() ? 0 : 1) + (standardizes ? 1 : 0);
  }
};

/// What preparation found and did.
struct Record {
  static constexpr Index nowhere = std::numeric_limits<Index>::max();

  Index dropped_points = 0;
  Index filled_points = 0;
  Index filled_values = 0;
  Index varying_points = 0;
  Index first_gap_point = nowhere;  ///< The lowest-numbered point with a gap, kept or not.
  Index first_gap_part = 0;         ///< For pools, −1.

  void merge(const Record& other);
};

/// Some rows, with an entry or a row in each member for each.
template <class Value>
struct SeriesBlock {
  std::span<const Index> points;
  std::span<Value* const> series;
  std::span<double> means;    ///< What centring removed.
  std::span<double> squares;  ///< The sum of those of the row as held, or −1 if the row is dropped.
  linalg::View terms;         ///< It may have no columns if nothing is given.
};

/// Prepares each series in float64, and writes its samples back to the start of its row.
template <class Value>
Record prepare_series(parallel::ThreadPool& pool, const Recipe& recipe, const SeriesBlock<Value>& block);

}  // namespace eofkit::transform
