#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cf/time/calendar.hpp"

namespace eofkit::cf {

/// A date written as text, with at least a year and a month, such as "2005-09-21_06:00:00".
[[nodiscard]] std::optional<Instant> parse_timestamp(std::string_view text, Calendar calendar);

/// The meaning of a time coordinate's numbers: "UNIT since DATE" (or after, or from), or digits as in CDO's
/// "day as %Y%m%d.%f".
///
/// Months and years step through the calendar, which is what the writers of such files mean. (CF's own
/// month is a twelfth of a fixed year.) A fraction is that part of the month it falls in.
class TimeUnits {
 public:
  /// Empty if the text is not understood or its date does not exist in the calendar.
  [[nodiscard]] static std::optional<TimeUnits> parse(std::string_view text, Calendar calendar);

  /// Whether the text is meant as time units, even if `parse` cannot use it.
  [[nodiscard]] static bool resembles(std::string_view text);

  [[nodiscard]] Calendar calendar() const { return calendar_; }

  /// Empty for a value that is not finite, is over 10^8 years away, or is not a date.
  [[nodiscard]] std::optional<Instant> decode(double value) const;

  /// The inverse, for an instant that is not before the year 0 if the units spell dates.
  [[nodiscard]] double encode(Instant instant) const;

  /// Whether the units have a fixed length and a spelling that common readers accept.
  [[nodiscard]] bool is_portable() const { return portable_; }

  /// For units of months or years, decimal ones included, what a twelfth of a year is in them. Otherwise 0.
  [[nodiscard]] double per_month() const;
  /// The number for a whole count of those twelfths, as calendar months.
  [[nodiscard]] double start_of_month(double months) const;

 private:
  enum class Scheme : std::uint8_t { seconds, months, date_digits };

  [[nodiscard]] std::optional<Instant> decode_months(double months) const;
  [[nodiscard]] std::optional<Instant> decode_date_digits(double value) const;
  /// For digits, the days in the year, month or day that starts at a date.
  [[nodiscard]] Index days_from(Date start) const;

  Calendar calendar_ = Calendar::standard;
  Scheme scheme_ = Scheme::seconds;
  double unit_ = 1;  ///< In seconds or months; for digits, the place of the last in YYYYMMDD.
  Instant origin_ = 0;
  bool portable_ = false;
};

}  // namespace eofkit::cf
