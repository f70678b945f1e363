// The files of a table, and those parts of them that a period needs.
#pragma once

#include "cf/time/calendar.hpp"
#include "dataset/catalog/assembly.hpp"
#include "dataset/pivot/column_roles.hpp"
#include "dataset/pivot/tuples.hpp"

namespace eofkit::dataset {

/// One file, with the columns that its folders add.
struct OpenTable {
  std::unique_ptr<io::TableFile> file;
  std::vector<io::Column> columns;  ///< The file's, and then the folders'.
  std::vector<std::string> folder_values;

  /// Errors give the cause; the caller adds the file's name.
  OpenTable(const std::string& name, const spec::Input& input);

  [[nodiscard]] Index stored() const { return std::ssize(file->columns()); }
  /// Adds the columns to a projection's keys, unless they are folders.
  [[nodiscard]] std::vector<KeySource> sources_of(std::span<const std::string> names,
                                                  io::Projection& projection) const;
  /// The positions of the columns that hold values.
  [[nodiscard]] std::vector<Index> value_columns(const ColumnRoles& roles) const;
};

struct TablePart {
  Index file = 0;
  Index number = 0;  ///< In that file.
  Index cells = 0;   ///< How many it adds to each variable, at most. For lists, its rows.
};

/// The same on every rank.
struct TableParts {
  std::vector<std::string> files;
  ColumnRoles roles;
  cf::Calendar calendar = cf::Calendar::standard;
  std::optional<cf::Period> period;  ///< If rows outside one need not be read.
  bool has_time_in_folders = false;  ///< A file's own column of that name would come first.
  std::vector<TablePart> parts;
  std::vector<io::Column> values;  ///< One for each variable, or for each station of a wide table.
};

/// Collective. The first file settles the roles, and the ranks share the footers.
[[nodiscard]] TableParts list_parts(std::vector<std::string> files, const Assembly& assembly);

}  // namespace eofkit::dataset
