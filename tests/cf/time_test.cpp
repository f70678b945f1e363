#include <chrono>

#include <gtest/gtest.h>

#include "cf/time/time_units.hpp"

namespace eofkit::cf {
namespace {

std::string date_text(const char* units, double value, Calendar calendar = Calendar::standard) {
  const auto parsed = TimeUnits::parse(units, calendar);
  const auto instant = parsed ? parsed->decode(value) : std::nullopt;
  return instant ? format_instant(calendar, *instant) : "none";
}

TEST(Calendar, EveryDayRoundTripsAndDatesAscend) {
  for (const char* name : {"standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"}) {
    const Calendar calendar = parse_calendar(name).value();
    EXPECT_EQ(name_of(calendar), name);
    for (Index day = -200'000; day < 800'000; day += day < 570'000 ? 37 : 1) {
      const Date date = date_of(calendar, day);
      ASSERT_EQ(day_number(calendar, date), day) << name;
      ASSERT_TRUE(date_of(calendar, day - 1) < date) << name << day;
    }
  }
}

TEST(Calendar, ProlepticGregorianAgreesWithChrono) {
  const Index epoch = day_number(Calendar::proleptic_gregorian, {1970, 1, 1});
  for (int day = -800'000; day < 200'000; day += 13) {
    const std::chrono::year_month_day expected{std::chrono::sys_days(std::chrono::days(day))};
    const Date date = date_of(Calendar::proleptic_gregorian, epoch + day);
    ASSERT_EQ(date.year, int{expected.year()});
    ASSERT_EQ(date.month, unsigned{expected.month()});
    ASSERT_EQ(date.day, unsigned{expected.day()});
  }
}

TEST(Calendar, KnowsWhichDatesExist) {
  EXPECT_TRUE(exists(Calendar::day_360, {2001, 2, 30}));
  EXPECT_TRUE(exists(Calendar::standard, {1500, 2, 29}));
  EXPECT_TRUE(exists(Calendar::all_leap, {2001, 2, 29}));
  EXPECT_FALSE(exists(Calendar::standard, {1900, 2, 29}));
  EXPECT_FALSE(exists(Calendar::standard, {1582, 10, 10}));
  EXPECT_FALSE(exists(Calendar::no_leap, {2000, 2, 29}));
}

TEST(TimeUnits, TheStandardCalendarIsJulianBeforeTheReform) {
  EXPECT_EQ(date_text("hours since 1-1-1 00:00:0.0", 17067072), "1948-01-01");
  EXPECT_EQ(date_text("hours since 1-1-1", 17067072, Calendar::proleptic_gregorian), "1948-01-03");
  EXPECT_EQ(date_text("days since 1582-10-04", 1), "1582-10-15");
}

TEST(TimeUnits, TakesTheSpellingsFoundInFiles) {
  EXPECT_EQ(date_text("seconds since 1970-01-01T00:00:00Z", 86461), "1970-01-02 00:01:01");
  EXPECT_EQ(date_text("Hour Since 1980-01-14 14:00:00 ", 10), "1980-01-15");
  EXPECT_EQ(date_text("min since 2000-01-01 06:30 -6:00", 0), "2000-01-01 12:30");
  EXPECT_EQ(date_text("days since 0000-00-00 00:00:00", 365, Calendar::no_leap), "0001-01-01");
  EXPECT_EQ(date_text("hours since 1950-01-01T0610", 0), "1950-01-01 06:10");
  EXPECT_EQ(date_text("days since -4713-01-01 12:00", 2451545, Calendar::standard), "2000-01-01 12:00");
  EXPECT_EQ(date_text("days since 20000101", 1), "2000-01-02");
  EXPECT_EQ(date_text("day as %Y%m%d.%f", 19790131.75), "1979-01-31 18:00");
}

TEST(TimeUnits, MonthsAndYearsStepThroughTheCalendar) {
  EXPECT_EQ(date_text("months since 1958-1-1 00:00:00", 13), "1959-02-01");
  EXPECT_EQ(date_text("months since 1960-01-01", 1.5), "1960-02-15 12:00");
  EXPECT_EQ(date_text("years since 2000-07-01", -3), "1997-07-01");
}

TEST(TimeUnits, RefusesWhatItCannotBeSureOf) {
  for (const char* units :
       {"days", "days since", "days since 2000-02-30", "days since 01/02/2000", "days since 200001",
        "fortnights since 2000-01-01", "days since 2000-01-01 25:00"}) {
    EXPECT_EQ(date_text(units, 1), "none") << units;
  }
  EXPECT_EQ(date_text("days since 2000-01-01", 1e30), "none");
}

}  // namespace
}  // namespace eofkit::cf
