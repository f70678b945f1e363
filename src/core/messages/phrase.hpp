// Messages that name options without spelling them, so that each front end can write them in its own way.
#pragma once

#include <string>
#include <string_view>

#include <fmt/core.h>

#include "eofkit/error.hpp"

namespace eofkit {

[[nodiscard]] std::string vphrase(fmt::string_view format, fmt::format_args arguments);

/// Like `fmt::format`. In the format, and never in an argument, `<grid>`, `<gaps iterate>`, `<lat {}>` and,
/// for a switch, `<detrend true>` name options. The result is a draft: it can be joined to other text, and
/// must pass through `worded` before anyone reads it, as errors and the journal see to.
template <class... Args>
[[nodiscard]] std::string phrase(fmt::format_string<Args...> format, Args&&... args) {
  return vphrase(format, fmt::make_format_args(args...));
}

[[nodiscard]] std::string worded(std::string_view draft, Wording wording);

}  // namespace eofkit
