// One variable of an analysis, with all that is done to it while it is read.
#pragma once

#include <memory>

#include "dataset/grid/regridding.hpp"
#include "dataset/weights/layers.hpp"
#include "transform/steps.hpp"

namespace eofkit::transform {

/// Something on the source's grid that it is multiplied by.
struct Factor {
  std::string constant;                           ///< A variable without time, in the source's grid view.
  std::shared_ptr<const dataset::Field> varying;  ///< Or else a field.
  std::vector<Index> columns;                     ///< Of that, for each of the source's.
};

struct TransformedField {
  dataset::Field source;
  double multiplier = 1;
  std::vector<Factor> factors;

  std::optional<dataset::Layers> layers;
  bool averages_layers = false;
  std::vector<Factor> thickness;          ///< For each of the layers' variables. A formula's have no levels.
  std::optional<dataset::Field> columns;  ///< What the layers collapse to.

  std::optional<dataset::Regridding> regridding;
  std::shared_ptr<const dataset::Field> target;  ///< What that leads to.

  Steps steps;
  std::string units;  ///< Of the values that come out.

  [[nodiscard]] const dataset::Field& before_regridding() const { return columns ? *columns : source; }
  /// That on whose grid the rows are.
  [[nodiscard]] const dataset::Field& field() const { return target ? *target : before_regridding(); }
  [[nodiscard]] std::string name() const { return base_name(source.variable.name); }
  /// Whether each map is the source's, as it is.
  [[nodiscard]] bool keeps_maps() const {
    return multiplier == 1 && factors.empty() && !layers && !regridding;
  }
};

}  // namespace eofkit::transform
