// The formats that are read. A new one has a folder beside this file, and a line in the list.
#pragma once

#include "io/file.hpp"

namespace eofkit::io {

struct Format {
  std::string_view name;  ///< As `info` prints it.
  /// By content, for a file or a folder. It throws if that cannot be read.
  bool (*matches)(const std::string& path);
  std::unique_ptr<File> (*open)(const std::string& path);
};

/// Null for a file or a folder in no known format.
[[nodiscard]] const Format* format_of(const std::string& path);

/// Throws an input error that says what else the file is, if it is in none.
[[nodiscard]] std::unique_ptr<File> open_file(const std::string& path);

/// If the file is GRIB, throws an input error with a command that converts it.
void refuse_grib(const std::string& path);

}  // namespace eofkit::io
