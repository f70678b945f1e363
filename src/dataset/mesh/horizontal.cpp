#include "dataset/mesh/horizontal.hpp"

#include "dataset/grid/cell_values.hpp"
#include "dataset/mesh/corners.hpp"
#include "dataset/mesh/intervals.hpp"
#include "dataset/mesh/polygons.hpp"
#include "regrid/points/point_tree.hpp"

namespace eofkit::dataset {
namespace {

struct Repeat {
  Index cell;
  Index original;
};

/// Of the `copies` at each place, the one farthest inside the array counts, since models may leave their
/// halos unfilled. Of equals it is the first.
std::vector<Repeat> repeats_among(std::vector<regrid::Location> copies, const Shape& shape) {
  const auto standing_of = [&, strides = strides_of(shape)](Index cell) {
    Index depth = 0;
    for (std::size_t d = 0; d < shape.size(); ++d) {
      const Index index = cell / strides[d] % shape[d];
      depth += std::min(index, shape[d] - 1 - index);
    }
    return std::pair(depth, -cell);
  };
  const Index count = std::ssize(copies);
  const regrid::PointTree tree(std::move(copies), count + 1);
  std::vector<Repeat> repeats;
  for (const regrid::Location& copy : tree.points()) {
    Index original = copy.place;
    for (const regrid::Location* other : tree.nearest(copy.direction, {0, 8})) {
      if (cf::chord(other->direction, copy.direction) < 2e-4 * cf::radians_per_degree &&
          standing_of(other->place) > standing_of(original))
        original = other->place;
    }
    if (original != copy.place) repeats.push_back({copy.place, original});
  }
  return repeats;
}

/// Over `axes` alone, those of the cells that the grid holds more than once.
std::vector<Index> copied_cells(const Domain& domain, std::span<const Index> axes) {
  Shape shape(domain.grid.axes.size(), 1);
  for (const Index axis : axes) shape[axis] = domain.grid.axes[axis].length;
  return sorted_distinct(domain.halos.copied_points(shape));
}

regrid::Intervals checked_intervals(const Axis& axis, Corners corners) {
  for (const double centre : axis.centres) {
    if (!(axis.role == cf::Role::latitude ? cf::is_latitude(centre) : std::abs(centre) <= 1e4))
      throw input_error("the coordinate {} holds {:g}, so cells have no place. Correct it.", axis.coordinate,
                        centre);
  }
  if (corners == Corners::required && axis.length == 1 && axis.bounds.empty())
    throw input_error(
        "{} has one value and no bounds, so its cells have no size. Add bounds, or use <regrid-method "
        "nearest>.",
        axis.coordinate);
  return intervals_of(axis.role, axis.centres, axis.bounds);
}

regrid::Mesh between_axes(const Axis& latitude, const Axis& longitude, bool is_latitude_first,
                          Corners corners) {
  regrid::Rectilinear cells;
  cells.latitude = checked_intervals(latitude, corners);
  cells.longitude = checked_intervals(longitude, corners);
  cells.is_latitude_first = is_latitude_first;
  regrid::Mesh mesh{is_latitude_first ? Shape{latitude.length, longitude.length}
                                      : Shape{longitude.length, latitude.length}};
  std::vector<regrid::Location> meridians;
  for (Index i = 0; i < longitude.length; ++i)
    meridians.push_back(regrid::Location::at(0, longitude.centres[i], i));
  std::vector<double>& bounds = cells.longitude.bounds;
  for (const auto [column, original] : repeats_among(std::move(meridians), {longitude.length})) {
    // Bounds may give each copy of a meridian one half of its cell.
    const double turns = 360 * std::round((longitude.centres[original] - longitude.centres[column]) / 360);
    const double slack = 0.05 * (bounds[2 * original + 1] - bounds[2 * original]);
    if (const double west = bounds[2 * column] + turns; west < bounds[2 * original] - slack)
      bounds[2 * original] = west;
    if (const double east = bounds[2 * column + 1] + turns; east > bounds[2 * original + 1] + slack)
      bounds[2 * original + 1] = east;
    for (Index row = 0; row < latitude.length; ++row)
      mesh.repeats.push_back(is_latitude_first ? row * longitude.length + column
                                               : column * latitude.length + row);
  }
  std::ranges::sort(mesh.repeats);
  mesh.cells = std::move(cells);
  return mesh;
}

std::optional<regrid::Mesh> rectilinear_mesh(const Domain& domain, const View& view, Corners corners) {
  const Grid& grid = domain.grid;
  const auto north = grid.axis_for(cf::Role::latitude);
  const auto east = grid.axis_for(cf::Role::longitude);
  if (north && east) {
    refuse_nominal_axes(domain, grid.axes[*north], "");
    return between_axes(grid.axes[*north], grid.axes[*east], north < east, corners);
  }
  if (grid.latitude.empty() || grid.longitude.empty() || states_corners(domain)) return std::nullopt;
  const std::optional<HiddenAxes> hidden = hidden_axes(grid, view);
  if (!hidden) return std::nullopt;
  const auto axis_of = [&](Index i, cf::Role role, const std::string& name) {
    Axis axis = grid.axes[hidden->positions.at(i)];
    axis.role = role;
    axis.coordinate = name;
    axis.centres = hidden->centres.at(i);
    axis.bounds.clear();
    return axis;
  };
  return between_axes(axis_of(0, cf::Role::latitude, grid.latitude),
                      axis_of(1, cf::Role::longitude, grid.longitude),
                      hidden->positions[0] < hidden->positions[1], corners);
}

/// A coordinate at each of the cells.
std::vector<double> degrees_at_cells(const Grid& grid, const View& view, std::span<const Index> axes,
                                     cf::Role role) {
  Box box(grid.axes.size(), {0, 1});
  for (const Index axis : axes) box[axis] = {0, grid.axes[axis].length};
  const auto axis = grid.axis_for(role);
  const std::string& name = role == cf::Role::latitude ? grid.latitude : grid.longitude;
  return spread_over(cell_values(grid, view, view[axis ? grid.axes[*axis].coordinate : name]), box);
}

regrid::Polygons centres_in(const Grid& grid, const View& view, std::span<const Index> axes,
                            const Shape& shape) {
  regrid::Polygons cells;
  cells.latitudes = degrees_at_cells(grid, view, axes, cf::Role::latitude);
  cells.longitudes = degrees_at_cells(grid, view, axes, cf::Role::longitude);
  if (const Index rank = std::ssize(shape); rank >= 2 && std::max(shape[rank - 2], shape[rank - 1]) >= 3) {
    for (const Index cell : blank_cells(cells.latitudes, cells.longitudes, shape, {rank - 2, rank - 1}))
      cells.latitudes[cell] = NAN;
  }
  std::optional<std::pair<double, double>> first;
  bool has_others = cells.latitudes.size() == 1;
  for (std::size_t cell = 0; cell < cells.latitudes.size(); ++cell) {
    double& north = cells.latitudes[cell];
    double& east = cells.longitudes[cell];
    if (!cf::is_latitude(north) || !(std::abs(east) <= 720)) {
      north = east = NAN;
      continue;
    }
    north = std::clamp(north, -90.0, 90.0);
    has_others = has_others || (first && *first != std::pair(north, east));
    if (!first) first = {north, east};
  }
  if (!first || !has_others)
    throw input_error("its latitudes and longitudes are all {}. Give the true ones with <grid>.",
                      first ? "the same" : "missing");
  return cells;
}

/// The rows of a bare matrix are boxes if they form a grid.
regrid::Polygons rows_as_cells(const Field& field) {
  regrid::Polygons cells;
  const Index rows = field.grid.axes[0].length;
  cells.latitudes.resize(rows);
  cells.longitudes.resize(rows);
  double level = NAN;
  read_row_table(field.input.row_coordinates, rows, [&](const RowRecord& record) {
    cells.latitudes[record.row] = record.latitude;
    cells.longitudes[record.row] = record.longitude;
    if (std::abs(std::exchange(level, record.level) - record.level) > 0)
      throw input_error(
          "its rows lie on several levels, and only a map can be regridded. Save it on a grid.");
  });
  if (!field.rows.form_a_grid() ||
      !std::ranges::all_of(cells.longitudes, [](double east) { return std::isfinite(east); }))
    return cells;
  const regrid::Intervals north = intervals_of(cf::Role::latitude, sorted_distinct(cells.latitudes), {});
  const regrid::Intervals east = intervals_of(cf::Role::longitude, sorted_distinct(cells.longitudes), {});
  make_room_for_corners(cells, 4);
  cells.are_boxes = true;
  for (Index row = 0; row < rows; ++row) {
    const Index j = count_below(north.centres, std::clamp(cells.latitudes[row], -90.0, 90.0));
    const Index i = count_below(east.centres, cells.longitudes[row]);
    for (Index k = 0; k < 4; ++k)
      set_corner(cells, row, k, {north.bounds[2 * j + up_of(k)], east.bounds[2 * i + right_of(k)]});
  }
  return cells;
}

void require_corners(const regrid::Polygons& cells, Corners corners) {
  if (corners == Corners::required && cells.corners == 0)
    throw input_error(
        "its points have no corners, and conservative regridding needs cells. Give a file that has them with "
        "<grid>, or use <regrid-method nearest>.");
}

/// The axes of the coordinates. None unless there are both.
std::vector<Index> axes_of_coordinates(const Domain& domain) {
  const Grid& grid = domain.grid;
  std::vector<Index> axes;
  for (const auto& [role, name] :
       {std::pair(cf::Role::latitude, grid.latitude), {cf::Role::longitude, grid.longitude}}) {
    const Variable* variable = domain.schema.find(name);
    if (const auto axis = grid.axis_for(role)) {
      axes.push_back(*axis);
    } else if (variable != nullptr) {
      for (const std::string& dimension : variable->dimensions)
        axes.push_back(grid.axis_of(dimension).value());
    } else {
      return {};
    }
  }
  return sorted_distinct(axes);
}

}  // namespace

std::vector<Index> horizontal_axes(const Domain& domain) {
  if (domain.rows.has_longitudes) return {0};
  if (std::vector<Index> axes = axes_of_coordinates(domain); !axes.empty()) return axes;
  const std::optional<Topology> topology = topology_of(domain);
  if (!topology || !cf::is_geographic(*topology->north)) return {};
  const Variable& faces = *topology->faces;
  return {domain.grid
              .axis_of(topology->is_on_nodes ? topology->north->dimensions[0]
                                             : faces.dimensions[face_axis_of(faces, domain.grid)])
              .value()};
}

Horizontal horizontal_of(const Domain& domain, const View& view, Corners corners, Journal& journal) {
  Horizontal horizontal;
  auto& [mesh, axes] = horizontal;
  axes = horizontal_axes(domain);
  if (axes.empty())
    throw input_error(
        "it lacks latitudes or longitudes, so it cannot be regridded. Give them with <grid> or "
        "<row-coords>.");
  if (std::optional<regrid::Mesh> rectilinear = rectilinear_mesh(domain, view, corners)) {
    mesh = std::move(*rectilinear);
    return horizontal;
  }
  for (const Index axis : axes) mesh.shape.push_back(domain.grid.axes[axis].length);
  regrid::Polygons& cells = mesh.cells.emplace<regrid::Polygons>();
  if (axes_of_coordinates(domain).empty()) {
    add_topology(cells, topology_of(domain).value(), domain.grid, view);
  } else {
    cells = centres_in(domain.grid, view, axes, mesh.shape);
    if (corners != Corners::skipped) add_corners(cells, mesh.shape, domain, view, journal);
  }
  require_corners(cells, corners);

  std::vector<regrid::Location> copies;
  for (const Index cell : copied_cells(domain, axes))
    copies.push_back(regrid::Location::at(cells.latitudes[cell], cells.longitudes[cell], cell));
  for (const Repeat& repeat : repeats_among(std::move(copies), mesh.shape))
    mesh.repeats.push_back(repeat.cell);
  return horizontal;
}

Horizontal horizontal_of(const Field& field, Corners corners, Journal& journal) {
  return about(field.subject(), [&] {
    if (!field.rows.has_longitudes) return horizontal_of(field, field.open_grid(), corners, journal);
    Horizontal horizontal{.axes = {0}};
    horizontal.mesh.shape = field.grid.shape();
    require_corners(horizontal.mesh.cells.emplace<regrid::Polygons>(rows_as_cells(field)), corners);
    return horizontal;
  });
}

}  // namespace eofkit::dataset
