// One byte picks an option and a calendar, and the rest is the option's text.

#include <algorithm>

#include "cf/ranges.hpp"
#include "cf/time/months.hpp"
#include "core/error.hpp"
#include "harness.hpp"

void eofkit::fuzz::run(std::string_view input) {
  const unsigned choice = take_byte(input);
  const auto calendar = static_cast<cf::Calendar>(choice / 8 % 6);
  const auto is_ordered = [](cf::Interval interval) { return interval.low <= interval.high; };
  switch (choice % 8) {
    case 0: require(is_ordered(cf::parse_latitudes(input, "option")), "a band of latitudes"); break;
    case 1: require(is_ordered(cf::parse_levels(input, "option")), "a layer of levels"); break;
    case 2: {
      const cf::Sector sector = cf::parse_longitudes(input, "option");
      require(sector.contains(sector.west) && sector.width < 361, "a sector of at most one turn");
      break;
    }
    case 3: {
      const cf::Period period = cf::parse_dates(input, "option").in(calendar, "");
      require(period.begin < period.end, "a period that is not empty");
      break;
    }
    case 4: require(!cf::parse_slice(input, "option").contains(-1, 100), "no index below 0"); break;
    case 5: require(cf::parse_time_axis(input, "option").step > 0, "time that advances"); break;
    case 7: {
      const cf::Months months = cf::parse_months(input, "option");
      require(std::ranges::count(months, true) == cf::parse_season(input, "option").length,
              "a season of those months");
      break;
    }
    default: require(!cf::parse_variable_in_file(input, "option").path.empty(), "a file's name");
  }
}
