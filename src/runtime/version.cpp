#include "eofkit/run.hpp"

namespace eofkit {

std::string_view version() noexcept { return EOFKIT_VERSION; }

}  // namespace eofkit
