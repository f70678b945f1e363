// Cell sizes that are worked out from coordinates.

#include <cmath>
#include <functional>

#include "cf/cell_geometry.hpp"
#include "cf/sphere.hpp"
#include "dataset/mesh/layouts.hpp"
#include "dataset/weights/cell_sizes.hpp"

namespace eofkit::dataset {
namespace {

using cf::Role;
using Rule = CellFactor::Rule;

Role unrotated(Role role) {
  return role == Role::rotated_latitude    ? Role::latitude
         : role == Role::rotated_longitude ? Role::longitude
                                           : role;
}

const Axis& checked_axis(const Field& field, Index position) {
  const Axis& axis = field.grid.axes[position];
  for (const double centre : axis.centres) {
    if (std::isfinite(centre) && (unrotated(axis.role) != Role::latitude || cf::is_latitude(centre)))
      continue;
    throw input_error(
        "the coordinate {} holds {:g}, so cells have no size. Correct it, or use <weights none>.",
        axis.coordinate, centre);
  }
  return axis;
}

void note_stray_bounds(const Field& field, const std::string& coordinate, Journal& journal) {
  journal.notice("{}: the bounds of {} do not enclose its values, and are ignored.", field.grid_path,
                 coordinate);
}

Sizes along_axes(const Field& field, Role northward, Role eastward, Journal& journal) {
  Sizes sizes;
  for (const auto axis : {field.grid.axis_for(northward), field.grid.axis_for(eastward)}) {
    if (axis) sizes.multiply(sizes_along(field, *axis, journal));
  }
  return sizes;
}

/// Judged by the majority of some cells in the middle, since land may have no coordinates.
Sizes from_corners(const Field& field, const View& view, Journal& journal) {
  const Variable& latitude = view[field.grid.latitude];
  const Variable& longitude = view[field.grid.longitude];
  const Variable* north = cf::bounds_of(view.schema(), latitude);
  const Variable* east = cf::bounds_of(view.schema(), longitude);
  if (north == nullptr || east == nullptr || north->shape != east->shape || north->shape.back() < 3)
    return {};
  const Index count = north->shape.back();
  if (count > most_corners)
    throw input_error("{} gives {} corners for a cell, and the limit is {}.", north->name, count,
                      most_corners);

  const BlockGrid blocks = BlockGrid::of_size(latitude.shape, 4 * kibibyte);
  const Box box = blocks.box(blocks.count() / 2);
  const Box wider = with(box, latitude.rank(), Range{0, count});
  const std::array found = {view.values(latitude, box), view.values(longitude, box),
                            view.values(*north, wider), view.values(*east, wider)};
  Index balance = 0;
  for (Index cell = 0; cell < volume(box); ++cell) {
    const auto centre = cf::Vector::at(found[0][cell], found[1][cell]);
    std::vector<cf::Vector> corners;
    for (Index i = cell * count; i < (cell + 1) * count; ++i)
      corners.push_back(cf::Vector::at(found[2][i], found[3][i]));
    if (!centre.is_missing()) balance += cf::surrounds(corners, centre) ? 1 : -1;
  }
  if (balance >= 0)
    return {.factors = {{Rule::corners, {north->name, east->name}}},
            .sources = {"the corners in " + north->name}};
  note_stray_bounds(field, latitude.name, journal);
  return {};
}

Sizes from_neighbours(const Field& field, const View& view) {
  const Variable& latitude = view[field.grid.latitude];
  const Variable& longitude = view[field.grid.longitude];
  if (latitude.rank() < 2 || std::min(latitude.shape.rbegin()[0], latitude.shape.rbegin()[1]) < 2) return {};
  Sizes sizes{.sources = {fmt::format("{} and {} midpoints", latitude.name, longitude.name)}};
  if (const std::optional<HiddenAxes> axes = hidden_axes(field.grid, view)) {
    sizes.along_axes = {{axes->positions[0], cf::cell_sizes(Role::latitude, axes->centres[0], {}).sizes},
                        {axes->positions[1], cf::cell_sizes(Role::longitude, axes->centres[1], {}).sizes}};
  } else {
    sizes.factors = {{Rule::neighbours, {latitude.name, longitude.name}}};
  }
  return sizes;
}

Sizes from_rings(const Field& field, const View& view) {
  const Variable& latitude = view[field.grid.latitude];
  if (latitude.rank() != 1) return {};
  const std::optional<Rings> rings = rings_in(view.values(latitude), view.values(view[field.grid.longitude]));
  if (!rings) return {};
  const std::vector<double> bands = cf::cell_sizes(Role::latitude, rings->latitudes, {}).sizes;
  std::vector<double> areas;
  for (std::size_t r = 0; r < bands.size(); ++r)
    areas.insert(areas.end(), rings->points[r].size(), bands[r] / real(rings->points[r].size()));
  return {.along_axes = {{field.grid.axis_of(latitude.dimensions[0]).value(), std::move(areas)}},
          .sources = {"the rings of " + latitude.name}};
}

Sizes from_mesh(const Field& field) {
  const std::optional<Topology> mesh = topology_of(field);
  if (!mesh) return {};
  return {.factors = {{mesh->is_on_nodes ? Rule::mesh_nodes : Rule::mesh_faces,
                       {mesh->north->name, mesh->east->name, mesh->faces->name}}},
          .sources = {"the faces in " + mesh->faces->name}};
}

/// The steps along x and y, on a map whose projection is not known.
Sizes from_plane(const Field& field) {
  Sizes sizes;
  for (Index d = 0; d < std::ssize(field.grid.axes); ++d) {
    const Variable* coordinate = field.schema.coordinate(field.grid.axes[d].dimension);
    if (coordinate == nullptr || cf::projected_axis(*coordinate) == 0 || !field.grid.carries(*coordinate))
      continue;
    const View view = field.open_grid();
    const std::vector<double> centres = view.values(*coordinate);

    if (!std::ranges::all_of(centres, [](double centre) { return std::isfinite(centre); })) return {};
    sizes.multiply({.along_axes = {{d, cf::cell_sizes(Role::other, centres, view.bounds(*coordinate)).sizes}},
                    .sources = {"the steps of " + base_name(coordinate->name)}});
  }
  return sizes;
}

}  // namespace

bool numbers_levels(const Field& field, const Axis& axis) {
  const auto skips = [](double a, double b) { return std::abs(b - a) != 1; };
  const Variable& levels = *field.schema.find(axis.coordinate);
  if (cf::measures_levels(levels) || axis.length <= 1) return false;
  return levels.attributes.text("standard_name") == "model_level_number" ||
         (axis.centres[0] == std::floor(axis.centres[0]) &&
          std::ranges::adjacent_find(axis.centres, skips) == axis.centres.end());
}

bool is_regular(const Grid& grid) {
  const auto is_even = [&](Role role) {
    const auto position = grid.axis_for(role);
    if (!position) return role == Role::longitude && grid.longitude.empty();
    const std::vector<double>& centres = grid.axes[*position].centres;

    // The steps of a Gaussian grid differ by a hundredth.
    return std::ranges::adjacent_find(centres, [&](double a, double b) {
             return !(std::abs(cf::degrees_apart(a, b) / cf::degrees_apart(centres[0], centres[1]) - 1) <
                      0.02);
           }) == centres.end();
  };
  return is_even(Role::latitude) && is_even(Role::longitude);
}

Sizes cosines_of_latitude(const Field& field) {
  if (const auto position = field.grid.axis_for(Role::latitude)) {
    const Axis& axis = checked_axis(field, *position);
    std::vector<double> cosines(axis.length);
    std::ranges::transform(axis.centres, cosines.begin(), cf::cos_latitude);
    return {.along_axes = {{*position, std::move(cosines)}}, .sources = {base_name(axis.coordinate)}};
  }
  if (field.grid.latitude.empty()) return {};
  return {.factors = {{Rule::cosine, {field.grid.latitude}}}, .sources = {field.grid.latitude}};
}

Sizes sizes_along(const Field& field, Index axis, Journal& journal) {
  const Axis& along = checked_axis(field, axis);
  cf::CellSizes cells = cf::cell_sizes(unrotated(along.role), along.centres, along.bounds);
  if (cells.source == cf::CellSizes::Source::midpoints_despite_bounds)
    note_stray_bounds(field, along.coordinate, journal);
  return {.along_axes = {{axis, std::move(cells.sizes)}},
          .sources = {fmt::format("{} {}", base_name(along.coordinate),
                                  cells.source == cf::CellSizes::Source::bounds ? "bounds" : "midpoints")}};
}

Sizes areas_from_coordinates(const Field& field, Journal& journal) {
  const Grid& grid = field.grid;
  if (const auto latitudes = grid.axis_for(Role::latitude)) {
    refuse_nominal_axes(field, grid.axes[*latitudes], phrase(", or choose <weights coslat>"));
    return along_axes(field, Role::latitude, Role::longitude, journal);
  }
  const bool has_places =
      !grid.latitude.empty() && !grid.longitude.empty() &&
      field.schema.find(grid.latitude)->dimensions == field.schema.find(grid.longitude)->dimensions;
  const std::optional<View> view = has_places ? std::optional(field.open_grid()) : std::nullopt;
  Sizes sizes = view ? from_corners(field, *view, journal) : Sizes();
  if (!sizes.is_found()) sizes = from_mesh(field);
  if (!sizes.is_found() && grid.axis_for(Role::rotated_latitude))
    sizes = along_axes(field, Role::rotated_latitude, Role::rotated_longitude, journal);
  if (!sizes.is_found() && view) sizes = from_neighbours(field, *view);
  if (!sizes.is_found() && view && !cf::holds_stations(field.schema, field.variable))
    sizes = from_rings(field, *view);
  return sizes.is_found() ? sizes : from_plane(field);
}

}  // namespace eofkit::dataset
