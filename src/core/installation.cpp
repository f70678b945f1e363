#include "core/installation.hpp"

#include <dlfcn.h>

namespace eofkit {
namespace {

#ifdef EOFKIT_IN_PREFIX
constexpr bool is_in_prefix = true;
#else
constexpr bool is_in_prefix = false;
#endif

/// Found at once, since the loader's name for it may be relative to a folder that the caller later leaves.
const std::filesystem::path own_folder = [] {  // NOLINT(cert-err58-cpp)
  Dl_info library{};
  std::error_code unknown;
  dladdr(&is_in_prefix, &library);
  return std::filesystem::absolute(library.dli_fname, unknown).parent_path();
}();

}  // namespace

const std::filesystem::path& library_folder() { return own_folder; }

std::optional<std::filesystem::path> packaged_data(std::string_view path) {
  return is_in_prefix ? std::optional(own_folder / ".." / path) : std::nullopt;
}

}  // namespace eofkit
