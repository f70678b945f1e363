#include "dataset/mesh/corners.hpp"

#include "dataset/grid/cell_values.hpp"
#include "dataset/mesh/intervals.hpp"
#include "dataset/mesh/midway.hpp"
#include "dataset/views/projected.hpp"
#include "io/limits.hpp"

namespace eofkit::dataset {
namespace {

bool has_neighbours(const Shape& shape) {
  return shape.size() >= 2 && std::min(shape.back(), shape.rbegin()[1]) >= 2;
}

/// The known corners of a cell.
void gather_corners(const regrid::Polygons& cells, Index cell, std::vector<Vector>& corners) {
  corners.clear();
  for (Index k = cell * cells.corners; k < (cell + 1) * cells.corners; ++k) {
    const auto corner = Vector::at(cells.corner_latitudes[k], cells.corner_longitudes[k]);
    if (!corner.is_missing()) corners.push_back(corner);
  }
}

/// Judged by the majority of some cells, since land may have anything.
bool corners_fit_centres(const regrid::Polygons& cells) {
  std::vector<Vector> corners;
  Index balance = 0;
  const Index count = std::ssize(cells.latitudes);
  for (Index cell = 0; cell < count; cell += ceil_div(count, 4 * kibibyte)) {
    const auto centre = Vector::at(cells.latitudes[cell], cells.longitudes[cell]);
    gather_corners(cells, cell, corners);
    if (!centre.is_missing()) balance += cf::surrounds(corners, centre) ? 1 : -1;
  }
  return balance >= 0;
}

/// Some files list four corners row by row, so that two sides would cross.
void uncross(regrid::Polygons& cells, Index cell, std::span<const Vector> corners) {
  const auto at = [&](Index k) { return corners[k % 4]; };
  const auto turn_at = [&](Index k) { return dot(cross(at(k) - at(k + 3), at(k + 1) - at(k)), at(k)); };
  const std::array turns = {turn_at(0), turn_at(1), turn_at(2), turn_at(3)};
  if (!(turns[0] * turns[2] < 0 && turns[1] * turns[3] < 0)) return;
  const Index first = 4 * cell + (turns[0] * turns[1] > 0 ? 2 : 1);
  std::swap(cells.corner_latitudes[first], cells.corner_latitudes[first + 1]);
  std::swap(cells.corner_longitudes[first], cells.corner_longitudes[first + 1]);
}

/// Whether corners lie around their centre, and not far beyond its neighbours.
bool are_plausible(const std::vector<Vector>& corners, std::span<const Vector> centres, Index cell,
                   const Shape& shape) {
  const Index columns = shape.back();
  const Index rows = shape.rbegin()[1];
  const Index row = cell / columns % rows;
  double step = NAN;
  for (const auto& [offset, exists] : {std::pair(Index{-1}, cell % columns > 0),
                                       {1, cell % columns + 1 < columns},
                                       {-columns, row > 0},
                                       {columns, row + 1 < rows}}) {
    if (exists) step = std::fmax(step, length(centres[cell + offset] - centres[cell]));
  }
  return corners.size() >= 3 && cf::surrounds(corners, centres[cell]) &&
         std::ranges::none_of(corners,
                              [&](Vector corner) { return length(corner - centres[cell]) > 4 * step; });
}

/// A curvilinear cell whose corners are wrong gets those midway to its neighbours.
void mend_corners(regrid::Polygons& cells, const Shape& shape) {
  const bool can_mend = has_neighbours(shape) && cells.corners >= 4;
  if (!can_mend && cells.corners != 4) return;
  std::vector<Index> wrong;
  std::vector<Vector> centres =
      can_mend ? directions_of(cells.latitudes, cells.longitudes) : std::vector<Vector>();
  std::vector<Vector> corners;
  for (Index cell = 0; cell < std::ssize(cells.latitudes); ++cell) {
    if (std::isnan(cells.latitudes[cell])) continue;
    gather_corners(cells, cell, corners);
    if (cells.corners == 4 && corners.size() == 4) uncross(cells, cell, corners);
    if (can_mend && !are_plausible(corners, centres, cell, shape)) wrong.push_back(cell);
  }
  centres = std::vector<Vector>();
  if (!wrong.empty()) replace_by_midway_corners(cells, shape, wrong);
}

bool add_stated_corners(regrid::Polygons& cells, const Shape& shape, const Domain& domain, const View& view,
                        Journal& journal) {
  if (!states_corners(domain)) return false;
  const auto read = [&](const std::string& coordinate) {
    const Variable& bounds = *cf::bounds_of(view.schema(), view[coordinate]);
    cells.corners = bounds.shape.back();
    about(bounds.name, [&] { io::check_count(cells.corners, most_corners, "corner"); });
    const CellValues values = cell_values(domain.grid, view, bounds);
    return values.read(whole(values.footprint));
  };
  cells.corner_latitudes = read(domain.grid.latitude);
  cells.corner_longitudes = read(domain.grid.longitude);
  for (std::size_t k = 0; k < cells.corner_latitudes.size(); ++k) {
    if (!cf::is_latitude(cells.corner_latitudes[k]) || !(std::abs(cells.corner_longitudes[k]) <= 1e4))
      cells.corner_latitudes[k] = cells.corner_longitudes[k] = NAN;
    cells.corner_latitudes[k] = std::clamp(cells.corner_latitudes[k], -90.0, 90.0);
  }
  if (corners_fit_centres(cells)) {
    mend_corners(cells, shape);
    return true;
  }
  journal.notice("{}: the bounds of {} do not enclose its values, and are ignored.", domain.grid_path,
                 domain.grid.latitude);
  make_room_for_corners(cells, 0);
  return false;
}

/// From the edges along x and y. A mapping that does not give the file's own centres is passed over.
bool add_projected_corners(regrid::Polygons& cells, const Shape& shape, const Domain& domain,
                           const View& view) {
  const std::optional<MapGrid> map = map_grid_of(view.schema(), domain.variable);
  if (!map || !has_neighbours(shape) || volume(shape) != map->x->shape[0] * map->y->shape[0]) return false;
  const auto intervals_along = [&](const Variable& coordinate, cf::Role if_rotated) {
    const MapAxis axis = read_map_axis(view, *map, coordinate);
    return intervals_of(map->is_rotated ? if_rotated : cf::Role::other, axis.centres, axis.bounds);
  };
  const regrid::Intervals x = intervals_along(*map->x, cf::Role::longitude);
  const regrid::Intervals y = intervals_along(*map->y, cf::Role::latitude);
  const bool is_y_first = domain.grid.axis_of(map->y->name) < domain.grid.axis_of(map->x->name);
  const auto indices_of = [&](Index cell) {
    return is_y_first ? std::array{cell % shape.back(), cell / shape.back()}
                      : std::array{cell / shape.back(), cell % shape.back()};
  };
  const auto direction_of = [&](double east, double north) {
    const cf::Place place = map->unproject(east, north);
    return Vector::at(place.latitude, place.longitude);
  };
  for (Index cell = 0; cell < volume(shape); cell += ceil_div(volume(shape), 61)) {
    const auto [i, j] = indices_of(cell);
    const Vector centre = direction_of(x.centres[i], y.centres[j]);
    if (length(Vector::at(cells.latitudes[cell], cells.longitudes[cell]) - centre) >
        0.02 * length(direction_of(x.bounds[2 * i], y.bounds[2 * j]) - centre))
      return false;
  }

  const std::vector<double> eastings = sorted_distinct(x.bounds);
  const std::vector<double> northings = sorted_distinct(y.bounds);
  std::vector<cf::Place> places;
  places.reserve(eastings.size() * northings.size());
  for (const double north : northings) {
    for (const double east : eastings) places.push_back(map->unproject(east, north));
  }
  make_room_for_corners(cells, 4);
  for (Index cell = 0; cell < std::ssize(cells.latitudes); ++cell) {
    const auto [i, j] = indices_of(cell);
    for (Index k = 0; k < 4; ++k) {
      const cf::Place& place = places[count_below(northings, y.bounds[2 * j + up_of(k)]) * eastings.size() +
                                      count_below(eastings, x.bounds[2 * i + right_of(k)])];
      set_corner(cells, cell, k, {place.latitude, place.longitude});
    }
  }
  return true;
}

/// The points at the corners of the tracer cells of POP, CICE, NEMO, MOM, ROMS and MITgcm, and as xESMF
/// names them.
std::vector<Staggered> staggered_grids(const View& view) {
  std::vector<Staggered> found;
  for (const auto& [north, east] : {std::pair("ULAT", "ULONG"),
                                    {"ULAT", "ULON"},
                                    {"gphif", "glamf"},
                                    {"geolat_c", "geolon_c"},
                                    {"lat_psi", "lon_psi"},
                                    {"YG", "XG"},
                                    {"lat_b", "lon_b"}}) {
    const Variable* latitude = view.schema().find(north);
    const Variable* longitude = view.schema().find(east);
    if (latitude == nullptr || longitude == nullptr || !latitude->has_numbers(2) ||
        !longitude->has_numbers(2) || latitude->shape != longitude->shape)
      continue;
    std::vector<Vector> places = directions_of(view.values(*latitude), view.values(*longitude));
    found.push_back({latitude->shape, std::move(places)});
  }
  return found;
}

/// The bounds of each ring. If the file's areas are those of bands from pole to pole, as Gaussian weights
/// are, the bands have them.
std::vector<double> bands_of(const Rings& rings, const Domain& domain, const View& view) {
  std::vector<double> midway = intervals_of(cf::Role::latitude, rings.latitudes, {}).bounds;
  const Variable* stated = view.schema().resolve(cf::measure_name(domain.variable, "area"), domain.variable);
  if (stated == nullptr || !stated->has_numbers(1) || stated->shape[0] != rings.points.back().end)
    return midway;
  const std::vector<double> areas = view.values(*stated);
  std::vector<double> sums = {0};
  for (std::size_t r = 0; r < rings.points.size(); ++r)
    sums.push_back(sums.back() + areas[rings.points[r].begin] / std::abs(rings.steps[r]));
  const double sign = rings.latitudes[0] > rings.latitudes[1] ? 1 : -1;
  const auto edge_at = [&](std::size_t r) {
    return sign * std::asin(1 - 2 * sums[r] / sums.back()) / cf::radians_per_degree;
  };
  std::vector<double> bounds;
  for (std::size_t r = 0; r < rings.points.size(); ++r) {
    const auto [south, north] = std::minmax({edge_at(r), edge_at(r + 1)});
    if (!(south <= rings.latitudes[r] && rings.latitudes[r] <= north)) return midway;
    bounds.insert(bounds.end(), {south, north});
  }
  return bounds;
}

void add_ring_corners(regrid::Polygons& cells, const Domain& domain, const View& view) {
  std::optional<Rings> rings = rings_in(cells.latitudes, cells.longitudes);
  if (!rings && domain.variable.attributes.text("GRIB_gridType").starts_with("reduced"))
    rings = rings_in(cells.latitudes, cells.longitudes, true);
  if (!rings) return;
  const std::vector<double> bands = bands_of(*rings, domain, view);
  make_room_for_corners(cells, 4);
  cells.are_boxes = true;
  for (std::size_t r = 0; r < rings->points.size(); ++r) {
    const Range ring = rings->points[r];
    const double step = rings->steps[r];
    for (Index cell = ring.begin; cell < ring.end; ++cell) {
      for (Index k = 0; k < 4; ++k) {
        const double steps = real(cell - ring.begin) + std::copysign(0.5, step) * real(2 * right_of(k) - 1);
        set_corner(cells, cell, k, {bands[2 * r + up_of(k)], cells.longitudes[ring.begin] + steps * step});
      }
    }
  }
}

}  // namespace

bool states_corners(const Domain& domain) {
  const auto bounds_of = [&](const std::string& name) {
    const Variable* coordinate = domain.schema.find(name);
    return coordinate == nullptr ? nullptr : cf::bounds_of(domain.schema, *coordinate);
  };
  const Variable* north = bounds_of(domain.grid.latitude);
  const Variable* east = bounds_of(domain.grid.longitude);
  return north != nullptr && east != nullptr && north->shape == east->shape && north->shape.back() >= 3 &&
         without(north->dimensions, north->rank() - 1) == without(east->dimensions, east->rank() - 1);
}

void add_corners(regrid::Polygons& cells, const Shape& shape, const Domain& domain, const View& view,
                 Journal& journal) {
  if (add_stated_corners(cells, shape, domain, view, journal)) return;
  if (const auto topology = shape.size() == 1 ? topology_of(domain) : std::nullopt;
      topology && cf::is_geographic(*topology->north) &&
      shape[0] == (topology->is_on_nodes
                       ? topology->north->shape[0]
                       : topology->faces->shape[face_axis_of(*topology->faces, domain.grid)])) {
    add_topology(cells, *topology, domain.grid, view);
    if (corners_fit_centres(cells)) return;
    throw input_error("the faces in {} do not enclose the points of {}. Check its start_index.",
                      topology->faces->name, domain.grid.latitude);
  }
  if (add_projected_corners(cells, shape, domain, view)) return;
  if (has_neighbours(shape)) return add_midway_corners(cells, shape, staggered_grids(view));
  if (shape.size() == 1 && !cf::holds_stations(domain.schema, domain.variable))
    add_ring_corners(cells, domain, view);
}

}  // namespace eofkit::dataset
