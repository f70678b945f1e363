// A subset of a grid's points.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/box.hpp"

namespace eofkit {

/// One bit for each cell of a footprint, at first clear.
class CellMask {
 public:
  CellMask() = default;
  explicit CellMask(Shape footprint)
      : footprint_(std::move(footprint)), words_(ceil_div(volume(footprint_), 64)) {}

  [[nodiscard]] bool is_unset() const { return words_.empty(); }
  [[nodiscard]] const Shape& footprint() const { return footprint_; }
  [[nodiscard]] bool has(Index cell) const { return (words_[cell / 64] >> cell % 64 & 1U) != 0; }
  void add(Index cell) { words_[cell / 64] |= std::uint64_t{1} << cell % 64; }
  void serialize(auto& archive) { archive(footprint_, words_); }

 private:
  Shape footprint_;
  std::vector<std::uint64_t> words_;
};

/// The points whose index along every axis is kept, and whose cell is in a mask. At first that is all points
/// of any grid.
class PointSet {
 public:
  /// Keeps only those of an axis's `length` indices that are kept so far and pass the test.
  void keep_along(Index axis, Index length, const std::function<bool(Index)>& passes);
  void keep_cells(CellMask mask);
  /// Takes an axis out of the grid. A point stays if the mask has it anywhere along that axis.
  void remove_axis(Index axis);

  [[nodiscard]] bool is_everything() const { return kept_.empty() && mask_.is_unset(); }
  /// The places of the indices within `range` in the ascending list of those kept along an axis.
  [[nodiscard]] Range places(Index axis, Range range) const;
  /// The index at a place in that list.
  [[nodiscard]] Index index_at(Index axis, Index place) const;
  /// The whole list, for an axis of this length.
  [[nodiscard]] std::vector<Index> indices(Index axis, Index length) const;

  /// The smallest box that holds the kept indices of `box`. It takes no account of the mask, and may be
  /// empty.
  [[nodiscard]] Box hull(const Box& box) const;
  /// With a mask, this visits the cells of the box.
  [[nodiscard]] Index count_in(const Box& box) const;
  /// Calls `visit` with the row-major position in `box` of each point, ascending.
  void for_each_in(const Box& box, const std::function<void(Index)>& visit) const;

  void serialize(auto& archive) { archive(kept_, mask_); }

 private:
  [[nodiscard]] const std::vector<Index>* kept_along(Index axis) const;
  void walk(const Box& box, Index axis, Index position, Index cell,
            const std::function<void(Index)>& visit) const;

  std::vector<std::optional<std::vector<Index>>> kept_;  ///< No list stands for a whole axis.
  CellMask mask_;
};

}  // namespace eofkit
