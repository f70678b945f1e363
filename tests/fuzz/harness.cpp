#include "harness.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "core/index.hpp"

namespace eofkit::fuzz {

std::string as_file(std::string_view contents) {
  static const int descriptor = memfd_create("input", 0);
  require(ftruncate(descriptor, 0) == 0 &&
              pwrite(descriptor, contents.data(), contents.size(), 0) == std::ssize(contents),
          "a file in memory");
  return fmt::format("/proc/self/fd/{}", descriptor);
}

unsigned take_byte(std::string_view& input) {
  return input.empty() ? 0 : static_cast<unsigned char>(std::exchange(input, input.substr(1))[0]);
}

std::string_view take_until(std::string_view& input, std::string_view end) {
  const std::string_view taken = input.substr(0, input.find(end));
  input.remove_prefix(std::min(input.size(), taken.size() + end.size()));
  return taken;
}

}  // namespace eofkit::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    eofkit::fuzz::run({data, size});
  } catch (const eofkit::Error& error) {
    if (error.kind() != eofkit::ErrorKind::input) throw;
  }
  return 0;
}
