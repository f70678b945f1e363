#pragma once

#include <string>
#include <string_view>

namespace eofkit::fuzz {

/// Each target defines this. An input error is a pass. Any other exception, such as a failed `require`, is a
/// finding, as are a crash, a hang and a large allocation.
void run(std::string_view input);

/// The path of a file in memory that holds `contents` until the next call.
[[nodiscard]] std::string as_file(std::string_view contents);

/// Removes the first byte and returns it, or 0 if there is none.
[[nodiscard]] unsigned take_byte(std::string_view& input);
/// Removes the text up to and including `end`, or all of it, and returns what came before `end`.
[[nodiscard]] std::string_view take_until(std::string_view& input, std::string_view end);

}  // namespace eofkit::fuzz
