#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/index.hpp"

namespace eofkit::dataset {

/// Streams a UTF-8 text file, whatever its line ends. `visit` gets each trimmed line that is neither blank
/// nor a # comment, with its number from 1. Errors, those of `visit` too, gain the file's name and the line.
void for_each_line(const std::string& path,
                   const std::function<void(std::string_view line, Index number)>& visit);

/// Without a pair of enclosing quotes.
[[nodiscard]] std::string_view unquoted(std::string_view text);

}  // namespace eofkit::dataset
