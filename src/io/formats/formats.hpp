// The formats. A new one has a folder beside this file, and a place in the list in formats.cpp.
#pragma once

#include "io/chunk_writer.hpp"
#include "io/file.hpp"

namespace eofkit::io {

struct Format {
  std::string_view name;      ///< As `info` prints it.
  std::string_view suffixes;  ///< That its files usually have, separated by blanks.
  bool is_folder = false;
  /// By content. It throws if that cannot be read.
  bool (*matches)(const ByteSource& bytes);
  std::shared_ptr<const File> (*open)(const std::shared_ptr<const ByteSource>& bytes);
  CreateChunks* create = nullptr;  ///< If `rechunk` can write it.
  bool may_be_other = false;  ///< Whether `matches` also takes files that are no data, as any zip or JSON.
};

template <class Reader>
std::shared_ptr<const File> open_as(const std::shared_ptr<const ByteSource>& bytes) {
  return std::make_shared<Reader>(bytes);
}

/// Null for a file or a folder in no known format.
[[nodiscard]] const Format* format_of(const ByteSource& bytes);
[[nodiscard]] const Format* format_of(const std::string& path);
/// By the suffix alone. Null if that is no format's.
[[nodiscard]] const Format* format_by_name(const std::string& path);
[[nodiscard]] inline bool is_named_like_data(const std::string& path) {
  return format_by_name(path) != nullptr;
}

/// An output's format follows its name, and is NetCDF-4 if that says nothing.
[[nodiscard]] const Format& output_format(std::string_view path);

/// Whether anything has this name: a file, a folder or a `Mount`.
[[nodiscard]] bool exists(const std::string& path);

/// Throws an input error that says what else the file is, if it is in no format.
[[nodiscard]] std::shared_ptr<const File> open_file(const std::shared_ptr<const ByteSource>& bytes);
[[nodiscard]] std::shared_ptr<const File> open_file(const std::string& path);

/// A file of it opens alone too, but inputs are assembled.
extern const Format grib_format;

}  // namespace eofkit::io
