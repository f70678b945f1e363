// Dates as people and spreadsheets write them.
#pragma once

#include <span>
#include <vector>

#include "cf/time/calendar.hpp"

namespace eofkit::cf {

/// Whether the text has the form of a date: 2024-01-31, 2024-01, 31/01/2024, 1/31/24, 31 Jan 2024 or January
/// 2024, with any time of day and zone.
[[nodiscard]] bool looks_like_date(std::string_view text);

/// "6:30", "06:30:15.5" or "6:30 PM", in seconds.
[[nodiscard]] std::optional<double> parse_time_of_day(std::string_view text);

/// The instants of all of a column's texts, which between them must show whether the day or the month comes
/// first. Zones become UTC, unless all are local midnights, which stand for their days. Throws an input error
/// that quotes one that is no date, or is ambiguous.
[[nodiscard]] std::vector<Instant> parse_written_dates(std::span<const std::string_view> texts,
                                                       Calendar calendar);

}  // namespace eofkit::cf
