// The sections of a message, as WMO-No. 306 lays them out for FM 92 GRIB. What they mean is left to ecCodes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/formats/grib/packing.hpp"

namespace eofkit::io::grib {

/// Bytes at an offset from the start of a message. They last until the next call.
using Fetch = std::function<std::string_view(Index offset, Index count)>;

/// One map of values. A message of edition 2 may hold several, which share the sections that they do not
/// repeat.
struct Field {
  std::string header;              ///< A message that is the same but for its values, of which it has none.
  std::optional<Index> reference;  ///< The start of the forecast, unless that is no date.
  Packing packing;
  std::vector<Range> sections;  ///< Of edition 2: those that make a message of this field alone.
};

struct Message {
  Index length = 0;
  std::vector<Field> fields;
};

/// Whether a message of edition 1 or 2 starts here, by the first 8 bytes.
[[nodiscard]] bool starts_message(std::string_view bytes);

/// Fetches no values, and nothing past `available`. Empty if the sections do not add up.
[[nodiscard]] std::optional<Message> parse_message(const Fetch& fetch, Index available);

/// One of the fields in a whole message, as a message of its own. That is `message`, or else lies in
/// `buffer`.
[[nodiscard]] std::string_view single_field(std::string_view message, Index field, std::string& buffer);

/// A header without its reference time, so that it recurs through an archive.
[[nodiscard]] std::string undated(std::string header);

/// Times are seconds since 1970, in the proleptic Gregorian calendar. Empty if there is no such time.
[[nodiscard]] std::optional<Index> time_of(Index year, Index month, Index day, Index hour, Index minute,
                                           Index second);

}  // namespace eofkit::io::grib
