// The texts of --season and --months. Each parser throws an input error that blames `option`.
#pragma once

#include <array>
#include <string_view>

#include "cf/time/calendar.hpp"

namespace eofkit::cf {

/// Consecutive months, which may span the new year.
struct Season {
  int first_month = 1;
  int length = 12;

  /// The first day of the run of these months that holds a date, if one does.
  [[nodiscard]] std::optional<Date> start_of_run(Date date) const;
};

/// Initials such as "DJFM", numbers such as "12,1,2", or "ANN".
[[nodiscard]] Season parse_season(std::string_view text, std::string_view option);

/// A flag for each.
using Months = std::array<bool, 12>;

/// Numbers such as "12,1,2", or a season's initials.
[[nodiscard]] Months parse_months(std::string_view text, std::string_view option);

/// "1,2,12".
[[nodiscard]] std::string format_months(const Months& months);
[[nodiscard]] std::string_view month_name(int month);

}  // namespace eofkit::cf
