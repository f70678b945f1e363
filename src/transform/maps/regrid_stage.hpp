// One thread's part of regridding.
#pragma once

#include "transform/maps/patches.hpp"
#include "transform/maps/regrid.hpp"

namespace eofkit::transform {

/// Where a plane lies among the axes of a grid. The faces of a cubed sphere follow each other along its slow
/// axis, and no block or box reaches into two of them.
struct PlaneAxes {
  static constexpr Index none = -1;

  Index slow = none;
  Index fast = none;
  Index faces = none;
  Index rows = 0;  ///< Of a face.

  [[nodiscard]] bool has(Index axis) const { return axis == slow || axis == fast || axis == faces; }
  /// Whether each plane of an array of this rank lies in one piece, and in its own order.
  [[nodiscard]] bool are_last(Index rank) const {
    return fast == rank - 1 && (slow == none || slow == rank - 2);
  }
  /// Within a face.
  [[nodiscard]] Plane of(const Shape& shape) const { return {slow == none ? 1 : shape[slow], shape[fast]}; }
  [[nodiscard]] Plane of_grid(const Shape& grid) const {
    return {of(grid)[0] * (faces == none ? 1 : grid[faces]), grid[fast]};
  }
  /// With rows that divide a face.
  [[nodiscard]] Plane of_block(const Shape& block) const {
    Plane plane = of(block);
    while (faces != none && rows % plane[0] != 0) --plane[0];
    return plane;
  }
  [[nodiscard]] PlaneBox of(const Box& box) const {
    if (faces == none) return {slow == none ? Range{0, 1} : box[slow], box[fast]};
    require(box[faces].size() == 1, "a box within one face");
    const Index first = box[faces].begin * rows;
    return {Range{first + box[slow].begin, first + box[slow].end}, box[fast]};
  }
  /// Within a face.
  void set(Shape& shape, Plane plane) const {
    if (slow != none) shape[slow] = plane[0];
    if (faces != none) shape[faces] = 1;
    shape[fast] = plane[1];
  }
  void set(Box& box, const PlaneBox& plane) const {
    const Index face = faces == none ? 0 : plane[0].begin / rows;
    if (faces != none) box[faces] = {face, face + 1};
    if (slow != none) box[slow] = {plane[0].begin - face * rows, plane[0].end - face * rows};
    box[fast] = plane[1];
  }
};

/// With separable weights, the target's axes are taken in the order of the source's.
struct RegridLayout {
  PlaneAxes source;
  PlaneAxes target;
  PlaneWeights weights;
};

/// A box is a stack of layers, each of which is a plane. Sums lie as steps × layers × the plane's cells.
class RegridStage final : public MapStage {
 public:
  using PatchworkOf = std::function<const Patchwork&(const PlaneBox&)>;

  /// The input is read within `block`s. It refers to the two arguments that follow.
  RegridStage(std::unique_ptr<MapStage> input, Shape block, const Regridding& regridding,
              const RegridLayout& layout, PatchworkOf patchwork_of);

  void load(Range columns, const Box& box) override;
  bool expect(Range columns, const Box& box) override;
  std::span<double> map(Index column) override;
  void rest() override;

 private:
  /// The layers that lie in one block of the input.
  struct Stack {
    Box source;    ///< Without its plane.
    Offsets from;  ///< Along each of its axes, the indices within that.
    Offsets to;    ///< What those add to the number of the layer.
  };

  [[nodiscard]] std::vector<Stack> stacks_of(const Box& box) const;
  [[nodiscard]] Box box_of(const Stack& stack, const Patch& patch) const;
  void plan(const Box& box);
  void add(Range columns, const Stack& stack, const Patch& patch);

  std::unique_ptr<MapStage> input_;
  Shape block_;
  const Regridding& regridding_;
  const RegridLayout& layout_;
  PatchworkOf patchwork_of_;
  bool has_covers_;

  // For the latest box.
  Box box_;
  const Patchwork* patchwork_ = nullptr;
  std::vector<Stack> stacks_;
  std::vector<bool> has_layer_;
  Offsets order_;                  ///< Of its points among the sums of a step; empty if that is their own.
  std::vector<bool> is_selected_;  ///< Empty if all points are.

  Index first_ = 0;
  std::vector<double> sums_;
  std::vector<double> covers_;
  std::vector<double> lines_;
  std::vector<double> reordered_;
};

}  // namespace eofkit::transform
