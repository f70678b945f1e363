#include "dataset/grid/horizontal_cells.hpp"

#include <cmath>

#include "dataset/grid/cell_values.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index probes = 32;  ///< Of the cells' spacing.

Shape cropped_grid(const SelectedVariable& selected) {
  return without(selected.shape(), selected.field().sample_axis.position);
}

/// The places that vary only along the horizontal axes, or only along the others.
std::vector<Index> places_along(const SelectedVariable& selected, bool horizontal) {
  const Shape shape = cropped_grid(selected);
  const std::vector<bool> is_horizontal = HorizontalCells::horizontal_axes(selected.field());
  Box box;
  for (std::size_t d = 0; d < shape.size(); ++d)
    box.push_back({0, is_horizontal[d] == horizontal ? shape[d] : 1});
  return sums_of_offsets(box_offsets(box, strides_of(shape)));
}

std::vector<Location> horizontal_cells(const SelectedVariable& selected) {
  const std::vector<Index> places = places_along(selected, true);
  std::vector<Index> points = places;
  for (Index& point : points) point = selected.point_at(point);
  std::vector<Location> cells = read_locations(selected.field(), points);
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i].place = places[i];
  return cells;
}

}  // namespace

void read_coordinate(const Field& field, cf::Role role, std::span<const Index> points,
                     const std::function<void(Index, double)>& visit) {
  const Grid& grid = field.grid;
  const Shape shape = grid.shape();
  if (const auto axis = grid.axis_for(role)) {
    const Index stride = strides_of(shape)[*axis];
    for (Index i = 0; i < std::ssize(points); ++i)
      visit(i, grid.axes[*axis].centres[points[i] / stride % shape[*axis]]);
  } else if (field.rows.has_longitudes) {
    read_row_table(field.input.row_coordinates, shape[0], [&](const RowRecord& record) {
      const Range own = field.selection.points.places(0, {record.row, record.row + 1});
      if (!own.empty()) visit(own.begin, role == cf::Role::latitude ? record.latitude : record.longitude);
    });
  } else {
    about(field.grid_path, [&] {
      const View view = field.open_grid();
      for_each_point(
          cell_values(grid, view, view[role == cf::Role::latitude ? grid.latitude : grid.longitude]), shape,
          points, visit);
    });
  }
}

std::vector<Location> read_locations(const Field& field, std::span<const Index> points) {
  std::vector<Location> found(points.size());
  read_coordinate(field, cf::Role::latitude, points,
                  [&](Index i, double north) { found[i].latitude = north; });
  read_coordinate(field, cf::Role::longitude, points,
                  [&](Index i, double east) { found[i] = Location::at(found[i].latitude, east, points[i]); });
  return found;
}

std::vector<bool> HorizontalCells::horizontal_axes(const Field& field) {
  const Grid& grid = field.grid;
  std::vector<bool> is_horizontal(grid.axes.size(), field.rows.has_longitudes);
  for (const auto& [role, name] :
       {std::pair(cf::Role::latitude, grid.latitude), {cf::Role::longitude, grid.longitude}}) {
    const Variable* variable = field.schema.find(name);
    if (const auto axis = grid.axis_for(role)) {
      is_horizontal[*axis] = true;
    } else if (variable != nullptr) {
      for (std::size_t d = 0; d < grid.axes.size(); ++d)
        is_horizontal[d] = is_horizontal[d] || variable->axis_of(grid.axes[d].dimension);
    } else if (!field.rows.has_longitudes) {
      throw input_error(
          "{} has no {}, so no place can be found in it. Give its coordinates with <grid> or <row-coords>.",
          field.subject(), cf::name_of(role));
    }
  }
  return is_horizontal;
}

double HorizontalCells::bytes(const SelectedVariable& selected) {
  const Index layers = std::ssize(layer_offsets(selected));
  return real(volume(cropped_grid(selected)) / layers) * (sizeof(Cell) + 48) + 16.0 * mebibyte;
}

std::vector<Index> HorizontalCells::layer_offsets(const SelectedVariable& selected) {
  return places_along(selected, false);
}

HorizontalCells::HorizontalCells(const SelectedVariable& selected, Index sites)
    : tree_(horizontal_cells(selected), probes + 4 * sites) {
  std::vector<const Cell*> some;
  for (Index i = 0; i < size(); i += ceil_div(size(), 64 * kibibyte)) some.push_back(&tree_.points()[i]);
  std::ranges::sort(some, {}, [](const Cell* cell) { return cell->direction.z; });
  for (Index i = 0; i <= probes && size() > 0; ++i)
    spacing_ = std::max(spacing_, spacing_at(*some[(some.size() - 1) * i / probes]));
}

double HorizontalCells::spacing_at(const Cell& cell) const {
  constexpr double of_a_lone_cell = 250;
  const Site centre = {"", cell.latitude, cell.longitude};
  return size() == 1 ? of_a_lone_cell : kilometres_between(centre, *nearest(centre, {0, 9}).back());
}

void HorizontalCells::require_near(const Site& site) const {
  for (const Cell* cell : nearest(site, {0, 1})) {
    const double distance = kilometres_between(site, *cell);
    if (distance <= 2 * spacing_ || distance <= 2 * spacing_at(*cell)) continue;
    throw input_error(
        "{} lies outside the grid: the nearest cell, at {}, is {:.0f} km away. Check that the latitude comes "
        "first, and the selection, or leave the place out.",
        site.name, place_name(cell->latitude, cell->longitude), distance);
  }
}

double kilometres_between(const Site& site, const Location& location) {
  constexpr double earth_radius = 6371;
  return 2 * earth_radius * std::asin(std::min(1.0, chord(site.direction(), location.direction) / 2));
}

}  // namespace eofkit::dataset
