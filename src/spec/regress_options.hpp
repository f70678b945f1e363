#pragma once

#include <string_view>

namespace eofkit::spec {

/// Whether this option is one that a field takes over from the series that it is regressed on.
[[nodiscard]] bool is_step_in_time(std::string_view option);

}  // namespace eofkit::spec
