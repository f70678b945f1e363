// What a file of series says of how eofkit made it.
#pragma once

#include "dataset/catalog/field.hpp"
#include "eofkit/preparation.hpp"

namespace eofkit::analysis {

/// All is empty for a file that eofkit did not write, or that has no room for it.
struct SeriesRecord {
  std::string command;
  std::string modes_command;  ///< For a projection.
  std::string inputs;         ///< A line for each, as is the next.
  std::string variables;

  /// From the global attributes of a file, or the metadata of a table.
  [[nodiscard]] static SeriesRecord from(const std::function<std::string(const std::string& name)>& text_of);
  /// From the remark that ends the header of an index's CSV file.
  [[nodiscard]] static SeriesRecord from_csv(const std::string& path);

  /// Its steps in time. The others are at their defaults.
  [[nodiscard]] Preparation steps() const;
  /// Whether the series were made from this variable in one of its files.
  [[nodiscard]] bool is_made_from(const dataset::Field& field) const;
  void serialize(auto& archive) { archive(command, modes_command, inputs, variables); }
};

}  // namespace eofkit::analysis
