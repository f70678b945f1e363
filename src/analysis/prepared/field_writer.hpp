// Writing one variable of a prepared field, for `prepare` or to a store of samples.
#pragma once

#include "analysis/prepared/prepared_field.hpp"
#include "results/fields/field_array.hpp"

namespace eofkit::analysis {

/// Where slabs go.
struct SlabSink {
  std::vector<Index> writers;                            ///< The ranks that may write, ascending.
  std::function<void(const results::FieldSlab&)> write;  ///< On any of their threads.
  Footprints parts;                                      ///< What it holds.
};

/// All members are collective.
class FieldWriter {
 public:
  /// A store's chunks are chosen now, and set in `array`.
  FieldWriter(PreparedField& field, Index variable, results::FieldArray& array, bool is_store);

  [[nodiscard]] std::string explain();
  void write(const SlabSink& sink);

 private:
  /// A store takes each chunk once, so no pass may have to be made again.
  [[nodiscard]] bool streams() const {
    return field_.is_of_maps() && (!is_store_ || field_.takes_one_pass());
  }
  /// Each gives the plan instead, if there is no sink. The first gives nothing if it has to be done in
  /// sheets.
  [[nodiscard]] std::optional<std::string> write_maps(const SlabSink* sink);
  std::string write_sheets(const SlabSink* sink);

  PreparedField& field_;
  Index variable_;
  const results::FieldArray& array_;
  bool is_store_;
};

}  // namespace eofkit::analysis
