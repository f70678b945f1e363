#include "io/formats/grib/eccodes.hpp"

#ifdef EOFKIT_ECCODES_LIBRARY

#include <array>
#include <cmath>

#include <dlfcn.h>
#include <eccodes.h>
#include <eccodes_config.h>
#include <sched.h>

#include "core/installation.hpp"
#include "io/bytes/byte_source.hpp"

namespace eofkit::io::grib {
namespace {

constexpr bool has_threads = GRIB_PTHREADS + GRIB_OMP_THREADS > 0;

thread_local std::string last_complaint;

Error undecodable(std::string_view cause) {
  return input_error("ecCodes cannot decode it: {}. It is damaged, or needs a later ecCodes.", cause);
}

void* load_library() {
  // Under OMP_PROC_BIND, the OpenMP that comes with ecCodes confines the thread that loads it to one core.
  cpu_set_t cores;
  const bool knows_cores = sched_getaffinity(0, sizeof cores, &cores) == 0;
  // The path is absolute, or else relative to this library.
  void* library = dlopen((library_folder() / EOFKIT_ECCODES_LIBRARY).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr)  // NOLINTNEXTLINE(concurrency-mt-unsafe)
    throw failure("GRIB needs ecCodes, which cannot be loaded: {}. Install it again.", dlerror());
  if (knows_cores) sched_setaffinity(0, sizeof cores, &cores);
  return library;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define EOFKIT_FUNCTION(name)                                                                 \
  decltype(&::codes_##name) name = reinterpret_cast<decltype(&::codes_##name)>(dlsym(library, \
                                                                                     "codes"  \
                                                                                     "_" #name))

// NOLINTEND(bugprone-macro-parentheses)

struct Library {
  /// Left to itself, ecCodes prints its complaints, and aborts on some damaged messages.
  Library() {
    context_set_logging_proc(context_get_default(), [](const codes_context*, int level, const char* text) {
      if (level == CODES_LOG_FATAL) throw undecodable(text);
      if (level == CODES_LOG_ERROR) last_complaint = text;
    });
    set_codes_assertion_failed_proc([](const char* text) { throw undecodable(text); });
    if (const auto definitions = packaged_data("share/eccodes/definitions")) {  // After the user's own.
      const std::string folders = definition_path(context_get_default()) + (':' + definitions->string());
      context_set_definitions_path(context_get_default(), folders.c_str());
    }
  }

  void* library = load_library();
  EOFKIT_FUNCTION(context_get_default);
  EOFKIT_FUNCTION(context_set_logging_proc);
  EOFKIT_FUNCTION(set_codes_assertion_failed_proc);
  EOFKIT_FUNCTION(definition_path);
  EOFKIT_FUNCTION(context_set_definitions_path);
  EOFKIT_FUNCTION(get_error_message);
  EOFKIT_FUNCTION(handle_new_from_message);
  EOFKIT_FUNCTION(handle_delete);
  EOFKIT_FUNCTION(get_size);
  EOFKIT_FUNCTION(get_string);
  EOFKIT_FUNCTION(get_long);
  EOFKIT_FUNCTION(get_double);
  EOFKIT_FUNCTION(get_long_array);
  EOFKIT_FUNCTION(get_double_array);
  EOFKIT_FUNCTION(set_double);
};

#undef EOFKIT_FUNCTION

const Library& codes() {
  static const Library one;
  return one;
}

void check_status(int status) {
  if (status != 0)
    throw undecodable(last_complaint.empty() ? codes().get_error_message(status) : last_complaint);
}

}  // namespace

void require_eccodes() { (void)codes(); }

Keys::Keys(std::string_view message) {
  static std::mutex mutex;
  if (!has_threads) lock_ = std::unique_lock(mutex);
  last_complaint.clear();
  handle_ = codes().handle_new_from_message(nullptr, message.data(), message.size());
  if (handle_ == nullptr) check_status(CODES_INVALID_MESSAGE);
}

Keys::~Keys() { codes().handle_delete(handle_); }

std::string Keys::text(const char* key) const {
  std::array<char, 1024> text{};
  std::size_t size = text.size() - 1;
  return codes().get_string(handle_, key, text.data(), &size) == 0 ? text.data() : "";
}

std::optional<Index> Keys::integer(const char* key) const {
  long value = 0;
  if (codes().get_long(handle_, key, &value) != 0 || value == CODES_MISSING_LONG) return std::nullopt;
  return value;
}

std::optional<double> Keys::number(const char* key) const {
  double value = 0;
  if (codes().get_double(handle_, key, &value) != 0 || !(std::abs(value) < -CODES_MISSING_DOUBLE))
    return std::nullopt;
  return value == CODES_MISSING_LONG ? std::nullopt : std::optional(value);
}

std::vector<Index> Keys::integers(const char* key) const {
  std::size_t size = 0;
  if (codes().get_size(handle_, key, &size) != 0) return {};
  std::vector<long> values(size);
  check_status(codes().get_long_array(handle_, key, values.data(), &size));
  return {values.begin(), values.end()};
}

void Keys::decode(std::span<double> values) {
  constexpr double marker = -0x1p200;  // The default is 9999, which may well be data.
  std::size_t size = 0;
  check_status(codes().set_double(handle_, "missingValue", marker));
  check_status(codes().get_size(handle_, "values", &size));
  if (size != values.size())
    throw input_error("it is damaged: it has {} values for {} points. {}", size, values.size(),
                      replace_the_file);
  check_status(codes().get_double_array(handle_, "values", values.data(), &size));
  for (double& value : values) value = value == marker ? std::nan("") : value;
}

}  // namespace eofkit::io::grib

#else

namespace eofkit::io::grib {

void require_eccodes() {
  throw input_error("this is GRIB, and eofkit was built without ecCodes. Build it again with that library.");
}

// No object is ever made.
Keys::Keys(std::string_view /*message*/) { require_eccodes(); }
Keys::~Keys() { (void)handle_; }
std::string Keys::text(const char* /*key*/) const { return {}; }
std::optional<Index> Keys::integer(const char* /*key*/) const { return {}; }
std::optional<double> Keys::number(const char* /*key*/) const { return {}; }
std::vector<Index> Keys::integers(const char* /*key*/) const { return {}; }
void Keys::decode(std::span<double> /*values*/) {}

}  // namespace eofkit::io::grib

#endif
