#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.hpp"

namespace eofkit::dataset {

/// Streams a UTF-8 text file, whatever its line ends. `visit` gets each trimmed line that is neither blank
/// nor a # comment, with its number from 1. Errors, those of `visit` too, gain the file's name and the line.
void for_each_line(const std::string& path,
                   const std::function<void(std::string_view line, Index number)>& visit,
                   bool with_comments = false);

/// Without a pair of enclosing quotes.
[[nodiscard]] std::string_view unquoted(std::string_view text);

using Fields = std::vector<std::string_view>;

/// A comma, a semicolon, a tab or else a blank.
[[nodiscard]] char delimiter_of(std::string_view line);
/// Delimiters inside quotes do not count, and empty fields at the end are dropped.
void split_fields(std::string_view line, char delimiter, Fields& fields);
/// Whether a line with this label sums up the others, as the "Total" under a spreadsheet's table does.
[[nodiscard]] bool is_summary(std::string_view label);
/// Takes a decimal comma and a typographic minus too.
[[nodiscard]] std::optional<double> number_in(std::string_view field);

}  // namespace eofkit::dataset
