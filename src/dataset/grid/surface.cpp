#include "dataset/grid/surface.hpp"

#include <cmath>

#include "dataset/grid/cell_values.hpp"

namespace eofkit::dataset {
namespace {

Shape cropped_grid(const SelectedVariable& selected) {
  return without(selected.shape(), selected.field().sample_axis.position);
}

/// The places that vary only along the horizontal axes, or only along the others.
std::vector<Index> places_along(const SelectedVariable& selected, bool horizontal) {
  const Shape shape = cropped_grid(selected);
  const Shape strides = strides_of(shape);
  const std::vector<bool> is_horizontal = Surface::horizontal_axes(selected.field());
  Offsets offsets;
  for (std::size_t d = 0; d < shape.size(); ++d)
    offsets.push_back(offsets_of({0, is_horizontal[d] == horizontal ? shape[d] : 1}, strides[d]));
  std::vector<Index> places;
  for_each_offset(offsets, [&](Index place) { places.push_back(place); });
  return places;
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

std::vector<bool> Surface::horizontal_axes(const Field& field) {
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

double Surface::bytes(const SelectedVariable& selected) {
  const Index layers = std::ssize(layer_offsets(selected));
  return real(volume(cropped_grid(selected)) / layers) * (sizeof(Cell) + 48) + 16.0 * mebibyte;
}

std::vector<Index> Surface::layer_offsets(const SelectedVariable& selected) {
  return places_along(selected, false);
}

Surface::Surface(const SelectedVariable& selected) {
  std::vector<Index> points = places_along(selected, true);
  cells_.reserve(points.size());
  for (Index& point : points) cells_.push_back({.place = std::exchange(point, selected.point_at(point))});
  read_coordinate(selected.field(), cf::Role::latitude, points,
                  [&](Index i, double degrees) { cells_[i].latitude = degrees; });
  read_coordinate(selected.field(), cf::Role::longitude, points,
                  [&](Index i, double degrees) { cells_[i].longitude = degrees; });
  for (Cell& cell : cells_) cell.direction = cf::Vector::at(cell.latitude, cell.longitude);
  std::erase_if(cells_, [](const Cell& cell) { return cell.direction.is_missing(); });
  std::ranges::sort(cells_, {}, [](const Cell& cell) { return cell.direction.z; });
  constexpr Index probes = 32;
  for (Index i = 0; i <= probes && size() > 0; ++i)
    spacing_ = std::max(spacing_, spacing_at(cells_[(size() - 1) * i / probes]));
}

double Surface::spacing_at(const Cell& cell) const {
  constexpr double of_a_lone_cell = 250;
  const Site centre = {"", cell.latitude, cell.longitude};
  return size() == 1 ? of_a_lone_cell : kilometres_between(centre, *nearest(centre, {0, 9}).back());
}

void Surface::require_near(const Site& site) const {
  for (const Cell* cell : nearest(site, {0, 1})) {
    const double distance = kilometres_between(site, *cell);
    if (distance <= 2 * spacing_ || distance <= 2 * spacing_at(*cell)) continue;
    throw input_error(
        "{} lies outside the grid: the nearest cell, at {}, is {:.0f} km away. Check that the latitude comes "
        "first, and the selection, or leave the place out.",
        site.name, place_name(cell->latitude, cell->longitude), distance);
  }
}

std::vector<const Surface::Cell*> Surface::nearest(const Site& site, Range ranks) const {
  const cf::Vector centre = cf::Vector::at(site.latitude, site.longitude);
  const auto height = [](const Cell& cell) { return cell.direction.z; };
  // Distances are rounded, so that a tie goes to the first cell on every processor.
  std::vector<std::tuple<double, Index, const Cell*>> found;
  for (double reach = std::sqrt(real(ranks.end) / real(size() + 1)) / 8;
       std::ssize(found) < std::min(ranks.end, size()); reach *= 2) {
    found.clear();
    const auto end = std::ranges::upper_bound(cells_, centre.z + reach, {}, height);
    for (auto cell = std::ranges::lower_bound(cells_, centre.z - reach, {}, height); cell != end; ++cell) {
      if (std::abs(cell->direction.x - centre.x) > reach) continue;
      if (const double distance = chord(centre, cell->direction); distance <= reach)
        found.emplace_back(std::round(1e12 * distance), cell->place, &*cell);
    }
  }
  std::ranges::sort(found);
  std::vector<const Cell*> cells;
  for (Index i = ranks.begin; i < std::min(ranks.end, std::ssize(found)); ++i)
    cells.push_back(std::get<2>(found[i]));
  return cells;
}

double kilometres_between(const Site& site, const Surface::Cell& cell) {
  constexpr double earth_radius = 6371;
  return 2 * earth_radius *
         std::asin(std::min(1.0, chord(cf::Vector::at(site.latitude, site.longitude), cell.direction) / 2));
}

}  // namespace eofkit::dataset
