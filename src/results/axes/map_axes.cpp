#include "results/axes/map_axes.hpp"

#include <cmath>

#include "core/text.hpp"
#include "dataset/views/values.hpp"
#include "dataset/weights/layers.hpp"

namespace eofkit::results {
Box box_of_map(const Variable& stack, Index map, Box box) {
  for (Index d = stack.rank() - std::ssize(box) - 1; d >= 0; map /= stack.shape[d--])
    box = with(box, 0, Range{map % stack.shape[d], map % stack.shape[d] + 1});
  return box;
}

std::vector<double> kept_labels(const dataset::Field& field, Index axis) {
  const dataset::Axis& own = field.grid.axes[axis];
  std::vector<double> labels;
  for (Index entry = 0; entry < field.selection.cropped_length(axis, own.length); ++entry) {
    const Index index = field.selection.stored_index(axis, own.length, entry);
    labels.push_back(own.centres.empty() ? real(index) : own.centres[index]);
  }
  return labels;
}

std::vector<double> read_labels(const dataset::Field& field, Index axis) {
  std::vector<double> labels = kept_labels(field, axis);
  const dataset::Axis& own = field.grid.axes[axis];
  const Variable* source = field.schema.coordinate(own.dimension);
  if (!own.centres.empty() || source == nullptr || !is_numeric(source->type)) return labels;
  const std::vector<double> values =
      about(field.grid_path, [&] { return field.open_grid().values(*source); });
  for (double& label : labels) label = values.at(static_cast<std::size_t>(label));
  return labels;
}

Variable coordinate(const std::string& name, const std::string& dimension, Index length, cf::Role role) {
  Variable variable{.name = name, .dimensions = {dimension}, .shape = {length}};
  if (role == cf::Role::vertical) {
    variable.attributes.set("long_name", "level");
  } else {
    variable.attributes.set("standard_name", std::string(cf::name_of(role)));
    variable.attributes.set("units", role == cf::Role::latitude ? "degrees_north" : "degrees_east");
  }
  return variable;
}

void mark_missing(std::span<double> values) {
  for (double& value : values) value = std::isnan(value) ? cf::default_real_fill : value;
}

MapAxes::MapAxes(const dataset::Field& field, Naming naming, std::vector<std::string> taken)
    : field_(field), naming_(std::move(naming)), taken_(std::move(taken)) {
  if (field.rows.form_a_grid()) {
    add_row_grid();
  } else {
    add_field_grid();
    add_auxiliaries();
  }
  map_.attributes.set("_FillValue", ValueType::float64, {cf::default_real_fill});
}

std::string MapAxes::free_name(std::string name) {
  while (std::ranges::count(taken_, name) > 0) name += "_2";
  return taken_.emplace_back(std::move(name));
}

void MapAxes::add_row_grid() {
  const auto add = [&](const char* usual_name, cf::Role role, const std::vector<double>& values) {
    if (values.empty()) return;
    const std::string name = free_name(usual_name);
    held_.push_back({coordinate(name, name, std::ssize(values), role), values});
    map_.dimensions.push_back(name);
    map_.shape.push_back(std::ssize(values));
  };
  add("level", cf::Role::vertical, field_.rows.levels);
  add("lat", cf::Role::latitude, field_.rows.latitudes);
  add("lon", cf::Role::longitude, field_.rows.longitudes);
}

void MapAxes::add_field_grid() {
  const std::vector<dataset::Axis>& axes = field_.grid.axes;
  for (Index d = 0; d < std::ssize(axes); ++d) {
    map_.dimensions.push_back(free_name(!axes[d].dimension.empty() ? naming_(axes[d].dimension)
                                        : axes.size() == 1         ? "row"
                                                                   : fmt::format("dim_{}", d)));
    map_.shape.push_back(field_.selection.cropped_length(d, axes[d].length));
  }
  for (const dataset::Axis& axis : axes) {
    const Variable* own = field_.schema.coordinate(axis.dimension);
    if (own != nullptr && field_.grid.carries(*own)) add_copy(*own);
    const Variable* names = cf::names_along(field_.schema, axis.dimension);
    if (names != nullptr && names->name == axis.dimension) add_copy(*names);
  }
}

void MapAxes::add_auxiliaries() {
  const Schema& schema = field_.schema;
  std::vector<std::string> names;
  if (field_.rows.has_longitudes) {
    for (const auto& [name, role] : {std::pair("lat", cf::Role::latitude), {"lon", cf::Role::longitude}})
      row_coordinates_.push_back(
          coordinate(names.emplace_back(free_name(name)), map_.dimensions[0], map_.shape[0], role));
  }
  const auto add = [&](const Variable* variable) {
    if (variable == nullptr || variable->type == ValueType::other ||
        std::ranges::count(taken_, naming_(variable->name)) > 0)
      return;
    // The last dimension of a label spells it. CDO would take a lone one, such as an area type, for the
    // modes' axis.
    const bool is_label = variable->type == ValueType::character;
    if (is_label && variable->rank() < 2) return;
    if (field_.grid.carries(is_label ? dataset::without_axis(*variable, variable->rank() - 1) : *variable))
      names.push_back(add_copy(*variable));
  };
  for (const Variable* named : cf::referenced(schema, field_.variable, "coordinates")) add(named);
  for (const dataset::Axis& axis : field_.grid.axes) add(schema.find(axis.coordinate));
  for (const std::string& name : {field_.grid.latitude, field_.grid.longitude}) add(schema.find(name));
  for (const Variable& variable : schema.variables) {
    if (variable.attributes.text("cf_role") == "timeseries_id") add(&variable);
  }
  if (!names.empty()) map_.attributes.set("coordinates", join(names, " "));

  const std::vector<const Variable*> mapping = cf::referenced(schema, field_.variable, "grid_mapping");
  if (!mapping.empty() && mapping[0]->type != ValueType::other && volume(mapping[0]->shape) <= 1024)
    map_.attributes.set("grid_mapping", add_copy(*mapping[0]));
}

std::string MapAxes::add_copy(const Variable& source, bool is_turned) {
  if (const auto known = std::ranges::find(copies_, &source, &Copy::source); known != copies_.end())
    return known->target.name;
  const Index turned_axis = field_.selection.turned_axis;
  is_turned = is_turned || (turned_axis >= 0 && field_.grid.axes[turned_axis].coordinate == source.name);
  Variable target = naming_.translated(is_turned ? dataset::decoded(source) : source);
  for (Index d = 0; d < source.rank(); ++d) {
    if (const auto axis = field_.grid.axis_of(source.dimensions[d])) target.shape[d] = map_.shape[*axis];
  }
  // Numbers are copied as stored, so their markers and packing still apply. netCDF insists on the marker's
  // type, and CF allows none on an axis.
  const Attribute* fill = source.attributes.find("_FillValue");
  const bool is_axis = field_.schema.coordinate(source.name) == &source;
  if (is_axis) target.attributes.erase("missing_value");
  if (fill != nullptr && (is_axis || fill->numbers.size() != 1 || fill->type != source.type ||
                          source.type == ValueType::int64 || source.type == ValueType::uint64))
    target.attributes.erase("_FillValue");

  const Variable* bounds = cf::bounds_of(field_.schema, source);
  if (bounds != nullptr) target.attributes.set("bounds", naming_(bounds->name));
  copies_.push_back({&source, target, is_turned});
  taken_.push_back(target.name);
  if (bounds != nullptr) add_copy(*bounds, is_turned);
  return target.name;
}

std::vector<Variable> MapAxes::coordinates() const {
  std::vector<Variable> all = row_coordinates_;
  for (const HeldVariable& held : held_) all.push_back(held.variable);
  for (const Copy& copy : copies_) all.push_back(copy.target);
  return all;
}

Variable MapAxes::variable(const std::string& name) const {
  Variable result = map_;
  result.name = name;
  return result;
}

void MapAxes::leave_out_scalars(Variable& variable) const {
  std::vector<std::string> names = split(variable.attributes.text("coordinates"));
  for (const Variable& source : field_.schema.variables) {
    if (source.rank() == 0) std::erase(names, naming_(source.name));
  }
  variable.attributes.erase("coordinates");
  if (!names.empty()) variable.attributes.set("coordinates", join(names, " "));
}

std::optional<Index> MapAxes::level_axis() const {
  const auto axis = !field_.rows.form_a_grid()   ? dataset::level_axis(field_)
                    : field_.rows.levels.empty() ? std::nullopt
                                                 : std::optional<Index>(0);
  return axis && map_.shape[*axis] > 1 ? axis : std::nullopt;
}

void MapAxes::share_with(const MapAxes& other) {
  const Schema theirs = {other.coordinates()};
  std::erase_if(copies_, [&](const Copy& copy) { return theirs.find(copy.target.name) != nullptr; });
  std::erase_if(held_, [&](const HeldVariable& held) { return theirs.find(held.variable.name) != nullptr; });
  if (!other.row_coordinates_.empty()) row_coordinates_.clear();
}

std::vector<Index> MapAxes::places_of(const parallel::Communicator& comm,
                                      std::span<const Index> points) const {
  std::vector<Index> places(points.size());
  const Shape grid = field_.grid.shape();
  if (field_.rows.form_a_grid()) {
    dataset::for_each_own_row(
        comm, field_.input.row_coordinates, grid[0], points,
        [&](Index i, const dataset::RowRecord& record) { places[i] = field_.rows.cell_of(record); });
  } else if (grid == map_.shape && field_.selection.turned_axis < 0) {
    places.assign(points.begin(), points.end());
  } else {
    std::ranges::transform(points, places.begin(),
                           [&](Index point) { return field_.selection.cropped_point(grid, point); });
  }
  return places;
}

void MapAxes::write(RootWriter& writer) const {
  for (const auto& [variable, values] : held_) writer.write(variable.name, values);
  if (!row_coordinates_.empty()) write_row_coordinates(writer);
  if (copies_.empty()) return;
  const dataset::View view = about(field_.grid_path, [&] { return field_.open_grid(); });
  for (const Copy& copy : copies_) write_copy(writer, view, copy);
}

void MapAxes::write_copy(RootWriter& writer, const dataset::View& view, const Copy& copy) const {
  const Variable& source = *copy.source;
  const dataset::Selection& selection = field_.selection;
  const auto array = about(field_.grid_path, [&] { return view.open(source.name); });
  const BlockGrid blocks(copy.target.shape, dataset::reading_blocks(source).block());
  io::Workspace workspace;
  for (Index block = 0; block < blocks.count(); ++block) {
    const Box box = blocks.box(block);
    Offsets indices;
    for (Index d = 0; d < source.rank(); ++d) {
      indices.push_back(offsets_of(box[d]));
      const auto axis = field_.grid.axis_of(source.dimensions[d]);
      for (Index& index : indices.back())
        index = axis ? selection.stored_index(*axis, source.shape[d], index) : index;
    }
    std::vector<double> values =
        about(field_.grid_path, [&] { return dataset::read_picked(*array, indices, workspace); });
    if (copy.is_turned) {
      const cf::Packing packing = cf::encoding_of(source).packing;
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = packing.unpack(values[i]) +
                    selection.longitude_shift(field_.grid, indices[0][i * indices[0].size() / values.size()]);
    }
    writer.write(copy.target.name, box, values);
  }
}

void MapAxes::write_row_coordinates(RootWriter& writer) const {
  std::vector<double> latitudes(map_.shape[0]);
  std::vector<double> longitudes(map_.shape[0]);
  dataset::read_row_table(
      field_.input.row_coordinates, field_.grid.axes[0].length, [&](const dataset::RowRecord& record) {
        const Range place = field_.selection.points.places(0, {record.row, record.row + 1});
        if (place.empty()) return;
        latitudes[place.begin] = record.latitude;
        longitudes[place.begin] = record.longitude;
      });
  writer.write(row_coordinates_[0].name, latitudes);
  writer.write(row_coordinates_[1].name, longitudes);
}

}  // namespace eofkit::results
