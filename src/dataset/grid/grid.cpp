#include "dataset/grid/grid.hpp"

#include <cmath>

#include "cf/sphere.hpp"
#include "core/text.hpp"
#include "dataset/grid/cell_values.hpp"

namespace eofkit::dataset {
namespace {

using cf::Role;

constexpr Index longest_axis = 10'000'000;

void note_guess(const Variable& coordinate, Journal& journal) {
  if (const cf::RoleMatch match = cf::role_of(coordinate); match.guessed) {
    journal.notice("{} is taken to be {} from its name alone.", coordinate.name,
                   match.role == Role::vertical ? "the vertical axis"
                                                : std::string(cf::name_of(match.role)) + " in degrees");
  }
}

/// Bounds from the faces between the cells: those that `edges` names, as in MOM, or else a vertical
/// coordinate that alternates with the levels, as in FESOM and MITgcm. Empty if there are none.
std::vector<double> bounds_from_faces(const View& view, const Variable& coordinate, const Axis& axis) {
  for (const Variable& other : view.schema().variables) {
    const bool is_named = base_name(other.name) == coordinate.attributes.text("edges") ||
                          (other.name == "zbar" && axis.role == Role::vertical);
    if (other.shape != Shape{axis.length + 1} || !is_numeric(other.type) ||
        !(is_named || (axis.role == Role::vertical && cf::measures_levels(coordinate) &&
                       other.attributes.text("units") == coordinate.attributes.text("units"))))
      continue;
    const std::vector<double> faces = view.values(other);
    std::vector<double> bounds;
    for (Index i = 0; i < axis.length; ++i) {
      const double sign =
          axis.role == Role::vertical && (faces[i] + faces[i + 1]) * axis.centres[i] < 0 ? -1 : 1;
      if ((sign * faces[i] - axis.centres[i]) * (sign * faces[i + 1] - axis.centres[i]) < 0)
        bounds.insert(bounds.end(), {sign * faces[i], sign * faces[i + 1]});
    }
    if (std::ssize(bounds) == 2 * axis.length) return bounds;
  }
  return {};
}

void read_axis(const View& view, const Variable& coordinate, Axis& axis) {
  if (axis.length > longest_axis)
    throw input_error("the axis {} has {} values, and the limit is {}.", coordinate.name, axis.length,
                      longest_axis);
  const cf::RoleMatch match = cf::role_of(coordinate);
  axis.role = match.role;
  axis.coordinate = coordinate.name;
  axis.evidence = match.evidence;
  axis.centres = view.values(coordinate);
  if (axis.role == Role::vertical) axis.levels = cf::level_scale(coordinate, axis.centres);
  axis.bounds = view.bounds(coordinate);
  if (axis.bounds.empty() && axis.length > 1) axis.bounds = bounds_from_faces(view, coordinate, axis);
}

/// One that the field names, or else one that lies on its points. A model's grid file may have several, for
/// its staggered grids, and then the tracer grid's is taken.
const Variable* auxiliary(const FieldView& file, const Grid& grid, Role role, Index least_rank = 1) {
  const Schema& schema = file.view.schema();
  const auto fits = [&](const Variable& other) {
    return other.rank() >= least_rank && other.has_named_dimensions() && is_numeric(other.type) &&
           other.name != file.field && grid.carries(other) && cf::role_of(other).role == role;
  };
  const auto usual = {"latitude", "longitude", "lat",   "lon",   "nav_lat", "nav_lon",
                      "TLAT",     "TLONG",     "gphit", "glamt", "geolat",  "geolon"};
  const Variable* named = first_variable(cf::coordinates_of(schema, file.variable(), usual), fits);
  return named != nullptr ? named : schema.find_if(fits);
}

/// Whether a variable over several axes says other than the axis with its role. Blanks over land do not
/// count.
bool departs_from_axis(const FieldView& file, const Grid& grid, const Variable& variable, Role role) {
  const auto axis = std::ranges::find(grid.axes, role, &Axis::role);
  if (axis == grid.axes.end()) return false;
  const CellValues values = cell_values(grid, file.view, variable);
  const Index stride = strides_of(values.footprint)[axis - grid.axes.begin()];
  bool departs = false;
  for_each_cell(values, [&](Index cell, double degrees) {
    departs |= degrees != 0 && degrees != -1 && std::abs(degrees) <= 720 &&
               cf::degrees_apart(degrees, axis->centres[cell / stride % axis->length]) > 1e-3;
  });
  return departs;
}

/// Ocean models and cubed spheres give their axes nominal degrees, and the true ones for each cell.
void drop_nominal_axes(const FieldView& file, Grid& grid) {
  const Variable* latitude = auxiliary(file, grid, Role::latitude, 2);
  const Variable* longitude = auxiliary(file, grid, Role::longitude, 2);
  if (latitude == nullptr || longitude == nullptr ||
      !(departs_from_axis(file, grid, *latitude, Role::latitude) ||
        departs_from_axis(file, grid, *longitude, Role::longitude)))
    return;
  for (Axis& axis : grid.axes) {
    if (cf::is_geographic(axis.role)) axis = {axis.dimension, axis.length};
  }
  grid.latitude = latitude->name;
  grid.longitude = longitude->name;
}

}  // namespace

Shape Grid::shape() const {
  Shape lengths;
  for (const Axis& axis : axes) lengths.push_back(axis.length);
  return lengths;
}

std::optional<Index> Grid::axis_for(Role role) const {
  std::optional<Index> found;
  for (Index d = 0; d < std::ssize(axes); ++d) {
    if (axes[d].role != role || (found && axes[d].length == 1)) continue;
    if (found && axes[*found].length > 1) {
      throw input_error(
          "the axes {} and {} are of the same kind. Use <weights none>, and select with <isel>.",
          axes[*found].dimension, axes[d].dimension);
    }
    found = d;
  }
  return found;
}

std::optional<Index> Grid::axis_of(std::string_view dimension) const {
  const auto found = std::ranges::find(axes, dimension, &Axis::dimension);
  return dimension.empty() || found == axes.end() ? std::nullopt : std::optional(found - axes.begin());
}

bool Grid::carries(const Variable& variable) const {
  for (Index d = 0; d < variable.rank(); ++d) {
    const auto axis = axis_of(variable.dimensions[d]);
    if (!axis || axes[*axis].length != variable.shape[d] || variable.axis_of(variable.dimensions[d]) != d)
      return false;
  }
  return true;
}

std::string Grid::describe_point(Index point) const {
  std::vector<std::string> parts;
  const Shape strides = strides_of(shape());
  for (std::size_t d = 0; d < axes.size(); ++d) {
    const Index index = point / strides[d] % axes[d].length;
    const std::string name = axes[d].dimension.empty() ? "row" : base_name(axes[d].dimension);
    parts.push_back(axes[d].centres.empty() ? fmt::format("{} index {}", name, index)
                                            : fmt::format("{} {:g}", name, axes[d].centres[index]));
  }
  return parts.empty() ? "the only point" : join(parts);
}

Grid bare_grid(const FieldView& file) {
  const Variable points = file.points();
  Grid grid;
  for (Index axis = 0; axis < points.rank(); ++axis)
    grid.axes.push_back({points.dimensions[axis], points.shape[axis]});
  return grid;
}

Grid read_grid(const FieldView& file, Journal& journal) {
  Grid grid = bare_grid(file);
  for (Axis& axis : grid.axes) {
    const Variable* coordinate = cf::axis_coordinate(file.view.schema(), file.variable(), axis.dimension);
    if (coordinate == nullptr || !grid.carries(*coordinate)) continue;
    note_guess(*coordinate, journal);
    read_axis(file.view, *coordinate, axis);
  }
  drop_nominal_axes(file, grid);
  if (!grid.latitude.empty()) return grid;
  const auto scattered = [&](Role role) {
    const Variable* found =
        std::ranges::count(grid.axes, role, &Axis::role) > 0 ? nullptr : auxiliary(file, grid, role);
    if (found != nullptr) note_guess(*found, journal);
    return found;
  };
  const Variable* latitude = scattered(Role::latitude);
  const Variable* longitude = scattered(Role::longitude);
  if (latitude != nullptr && longitude != nullptr && latitude->rank() == 1 && longitude->rank() == 1 &&
      latitude->dimensions != longitude->dimensions) {
    for (const Variable* coordinate : {latitude, longitude})
      read_axis(file.view, *coordinate, grid.axes[grid.axis_of(coordinate->dimensions[0]).value()]);
    return grid;
  }
  if (latitude != nullptr) grid.latitude = latitude->name;
  if (longitude != nullptr) grid.longitude = longitude->name;
  return grid;
}

}  // namespace eofkit::dataset
