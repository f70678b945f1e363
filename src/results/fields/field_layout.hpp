// The variables of a file of prepared fields.
#pragma once

#include "results/axes/grid_set.hpp"
#include "results/axes/sample_axes.hpp"
#include "results/fields/cell_measures.hpp"
#include "results/fields/field_array.hpp"

namespace eofkit::results {

/// Both must outlive the layout.
struct FieldToWrite {
  const dataset::Field* source;    ///< As it was opened.
  const dataset::Field* prepared;  ///< With the grid, samples, type and attributes that are written.
};

/// The fields share their samples. The same on every rank.
class FieldLayout {
 public:
  /// Collective.
  FieldLayout(const parallel::Communicator& comm, std::span<const FieldToWrite> fields);

  [[nodiscard]] Contents contents(Attributes provenance) const;
  /// Collective. All that `contents` has no values for, but the fields.
  void write_grids(const parallel::Communicator& comm, RootWriter& writer) const;

  std::vector<FieldArray> arrays;  ///< The caller may give them chunks.

 private:
  struct OwnWeights {
    const dataset::Field* field;
    dataset::WeightRecipe recipe;
    Variable variable;
  };

  /// Returns the field's variable without samples.
  Variable add_grid(const parallel::Communicator& comm, const dataset::Field& field, const std::string& name);

  const dataset::Field& first_;
  Naming naming_;
  SampleAxes samples_;
  GridSet grids_;
  std::deque<dataset::Field> with_measures_;   ///< Which name those among their coordinates.
  std::map<std::string, HeldVariable> edges_;  ///< By coordinate.
  std::vector<OwnWeights> weights_;
};

}  // namespace eofkit::results
