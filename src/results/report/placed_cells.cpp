#include "results/report/placed_cells.hpp"

#include <cmath>
#include <numbers>
#include <unordered_map>

#include "cf/cell_geometry.hpp"
#include "core/text.hpp"
#include "dataset/grid/extent.hpp"
#include "dataset/grid/horizontal_cells.hpp"

namespace eofkit::html {
namespace {

// Beyond these the browser is slow, and the cells are as small as pixels.
constexpr Index most_curvilinear_cells = 200'000;
constexpr Index most_mesh_cells = 100'000;
constexpr Index most_stations = 20'000;

constexpr Index most_named_stations = 1000;
constexpr Index least_mesh = 200;  ///< Fewer places are drawn as stations.
constexpr double degree = std::numbers::pi / 180;

struct Position {
  double latitude = NAN;
  double longitude = NAN;

  [[nodiscard]] bool is_known() const { return cf::is_latitude(latitude) && std::abs(longitude) < 1e4; }
};

bool has_coordinates(const dataset::Grid& grid) { return !grid.latitude.empty() && !grid.longitude.empty(); }

struct RotatedPole : Position {
  double turn = 0;  ///< The rotated longitude of the true pole.
};

/// Unknown unless the field has rotated axes, and a grid mapping that places their north pole.
RotatedPole rotated_pole(const dataset::Field& field) {
  const auto mappings = cf::referenced(field.schema, field.variable, "grid_mapping");
  if (mappings.empty() || !field.grid.axis_for(cf::Role::rotated_latitude) ||
      !field.grid.axis_for(cf::Role::rotated_longitude))
    return {};
  const auto degrees = [&](const char* name, double otherwise) {
    const std::vector<double> numbers = mappings[0]->attributes.numbers(name);
    return numbers.empty() ? otherwise : numbers[0];
  };
  return {{degrees("grid_north_pole_latitude", NAN), degrees("grid_north_pole_longitude", NAN)},
          degrees("north_pole_grid_longitude", 0)};
}

Position unrotated(Position rotated, RotatedPole pole) {
  const cf::Vector v = cf::Vector::at(rotated.latitude, rotated.longitude - pole.turn);
  const double sine = std::sin(pole.latitude * degree);
  const double cosine = std::cos(pole.latitude * degree);
  return {std::asin(std::clamp(cosine * v.x + sine * v.z, -1.0, 1.0)) / degree,
          std::remainder(pole.longitude + 180 + std::atan2(v.y, sine * v.x - cosine * v.z) / degree, 360.0)};
}

/// Calls `visit(place, position)` for the places in order, and reads a batch at a time.
void for_each_position(const dataset::Field& field, const Plane& plane,
                       const std::function<void(Index, Position)>& visit) {
  using cf::Role;
  const bool is_rotated = !has_coordinates(field.grid);
  const RotatedPole pole = is_rotated ? rotated_pole(field) : RotatedPole();
  const Shape strides = strides_of(field.grid.shape());
  Shape shape;
  for (const Index axis : plane.axes) shape.push_back(field.grid.axes[axis].length);
  const BlockGrid batches = BlockGrid::of_size(shape, 128 * kibibyte);
  for (Index batch = 0, place = 0; batch < batches.count(); ++batch) {
    const Box box = batches.box(batch);
    Offsets offsets;
    for (std::size_t d = 0; d < box.size(); ++d)
      offsets.push_back(offsets_of(box[d], strides[plane.axes[d]]));
    std::vector<Index> points;
    for_each_offset(offsets, [&](Index point) { points.push_back(point); });
    std::vector<Position> positions(points.size());
    dataset::read_coordinate(field, is_rotated ? Role::rotated_latitude : Role::latitude, points,
                             [&](Index i, double degrees) { positions[i].latitude = degrees; });
    dataset::read_coordinate(field, is_rotated ? Role::rotated_longitude : Role::longitude, points,
                             [&](Index i, double degrees) { positions[i].longitude = degrees; });
    for (const Position position : positions)
      visit(place++, is_rotated ? unrotated(position, pole) : position);
  }
}

Json describe_positions(const char* kind, std::span<const Position> positions) {
  std::vector<double> latitudes;
  std::vector<double> longitudes;
  for (const Position position : positions) {
    latitudes.push_back(position.is_known() ? position.latitude : NAN);
    longitudes.push_back(position.is_known() ? position.longitude : NAN);
  }
  return {{"kind", kind}, {"latitudes", packed(latitudes)}, {"longitudes", packed(longitudes)}};
}

/// A block lies where its middle place does. A mean would be spoilt by the false coordinates of land.
Layout lay_out_curvilinear(const dataset::Field& field, const Plane& plane, Index most_cells) {
  const Index rows = field.grid.axes[plane.axes[0]].length;
  const Index columns = field.grid.axes[plane.axes[1]].length;
  const Merging merging = merging_for(rows, columns, most_cells);
  const Index width = ceil_div(columns, merging.columns);
  const auto cell_of = [=](Index place) {
    return place / columns / merging.rows * width + place % columns / merging.columns;
  };
  std::vector<Position> positions(ceil_div(rows, merging.rows) * width);
  for_each_position(field, plane, [&](Index place, Position position) {
    if (place / columns % merging.rows <= merging.rows / 2 &&
        place % columns % merging.columns <= merging.columns / 2 && position.is_known())
      positions[cell_of(place)] = position;
  });
  Json description = describe_positions("curvilinear", positions);
  description["columns"] = width;
  return {std::ssize(positions), cell_of, std::move(description), std::ssize(positions) < plane.places};
}

/// The side, in degrees, of so many squares that fill the box around the places.
double bin_side(const dataset::Field& field, const Plane& plane, Index bins) {
  dataset::Extent sines;
  dataset::Extent from_greenwich;
  dataset::Extent from_date_line;
  for_each_position(field, plane, [&](Index /*place*/, Position position) {
    if (!position.is_known()) return;
    sines.add(std::sin(position.latitude * degree));
    from_greenwich.add(std::remainder(position.longitude, 360.0));
    from_date_line.add(std::remainder(position.longitude - 180, 360.0));
  });
  const auto span = [](const dataset::Extent& extent) { return std::max(extent.most - extent.least, 1e-6); };
  return 1.02 *
         std::sqrt(span(sines) / degree * std::min(span(from_greenwich), span(from_date_line)) / real(bins));
}

/// Bins lie in rings of latitude, each with as many as fit.
Index bin_at(Position position, double side) {
  const double ring = std::floor((position.latitude + 90) / side);
  const double bins = std::ceil(360 / side * cf::cos_latitude((ring + 0.5) * side - 90));
  const double turns = position.longitude / 360;
  return static_cast<Index>(ring) * static_cast<Index>(360 / side + 2) +
         static_cast<Index>((turns - std::floor(turns)) * bins);
}

/// Only bins that hold a place become cells, at the mean of those, so coarse parts of a mesh get no holes.
Layout lay_out_bins(const dataset::Field& field, const Plane& plane, const char* kind, Index most_cells) {
  std::vector<std::int32_t> cells(plane.places, -1);
  std::vector<cf::Vector> sums;
  const auto fits = [&](double side) {
    std::unordered_map<Index, std::int32_t> numbers;
    sums.clear();
    for_each_position(field, plane, [&](Index place, Position position) {
      if (!position.is_known() || std::ssize(sums) > most_cells) return;
      cells[place] = numbers.try_emplace(bin_at(position, side), sums.size()).first->second;
      sums.resize(numbers.size());
      const cf::Vector own = cf::Vector::at(position.latitude, position.longitude);
      cf::Vector& sum = sums[cells[place]];
      sum = {sum.x + own.x, sum.y + own.y, sum.z + own.z};
    });
    return std::ssize(sums) <= most_cells;
  };
  for (double side = std::max(bin_side(field, plane, most_cells), 1e-6); !fits(side);) side *= 1.4;

  std::vector<Position> positions;
  for (const cf::Vector sum : sums)
    positions.push_back(
        {std::atan2(sum.z, std::hypot(sum.x, sum.y)) / degree, std::atan2(sum.y, sum.x) / degree});
  return {std::ssize(positions), [cells = std::move(cells)](Index place) { return Index{cells[place]}; },
          describe_positions(kind, positions), true};
}

std::vector<std::string> station_names(const dataset::Field& field, const Plane& plane) {
  std::vector<std::string> names;
  for (const dataset::Axis& axis : field.grid.axes) {
    if (names.empty() && axis.length == plane.places && plane.places <= most_named_stations)
      names = field.open_grid().names_along(axis.dimension);
  }
  for (std::string& name : names) name = clipped(name, 32);
  return names;
}

}  // namespace

std::vector<Index> placed_axes(const dataset::Field& field) {
  const dataset::Grid& grid = field.grid;
  std::vector<Index> axes;
  if (has_coordinates(grid)) {
    const std::vector<bool> is_horizontal = dataset::HorizontalCells::horizontal_axes(field);
    for (Index d = 0; d < std::ssize(grid.axes); ++d) {
      if (is_horizontal[d]) axes.push_back(d);
    }
  } else if (rotated_pole(field).is_known()) {
    axes = {grid.axis_for(cf::Role::rotated_latitude).value(),
            grid.axis_for(cf::Role::rotated_longitude).value()};
  }
  std::erase_if(axes, [&](Index axis) { return grid.axes[axis].length == 1; });
  return axes;
}

Layout lay_out_places(const dataset::Field& field, const Plane& plane, Index most_cells) {
  if (plane.axes.size() == 2)
    return lay_out_curvilinear(field, plane, std::min(most_cells, most_curvilinear_cells));
  const bool are_stations = cf::holds_stations(field.schema, field.variable) || plane.places < least_mesh;
  const char* kind = are_stations ? "stations" : "mesh";
  most_cells = std::min(most_cells, are_stations ? most_stations : most_mesh_cells);
  if (plane.places > most_cells) return lay_out_bins(field, plane, kind, most_cells);

  std::vector<Position> positions;
  for_each_position(field, plane, [&](Index /*place*/, Position position) { positions.push_back(position); });
  Json description = describe_positions(kind, positions);
  description["names"] = station_names(field, plane);
  return {plane.places, [](Index place) { return place; }, std::move(description)};
}

}  // namespace eofkit::html
