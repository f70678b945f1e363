#include "results/modes/point_columns.hpp"

#include "dataset/grid/cell_values.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::results {

PointColumns::PointColumns(const dataset::Field& field) : field_(field), view_(field.open_grid()) {
  for (Index axis = 0; axis < std::ssize(field.grid.axes); ++axis) add_axis(axis);
}

void PointColumns::add_axis(Index axis) {
  using Type = io::OutputColumn::Type;
  const dataset::Axis& own = field_.grid.axes[axis];
  const std::string name = !own.dimension.empty()         ? base_name(own.dimension)
                           : field_.grid.axes.size() == 1 ? "row"
                                                          : fmt::format("dim_{}", axis);
  const auto add = [&](std::string heading, Type type) -> io::OutputColumn& {
    along_axes_.push_back({axis, {.name = std::move(heading), .type = type}});
    return along_axes_.back().column;
  };
  const Schema& schema = view_.schema();
  const Variable* coordinate =
      own.coordinate.empty() ? schema.coordinate(own.dimension) : schema.find(own.coordinate);
  if (coordinate != nullptr && coordinate->shape == Shape{own.length})
    add(base_name(coordinate->name), Type::float64).numbers = view_.values(*coordinate);
  bool is_named = !along_axes_.empty() && along_axes_.back().axis == axis;
  const std::vector<const Variable*> auxiliaries = cf::coordinates_of(schema, field_.variable);
  for (const Variable& labels : schema.variables) {
    const bool names_stations = &labels == cf::names_along(schema, own.dimension);
    if (labels.type != ValueType::character || labels.rank() != 2 || labels.dimensions[0] != own.dimension ||
        !(names_stations || std::ranges::count(auxiliaries, &labels) > 0))
      continue;
    const bool stands_for_axis = names_stations && !std::exchange(is_named, true);
    add(stands_for_axis ? name : base_name(labels.name), Type::text).texts =
        dataset::read_strings(*view_.open(labels.name), labels);
  }
  if (!is_named) add(name, Type::integer);
}

std::vector<io::OutputColumn> PointColumns::at(std::span<const Index> points) const {
  const dataset::Grid& grid = field_.grid;
  const Shape strides = strides_of(grid.shape());
  std::vector<io::OutputColumn> columns;
  for (const auto& [axis, entries] : along_axes_) {
    io::OutputColumn column{.name = entries.name, .type = entries.type};
    for (const Index point : points) {
      const Index entry = point / strides[axis] % grid.axes[axis].length;
      if (entries.texts.empty())
        column.numbers.push_back(entries.numbers.empty() ? real(entry) : entries.numbers[entry]);
      if (!entries.texts.empty()) column.texts.push_back(entries.texts[entry]);
    }
    columns.push_back(std::move(column));
  }
  for (const std::string& name : {grid.latitude, grid.longitude}) {
    if (name.empty()) continue;
    io::OutputColumn column{.name = base_name(name), .numbers = std::vector<double>(points.size())};
    dataset::for_each_point(dataset::cell_values(grid, view_, view_[name]), grid.shape(), points,
                            [&](Index i, double degrees) { column.numbers[i] = degrees; });
    columns.push_back(std::move(column));
  }
  return columns;
}

}  // namespace eofkit::results
