// The forms in which numbers and text go into the page. page/data.js reads them.
#pragma once

#include <span>
#include <string>

#include <nlohmann/json.hpp>

#include "core/index.hpp"

namespace eofkit::html {

using Json = nlohmann::json;

[[nodiscard]] std::string base64(std::span<const std::uint8_t> bytes);
/// As little-endian float32, in base 64.
[[nodiscard]] std::string packed(std::span<const double> values);

/// Text from a file, cut to a length that keeps the page small. An ellipsis marks a cut.
[[nodiscard]] std::string clipped(std::string_view text, std::size_t most_bytes = 120);

/// JSON that is safe inside a script element: valid UTF-8, and without "<".
[[nodiscard]] std::string script_text(const Json& value);

}  // namespace eofkit::html
