#pragma once

#include <string>

namespace eofkit::spec {

/// Whether an option of `mca` and `cca` belongs to the field on whose side of --with it stands.
[[nodiscard]] bool is_for_one_field(const std::string& name);

}  // namespace eofkit::spec
