// A text file's lines, and a line's fields.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace eofkit::dataset {

/// Streams a UTF-8 text file, whatever its line ends. `visit` gets each line that is not blank. Errors, those
/// of `visit` too, gain the file's name and the line's number.
void for_each_line(const std::string& path, const std::function<void(std::string_view)>& visit);

/// Trimmed, and without a pair of enclosing quotes.
[[nodiscard]] std::string_view unquoted(std::string_view text);

/// A semicolon, a tab or a comma outside quotes, or else a blank.
[[nodiscard]] char separator_of(std::string_view line);

using Fields = std::vector<std::string>;

/// Drops empty fields at the end. A quote that is out of place in CSV is an ordinary character. Returns false
/// if the line ends within quotes.
bool split_fields(std::string_view line, char separator, Fields& fields);

}  // namespace eofkit::dataset
