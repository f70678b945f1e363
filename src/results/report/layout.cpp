#include "results/report/layout.hpp"

#include "results/report/placed_cells.hpp"

namespace eofkit::html {
namespace {

using cf::Role;

constexpr Index most_line_cells = 25'000;
constexpr Index most_grid_cells = 600'000;

/// The first with this role and more than one entry.
std::optional<Index> long_axis(const dataset::Grid& grid, Role role) {
  const auto found = std::ranges::find_if(
      grid.axes, [&](const dataset::Axis& axis) { return axis.role == role && axis.length > 1; });
  return found == grid.axes.end() ? std::nullopt : std::optional(found - grid.axes.begin());
}

Plane choose_axes(const dataset::Field& field) {
  const dataset::Grid& grid = field.grid;
  const auto latitude = long_axis(grid, Role::latitude);
  const auto longitude = long_axis(grid, Role::longitude);
  if (latitude && longitude) return {{*latitude, *longitude}};

  if (Plane plane = {placed_axes(field), true}; !plane.axes.empty()) return plane;

  const auto vertical = long_axis(grid, Role::vertical);
  std::vector<Index> axes;
  for (Index d = 0; d < std::ssize(grid.axes); ++d) {
    if (grid.axes[d].length > 1 && d != vertical) axes.push_back(d);
  }
  if (vertical) axes.insert(axes.begin(), *vertical);
  if (axes.size() > 2) axes.erase(axes.begin(), axes.end() - 2);
  return {axes};
}

Layout lay_out_along_axes(const dataset::Field& field, const Plane& plane, Index most_cells) {
  const bool is_line = plane.axes.size() < 2;
  Ruler y = is_line ? Ruler() : Ruler(field, plane.axes.front());
  Ruler x = plane.axes.empty() ? Ruler() : Ruler(field, plane.axes.back());
  const Merging merging = is_line
                              ? Merging{1, ceil_div(x.length(), std::min(most_cells, most_line_cells))}
                              : merging_for(y.length(), x.length(), std::min(most_cells, most_grid_cells));
  y.set_factor(merging.rows);
  x.set_factor(merging.columns);
  Json description = {{"x", x.describe()}, {"y", y.describe()}};
  const bool is_map = description["x"]["role"] == "longitude" && description["y"]["role"] == "latitude";
  description["kind"] = is_line ? "line" : is_map ? "grid" : "plane";
  return {y.cells() * x.cells(),
          [x, y](Index place) {
            return y.cell_of(place / x.length()) * x.cells() + x.cell_of(place % x.length());
          },
          std::move(description), merging.rows * merging.columns > 1};
}

}  // namespace

Plane plane_of(const dataset::Field& field) {
  Plane plane = choose_axes(field);
  for (const Index axis : plane.axes) plane.places *= field.grid.axes[axis].length;
  return plane;
}

Layout lay_out(const dataset::Field& field, const Plane& plane, Index most_cells) {
  return plane.is_placed ? lay_out_places(field, plane, most_cells)
                         : lay_out_along_axes(field, plane, most_cells);
}

}  // namespace eofkit::html
