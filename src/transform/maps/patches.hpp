// Regridding weights, cut along the blocks in which the source is read.
#pragma once

#include <array>
#include <deque>

#include "regrid/weights.hpp"

namespace eofkit::transform {

/// The horizontal part of a shape or a box: its slow axis and its fast one. With one axis, that is the fast.
using Plane = std::array<Index, 2>;
using PlaneBox = std::array<Range, 2>;

[[nodiscard]] inline Index area_of(const PlaneBox& box) { return box[0].size() * box[1].size(); }

/// Weights between two planes. It refers to them.
struct PlaneWeights {
  /// Set if they are separable. `along` is then for the fast axes, and otherwise for all cells.
  const regrid::SparseRows* across = nullptr;
  const regrid::SparseRows* along = nullptr;
  Plane source = {};
  Plane target = {};
  std::vector<bool> is_wanted;  ///< For each cell of the target.

  /// Along each axis of the source, the indices that a wanted cell draws on.
  [[nodiscard]] std::array<std::vector<bool>, 2> needed_indices() const;
  /// Along each axis of the target, over how many cells a block of the source usually reaches.
  [[nodiscard]] std::array<double, 2> spans_of(Plane block) const;
};

/// Some compressed rows, with targets and sources numbered within their boxes.
struct Taps {
  PlaneBox source;
  std::vector<std::int32_t> targets;
  std::vector<Index> ends;  ///< Of each target's entries.
  std::vector<std::int32_t> sources;
  std::vector<double> weights;
};

/// What one block of the source gives to a box of the target.
struct Patch {
  PlaneBox source;  ///< The part of the block that is needed.
  const Taps* across = nullptr;
  const Taps* along = nullptr;
};

/// The patches of a box of the target. A cell's terms come in the same order whatever the box.
class Patchwork {
 public:
  Patchwork(const PlaneWeights& weights, Plane block, const PlaneBox& box);
  Patchwork(const Patchwork&) = delete;
  Patchwork& operator=(const Patchwork&) = delete;
  ~Patchwork() = default;

  [[nodiscard]] const std::vector<Patch>& patches() const { return patches_; }
  /// For each cell of the box, 0 if it has weights and otherwise NaN.
  [[nodiscard]] const std::vector<float>& blanks() const { return blanks_; }

  /// Adds the weighted `values` of a patch to the box's `sums`. With `covers`, the valid ones are added, and
  /// their weights to those. Without, one that is missing makes its sums so.
  void add(const Patch& patch, const double* values, double* sums, double* covers,
           std::vector<double>& workspace) const;

 private:
  void add_separable(const PlaneWeights& weights, Plane block, const PlaneBox& box);

  Index width_;
  std::deque<Taps> taps_;
  std::vector<Patch> patches_;
  std::vector<float> blanks_;
};

}  // namespace eofkit::transform
