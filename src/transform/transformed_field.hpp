// One variable of an analysis, with all that is done to it while it is read.
#pragma once

#include "dataset/grid/regridding.hpp"
#include "transform/maps/transform.hpp"
#include "transform/steps.hpp"

namespace eofkit::transform {

struct TransformedField {
  dataset::Field source;
  std::vector<std::shared_ptr<Transform>> transforms;  ///< In the order in which they apply to each map.
  Steps steps;                                         ///< What the maps are then averaged into.
  std::string units;                                   ///< Of the values that come out.
  /// Set if the last transform leads to the grid of saved modes.
  std::shared_ptr<const dataset::Regridding> regridding;

  void append(std::shared_ptr<Transform> transform);
  /// Matches the steps of each operand that varies in time with the source's, once those are final. Throws an
  /// input error if one is lacking.
  void align_operands();

  /// What the first `count` transforms lead to.
  [[nodiscard]] const dataset::Field& after(std::size_t count) const;
  /// That on whose grid the rows are.
  [[nodiscard]] const dataset::Field& field() const { return after(transforms.size()); }
  [[nodiscard]] std::string name() const { return base_name(source.variable.name); }
  [[nodiscard]] bool fits_float32() const;
  /// Those of all transforms, in order.
  [[nodiscard]] std::vector<const Operand*> operands() const;
};

}  // namespace eofkit::transform
