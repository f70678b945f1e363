// What this build of the library can do.
#pragma once

#include <string>

namespace eofkit {

/// The lines that follow the version in `eofkit --version`: the formats and places that can be read, any that
/// cannot, and the MPI library. It loads the optional libraries, so it also finds one that has been removed.
[[nodiscard]] std::string describe_build();

}  // namespace eofkit
