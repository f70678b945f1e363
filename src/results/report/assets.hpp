// The files in report/page, which the build embeds.
#pragma once

#include <string_view>

namespace eofkit::html {

/// With {{style}}, {{coastlines}}, {{data}} and {{script}} to be filled in.
[[nodiscard]] std::string_view page_template();
[[nodiscard]] std::string_view page_style();
[[nodiscard]] std::string_view page_coastlines();
[[nodiscard]] std::string_view page_script();

}  // namespace eofkit::html
