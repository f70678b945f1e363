// A table's distinct times, from the tuples of its time columns.
#pragma once

#include "cf/time/calendar.hpp"
#include "dataset/pivot/numbering.hpp"

namespace eofkit::dataset {

struct TableTimes {
  cf::Calendar calendar = cf::Calendar::standard;
  bool has_dates = false;
  bool may_be_local_midnights = false;  ///< Timestamps in UTC, a day or more apart, and late in their days.
  std::vector<double> values;           ///< Ascending: instants, or else the column's own numbers.
  std::vector<Index> step_of_tuple;

  [[nodiscard]] std::string describe(Index step) const;
};

/// `columns` is how many a tuple has. Throws an input error for a cell that is no time.
[[nodiscard]] TableTimes interpret_times(const Numbering& tuples, Index columns, cf::Calendar calendar);

/// The same date and time as one of `io::Column::Kind::instant`, if the calendar has it.
[[nodiscard]] std::optional<cf::Instant> instant_in(cf::Calendar calendar, double seconds_since_1970);

}  // namespace eofkit::dataset
