#include "dataset/landmarks.hpp"

#include <cmath>

#include "dataset/grid.hpp"
#include "dataset/values.hpp"

namespace eofkit::dataset {
namespace {

/// All of a small coordinate; the start, middle and end of a large one.
std::vector<double> some_values(const View& view, const Variable& coordinate) {
  const BlockGrid blocks = BlockGrid::of_size(coordinate.shape, 16 * kibibyte);
  if (blocks.count() <= 3) return view.values(coordinate);
  const auto array = view.open(coordinate.name);
  std::vector<double> values;
  for (const Index block : {Index{0}, blocks.count() / 2, blocks.count() - 1})
    std::ranges::copy(read_values(*array, coordinate, blocks.box(block)), std::back_inserter(values));
  return values;
}

std::string shape_of_points(const Presented& file) {
  return describe_shape(without_axis(file.variable(), file.axis.position));
}

/// Allows 1e-4, or the rounding of a large coordinate to float32.
bool nearly_equal(double a, double b) {
  return std::abs(a - b) <= 1e-4 + 1.2e-7 * std::abs(a) || (std::isnan(a) && std::isnan(b));
}

}  // namespace

Landmarks::Landmarks(const Presented& file)
    : sample_axis_(file.axis.position), shape_(shape_of_points(file)) {
  const Schema& schema = file.view.schema();
  const Grid grid = bare_grid(file);
  const std::vector<const Variable*> named = cf::referenced(schema, file.variable(), "coordinates");
  const bool names_none =
      std::ranges::none_of(named, [](const Variable* variable) { return variable->rank() > 0; });
  for (const Variable& variable : schema.variables) {
    if (!is_numeric(variable.type) || variable.name == file.field || !grid.carries(variable)) continue;
    const cf::Role role = cf::role_of(variable).role;
    const bool places_points = std::ranges::count(named, &variable) > 0
                                   ? role != cf::Role::other
                                   : names_none && cf::is_geographic(role) && variable.rank() > 0;
    if (places_points || schema.coordinate(variable.name) != nullptr)
      coordinates_.push_back({variable.name, some_values(file.view, variable)});
  }
}

std::string Landmarks::difference(const Presented& other) const {
  if (other.axis.position != sample_axis_) return "its dimensions come in another order";
  if (shape_of_points(other) != shape_)
    return fmt::format("its points are {} and not {}", shape_of_points(other), shape_);
  for (const auto& [name, expected] : coordinates_) {
    const Variable* coordinate = other.view.schema().find(name);
    if (coordinate == nullptr || !bare_grid(other).carries(*coordinate))
      return "it lacks the coordinate " + name;
    const std::vector<double> found = some_values(other.view, *coordinate);
    if (found.size() != expected.size()) return "its " + name + " has another shape";
    if (const auto [a, b] = std::ranges::mismatch(found, expected, nearly_equal); a != found.end())
      return fmt::format("its {} has {:.9g} in place of {:.9g}", name, *a, *b);
  }
  return {};
}

}  // namespace eofkit::dataset
