#include "dataset/grid.hpp"

#include <array>
#include <cmath>

#include "core/text.hpp"
#include "dataset/values.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index longest_axis = 10'000'000;

Grid bare_grid(const Variable& field, Index sample_axis) {
  Grid grid;
  for (Index axis = 0; axis < field.rank(); ++axis) {
    if (axis != sample_axis) grid.axes.push_back({field.dimensions[axis], field.shape[axis]});
  }
  return grid;
}

/// All of a small coordinate; the start, middle and end of a large one.
std::vector<double> landmark_values(const storage::File& file, const Variable& coordinate) {
  const BlockGrid blocks = BlockGrid::of_size(coordinate.shape, 16 * kibibyte);
  if (blocks.count() <= 3) return read_values(file, coordinate);
  const auto array = file.open(coordinate.name);
  std::vector<double> values;
  for (const Index block : {Index{0}, blocks.count() / 2, blocks.count() - 1}) {
    const std::vector<double> part = read_values(*array, coordinate, blocks.box(block));
    values.insert(values.end(), part.begin(), part.end());
  }
  return values;
}

std::vector<Landmarks> read_landmarks(const storage::File& file, const Schema& schema, const Variable& field,
                                      const Grid& grid) {
  std::vector<const Variable*> coordinates;
  for (const Axis& axis : grid.axes) {
    if (const Variable* coordinate = schema.coordinate(axis.dimension)) coordinates.push_back(coordinate);
  }
  for (const Variable* auxiliary : cf::referenced(schema, field, "coordinates")) {
    const bool places_points = is_numeric(auxiliary->type) && cf::role_of(*auxiliary).role != cf::Role::other;
    if (places_points && grid.carries(*auxiliary) && std::ranges::count(coordinates, auxiliary) == 0) {
      coordinates.push_back(auxiliary);
    }
  }
  std::vector<Landmarks> landmarks;
  for (const Variable* coordinate : coordinates)
    landmarks.push_back({coordinate->name, landmark_values(file, *coordinate)});
  return landmarks;
}

std::string describe_shape(const Grid& grid) {
  std::vector<std::string> parts;
  for (const Axis& axis : grid.axes) {
    parts.push_back(
        fmt::format("{}{}{}", base_name(axis.dimension), axis.dimension.empty() ? "" : "=", axis.length));
  }
  return "(" + join(parts) + ")";
}

/// Allows 1e-4, or the rounding of a large coordinate to float32.
bool nearly_equal(double a, double b) {
  return std::abs(a - b) <= 1e-4 + 1.2e-7 * std::abs(a) || (std::isnan(a) && std::isnan(b));
}

}  // namespace

Shape Grid::shape() const {
  Shape lengths;
  for (const Axis& axis : axes) lengths.push_back(axis.length);
  return lengths;
}

bool Grid::carries(const Variable& variable) const {
  for (Index d = 0; d < variable.rank(); ++d) {
    const auto axis = std::ranges::find(axes, variable.dimensions[d], &Axis::dimension);
    if (axis == axes.end() || axis->dimension.empty() || axis->length != variable.shape[d]) return false;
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

Grid read_grid(const storage::File& file, const Schema& schema, const Variable& field, Index sample_axis,
               Journal& journal) {
  Grid grid = bare_grid(field, sample_axis);
  for (Axis& axis : grid.axes) {
    const Variable* coordinate = cf::axis_coordinate(schema, field, axis.dimension);
    if (coordinate == nullptr || !grid.carries(*coordinate)) continue;
    const cf::RoleMatch match = cf::role_of(*coordinate);

    if (axis.length > longest_axis) {
      throw input_error("the axis {} has {} values, and the limit is {}.", coordinate->name, axis.length,
                        longest_axis);
    }
    if (match.guessed) {
      constexpr std::array meanings = {"", "latitude in degrees", "longitude in degrees",
                                       "the vertical axis"};
      journal.notice(fmt::format("{} is taken to be {} from its name alone.", coordinate->name,
                                 meanings.at(static_cast<std::size_t>(match.role))));
    }
    axis.role = match.role;
    axis.centres = read_values(file, *coordinate);
    if (const Variable* bounds = cf::bounds_of(schema, *coordinate);
        bounds != nullptr && bounds->shape[1] == 2) {
      axis.bounds = read_values(file, *bounds);
    }
  }
  grid.landmarks = read_landmarks(file, schema, field, grid);
  return grid;
}

std::string grid_difference(const Grid& grid, const storage::File& file, const Schema& schema,
                            const Variable& field, Index sample_axis) {
  const Grid other = bare_grid(field, sample_axis);
  if (describe_shape(other) != describe_shape(grid)) {
    return fmt::format("its points are {} and not {}", describe_shape(other), describe_shape(grid));
  }
  for (const Landmarks& expected : grid.landmarks) {
    const Variable* coordinate = schema.find(expected.variable);
    if (coordinate == nullptr || !other.carries(*coordinate))
      return "it lacks the coordinate " + expected.variable;
    const std::vector<double> found = landmark_values(file, *coordinate);
    if (found.size() != expected.values.size()) return "its " + expected.variable + " has another shape";
    if (const auto [a, b] = std::ranges::mismatch(found, expected.values, nearly_equal); a != found.end()) {
      return fmt::format("its {} has {:.9g} in place of {:.9g}", expected.variable, *a, *b);
    }
  }
  return {};
}

}  // namespace eofkit::dataset
