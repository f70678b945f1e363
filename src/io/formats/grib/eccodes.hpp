// All that is asked of ecCodes. The library is loaded by the first message, so that other runs do not wait
// for it.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/index.hpp"

struct grib_handle;

namespace eofkit::io::grib {

/// Throws an input error if this build has no ecCodes.
void require_eccodes();

/// A message with one field, which must outlive this. Threads may each have their own.
class Keys {
 public:
  explicit Keys(std::string_view message);
  Keys(const Keys&) = delete;
  Keys& operator=(const Keys&) = delete;
  ~Keys();

  // Each is empty if the key is undefined. So is a number that is coded as missing.
  [[nodiscard]] std::string text(const char* key) const;
  [[nodiscard]] std::optional<Index> integer(const char* key) const;
  [[nodiscard]] std::optional<double> number(const char* key) const;
  [[nodiscard]] std::vector<Index> integers(const char* key) const;

  /// In the order of storage, with NaN for missing. Throws an input error unless there are just so many.
  void decode(std::span<double> values);

 private:
  std::unique_lock<std::mutex> lock_;  ///< Held if ecCodes was built without threads.
  grib_handle* handle_ = nullptr;
};

}  // namespace eofkit::io::grib
