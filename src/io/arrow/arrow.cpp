#include "io/arrow/arrow.hpp"

#include <dlfcn.h>

#include "core/installation.hpp"
#include "core/text.hpp"

namespace eofkit::io {
namespace {

/// Relative to the folder of this library. Empty in a build without Arrow.
constexpr std::string_view module_path = EOFKIT_ARROW_MODULE;

/// Arrow's symbols stay private to the module, so that a Python process can have another version's.
const Arrow* load_module() {
  void* module = dlopen((library_folder() / module_path).c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* functions = module == nullptr ? nullptr : dlsym(module, "eofkit_arrow");
  if (functions == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps it for each thread.
    throw failure("Apache Arrow cannot be loaded: {}. Install eofkit again.", dlerror());
  }
  return static_cast<const Arrow*>(functions);
}

}  // namespace

const Arrow& arrow_for(std::string_view format) {
  if (module_path.empty())
    throw input_error("{} needs Apache Arrow, and this eofkit was built without it. See docs/building.md.",
                      format);
  static const Arrow* const functions = load_module();
  return *functions;
}

bool has_parquet_suffix(std::string_view name) {
  const std::string plain = lower(name.substr(0, name.find_last_not_of('/') + 1));
  return plain.ends_with(".parquet") || plain.ends_with(".parq") || plain.ends_with(".pq");
}

}  // namespace eofkit::io
