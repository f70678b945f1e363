// A catalog's file: the index, and then kerchunk references of version 1 to a Zarr store of version 2.
#pragma once

#include <set>

#include "io/bytes/posix_file.hpp"
#include "io/placement.hpp"

namespace eofkit::io::catalog {

/// Whether zarr-python has these codecs.
[[nodiscard]] bool has_zarr_codecs(const Placement& placement);

class CatalogWriter {
 public:
  /// `path` exists, and is empty.
  CatalogWriter(const std::string& path, std::string_view index);

  /// Starts the references.
  void add_root(const Attributes& attributes);
  /// An array in chunks of the variable's shape for those.
  void add_array(const Variable& variable, StoredType stored, std::span<const Filter> filters);
  /// `indices` count chunks.
  void add_chunk(const std::string& array, const Shape& indices, const std::string& target, Range bytes);
  /// An array whose stored values stand in the catalog itself.
  void add_held_array(Variable variable, std::span<const double> values);

  void close();

 private:
  void add_member(const std::string& key, std::string_view value);
  void write(std::string_view text);

  PosixFile file_;
  Index size_ = 0;
  std::string pending_;
  std::set<std::string> groups_;  ///< As prefixes of keys.
};

}  // namespace eofkit::io::catalog
