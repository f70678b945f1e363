#include "dataset/catalog/grid_signature.hpp"

#include <cmath>

#include "cf/sphere.hpp"
#include "dataset/grid/grid.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::dataset {
namespace {

/// All of a small coordinate; the start, middle and end of a large one.
std::vector<double> some_values(const View& view, const Variable& coordinate) {
  const BlockGrid blocks = BlockGrid::of_size(coordinate.shape, 16 * kibibyte);
  if (blocks.count() <= 3) return view.values(coordinate);
  const auto array = view.open(coordinate.name);
  std::vector<double> values;
  for (const Index block : {Index{0}, blocks.count() / 2, blocks.count() - 1})
    append(values, read_values(*array, coordinate, blocks.box(block)));
  return values;
}

/// That of the same name, or for an axis that of the same place and role, as ERA5's `pressure_level` is to
/// its older `level`.
const Variable* counterpart(const std::string& name, const Variable& points, const FieldView& other) {
  const Schema& schema = other.view.schema();
  const auto axis = points.axis_of(name);
  const Variable* found = axis ? schema.coordinate(other.points().dimensions[*axis]) : nullptr;
  if (found == nullptr) found = schema.find(name);
  return found != nullptr && (found->name == name || cf::role_of(*found).role != cf::Role::other) ? found
                                                                                                  : nullptr;
}

bool nearly_equal(double a, double b) {
  return std::abs(a - b) <= cf::tolerance_at(a) || (std::isnan(a) && std::isnan(b));
}

}  // namespace

GridSignature::GridSignature(const FieldView& file)
    : sample_axis_(file.axis.position), points_(file.points()) {
  const Schema& schema = file.view.schema();
  const Grid grid = bare_grid(file);
  const std::vector<const Variable*> named = cf::coordinates_of(schema, file.variable());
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
  for (const std::string& dimension : points_.dimensions) {
    const bool is_placed = std::ranges::any_of(coordinates_, [&](const Coordinate& one) {
      const Variable& coordinate = file.view[one.name];
      return coordinate.axis_of(dimension) && cf::is_geographic(coordinate);
    });
    names_.push_back(is_placed ? std::vector<std::string>() : file.view.names_along(dimension));
  }
}

std::string GridSignature::difference(const FieldView& other) const {
  if (other.axis.position != sample_axis_) return "its dimensions come in another order";
  const Variable points = other.points();
  const auto is_alike = [&](const std::string& own, const std::string& first) {
    return base_name(own) == base_name(first) ||
           (!points_.axis_of(own) && std::ranges::count(coordinates_, first, &Coordinate::name) > 0);
  };
  if (points.shape != points_.shape || !std::ranges::equal(points.dimensions, points_.dimensions, is_alike))
    return fmt::format("its points are {} and not {}", describe_shape(points), describe_shape(points_));
  for (const auto& [name, expected] : coordinates_) {
    const Variable* coordinate = counterpart(name, points_, other);
    if (coordinate == nullptr || !bare_grid(other).carries(*coordinate))
      return "it lacks the coordinate " + name;
    const std::vector<double> found = some_values(other.view, *coordinate);
    if (found.size() != expected.size()) return "its " + name + " has another shape";
    if (const auto [a, b] = std::ranges::mismatch(found, expected, nearly_equal); a != found.end())
      return fmt::format("its {} has {:.9g} in place of {:.9g}", name, *a, *b);
  }
  for (std::size_t d = 0; d < names_.size(); ++d) {
    if (names_[d].empty()) continue;
    const std::vector<std::string> found = other.view.names_along(points.dimensions[d]);
    if (const auto [a, b] = std::ranges::mismatch(found, names_[d]); a != found.end())
      return fmt::format("its {} has '{}' in place of '{}'", base_name(points.dimensions[d]), *a, *b);
  }
  return {};
}

}  // namespace eofkit::dataset
