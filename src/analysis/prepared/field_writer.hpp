// Writing one variable of a prepared field, for `prepare`.
#pragma once

#include "analysis/prepared/prepared_field.hpp"
#include "results/fields/field_file.hpp"

namespace eofkit::analysis {

/// All members are collective.
class FieldWriter {
 public:
  /// A store's chunks are chosen now, and set in `array`.
  FieldWriter(PreparedField& field, Index variable, results::FieldArray& array, bool is_store);

  [[nodiscard]] std::string explain();
  void write(results::FieldFile& file);

 private:
  /// A store takes each chunk once, so no pass may have to be made again.
  [[nodiscard]] bool streams() const {
    return field_.is_of_maps() && (!is_store_ || field_.takes_one_pass());
  }
  /// Each gives the plan instead, if there is no file. The first gives nothing if it has to be done in
  /// sheets.
  [[nodiscard]] std::optional<std::string> write_maps(results::FieldFile* file);
  std::string write_sheets(results::FieldFile* file);

  PreparedField& field_;
  Index variable_;
  const results::FieldArray& array_;
  bool is_store_;
};

}  // namespace eofkit::analysis
