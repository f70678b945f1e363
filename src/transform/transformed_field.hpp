// One variable of an analysis, with all that is done to it while it is read.
#pragma once

#include "dataset/grid/grid_match.hpp"
#include "transform/maps/transform.hpp"
#include "transform/steps.hpp"

namespace eofkit::transform {

struct TransformedField {
  dataset::Field source;
  std::vector<std::shared_ptr<Transform>> transforms;  ///< In the order in which they apply to each map.
  Steps steps;                                         ///< What the maps are then averaged into.
  std::string units;                                   ///< Of the values that come out.
  /// Set if the last transform leads to the grid of saved modes.
  std::shared_ptr<const dataset::GridMatch> match;
  /// Where the files are on several grids, one for each, with its own source and transforms and no steps.
  /// `source` then only joins their samples, and the transforms here are those of the first.
  std::vector<TransformedField> grids;
  Index own_conversions = 0;  ///< For one of those, the first transforms, which lead to the first's units.

  /// What is read: the `grids`, or else this.
  [[nodiscard]] std::span<TransformedField> chains() { return grids.empty() ? std::span(this, 1) : grids; }
  [[nodiscard]] std::span<const TransformedField> chains() const {
    return grids.empty() ? std::span(this, 1) : grids;
  }
  /// After a change to the transforms of its chains.
  void follow_first_chain();

  void append(std::shared_ptr<Transform> transform);
  /// Once the source's steps are final, deals them to its chains, and matches those of each operand that
  /// varies in time with them. Throws an input error if one is lacking.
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
