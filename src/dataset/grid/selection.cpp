#include "dataset/grid/selection.hpp"

#include "dataset/grid/cell_values.hpp"
#include "dataset/grid/extent.hpp"
#include "dataset/weights/layers.hpp"

namespace eofkit::dataset {
namespace {

using cf::Role;

class Selector {
 public:
  Selector(const FieldView& file, const Grid& grid) : file_(file), grid_(grid) {}

  [[nodiscard]] Selection& result() { return selection_; }

  void slice(Index position, const cf::Slice& slice) {
    const Index length = grid_.axes[position].length;
    selection_.points.keep_along(position, length, [&](Index i) { return slice.contains(i, length); });
    if (selection_.cropped_length(position, length) == 0)
      throw input_error("<isel> selects nothing along {}, which has the indices 0 to {}.", slice.dimension,
                        length - 1);
  }

  void by_latitude(const spec::Given<cf::Interval>& band) {
    by_coordinate(Role::latitude, grid_.latitude, band.words,
                  [&](double latitude) { return band.contains(latitude); });
  }

  void by_longitude(const spec::Given<cf::Sector>& sector) {
    by_coordinate(Role::longitude, grid_.longitude, sector.words,
                  [&](double longitude) { return sector.contains(longitude); });
    if (const auto position = grid_.axis_for(Role::longitude)) turn_to(sector, *position);
  }

  void by_level(const spec::Given<cf::Interval>& range, Journal& journal) {
    if (const auto vertical = grid_.axis_for(Role::vertical);
        vertical && is_physical_range(range, grid_.axes[*vertical])) {
      throw input_error(
          "{} runs only from 0 to 1 in size, so {} cannot choose by depth or pressure. Add <vertical>, which "
          "follows each column's own levels, or give a range of its values.",
          grid_.axes[*vertical].coordinate, range.words);
    }
    by_coordinate(Role::vertical, "", range.words,
                  [&](double level) { return range.widened().contains(level); });
    const Index position = grid_.axis_for(Role::vertical).value();
    const Axis& axis = grid_.axes[position];
    std::vector<double> levels;
    for (const Index i : selection_.points.indices(position, axis.length))
      levels.push_back(axis.levels.factor * axis.centres[i]);
    journal.info(describe_levels(levels, axis.levels.units));
  }

  void by_mask(const std::string& option) {
    const Extent extent = mask_by(mask_alias, [](double value) { return !std::isnan(value) && value != 0; });
    if (extent.selected == 0)
      throw input_error("{} selects nothing: it is zero or missing everywhere.", option);
  }

 private:
  using Test = std::function<bool(double)>;

  void by_coordinate(Role role, const std::string& variable, const std::string& option, const Test& passes) {
    if (const auto position = grid_.axis_for(role)) {
      const Axis& axis = grid_.axes[*position];
      const auto value = [&](Index i) { return axis.levels.factor * axis.centres[i]; };
      Extent extent;
      for (Index i = 0; i < axis.length; ++i) extent.add(value(i), passes(value(i)));
      extent.require_some(option, axis.coordinate, axis.levels.units);
      selection_.points.keep_along(*position, axis.length, [&](Index i) { return passes(value(i)); });
    } else if (!variable.empty()) {
      mask_by(variable, passes).require_some(option, variable);
    } else {
      throw input_error(
          "{} needs a {} coordinate, and {}{} has none. Give one with <grid> or <row-coords>, or select with "
          "<isel>.",
          option, cf::name_of(role), file_.field, describe_shape(file_.variable()));
    }
  }

  Extent mask_by(const std::string& variable, const Test& passes) {
    const CellValues values = cell_values(grid_, file_.view, file_.view[variable]);
    CellMask mask(values.footprint);
    Extent extent;
    for_each_cell(values, [&](Index cell, double value) {
      if (extent.add(value, passes(value))) mask.add(cell);
    });
    selection_.points.keep_cells(std::move(mask));
    return extent;
  }

  void turn_to(const cf::Sector& sector, Index position) {
    const Axis& axis = grid_.axes[position];
    PointSet& points = selection_.points;
    const auto westmost = [&] {
      const std::vector<Index> kept = points.indices(position, axis.length);
      const auto offset = [&](Index i) { return std::round(1e4 * sector.offset_of(axis.centres[i])); };
      return std::ranges::min_element(kept, {}, offset) - kept.begin();
    };
    if (!std::ranges::is_sorted(axis.centres) || westmost() == 0) return;
    // A meridian that the axis repeats at its end would come twice in the middle.
    const double repeats_from = axis.centres[points.index_at(position, 0)] + 360 - 1e-3;
    points.keep_along(position, axis.length, [&](Index i) { return axis.centres[i] < repeats_from; });
    selection_.turned_axis = position;
    selection_.turn = westmost();
  }

  const FieldView& file_;
  const Grid& grid_;
  Selection selection_;
};

}  // namespace

Index Selection::stored_index(Index axis, Index length, Index entry) const {
  return points.index_at(axis, axis == turned_axis ? (entry + turn) % cropped_length(axis, length) : entry);
}

double Selection::longitude_shift(const Grid& grid, Index index) const {
  // The entries from the western edge to the seam go back a turn, or else those after the seam go on by one.
  const Axis& axis = grid.axes[turned_axis];
  const Index edge = stored_index(turned_axis, axis.length, 0);
  return (axis.centres[edge] >= 180 ? -360 : 0) + (index < edge ? 360 : 0);
}

Index Selection::cropped_point(const Shape& grid, Index point) const {
  Index result = 0;
  Index stride = 1;
  for (Index axis = std::ssize(grid) - 1; axis >= 0; --axis) {
    const Range before_and_after = points.places(axis, {point % grid[axis], grid[axis]});
    const Index length = before_and_after.end;
    result +=
        (axis == turned_axis ? (before_and_after.begin + length - turn) % length : before_and_after.begin) *
        stride;
    point /= grid[axis];
    stride *= length;
  }
  return result;
}

Selection select_points(const FieldView& file, const Grid& grid, const AxisSlices& slices,
                        const spec::Input& input, Journal& journal) {
  Selector selector(file, grid);
  for (const auto& [axis, slice] : slices) selector.slice(axis, slice);
  if (input.mask) selector.by_mask(input.mask->words);
  if (input.row_coordinates.empty()) {
    if (input.latitude) selector.by_latitude(*input.latitude);
    if (input.longitude) selector.by_longitude(*input.longitude);
    if (input.level) selector.by_level(*input.level, journal);
  }
  return std::move(selector.result());
}

}  // namespace eofkit::dataset
