#include "dataset/mesh/target.hpp"

#include <cmath>

#include "core/text.hpp"
#include "dataset/catalog/inputs.hpp"
#include "dataset/mesh/grid_file.hpp"

namespace eofkit::dataset {
namespace {

/// A grid of arc minutes has 233 million.
constexpr Index most_target_cells = 300'000'000;

/// A target as rank 0 finds it.
struct TargetSketch {
  struct Copy {
    Variable variable;
    std::vector<double> values;  ///< As stored.
    void serialize(auto& archive) { archive(variable, values); }
  };

  Shape shape;
  bool has_axes = true;
  regrid::Rectilinear axes;
  regrid::Polygons polygons;
  std::vector<Index> repeats;

  std::vector<std::string> dimensions;  ///< Unless it has axes.
  std::array<Variable, 2> coordinates = {Variable{.name = "lat"},
                                         Variable{.name = "lon"}};  ///< Names and types.
  std::vector<Copy> copies;
  Attributes ties;
  bool holds_stations = false;

  void serialize(auto& archive) {
    archive(shape, has_axes, axes.latitude.centres, axes.latitude.bounds, axes.longitude.centres,
            axes.longitude.bounds, axes.is_latitude_first, polygons.latitudes, polygons.longitudes,
            polygons.corners, polygons.corner_latitudes, polygons.corner_longitudes, polygons.are_boxes,
            repeats, dimensions, coordinates[0], coordinates[1], copies, ties, holds_stations);
  }
};

TargetSketch global_grid(double degrees) {
  const double rows = std::round(180 / degrees);
  if (!(2 * rows * rows <= most_target_cells))
    throw input_error("<to-grid {:g}> would have {:.3g} cells, and the limit is {}. Choose a coarser grid.",
                      degrees, 2 * rows * rows, most_target_cells);
  if (!(rows >= 1 && std::abs(180 / degrees - rows) <= std::min(0.05, 1e-5 * rows)))
    throw input_error(
        "<to-grid {:g}> does not divide 180 degrees, as {:.7g} does. Use that, or a file with the grid.",
        degrees, 180 / std::max(rows, 1.0));
  const auto axis_of = [&](Index count, double first) {
    regrid::Intervals axis;
    const auto at = [&](double steps) { return (first * rows + 180 * steps) / rows; };
    for (Index i = 0; i < count; ++i) {
      axis.centres.push_back(at(real(i) + 0.5));
      axis.bounds.insert(axis.bounds.end(), {at(real(i)), at(real(i + 1))});
    }
    return axis;
  };
  TargetSketch sketch;
  sketch.shape = {static_cast<Index>(rows), 2 * static_cast<Index>(rows)};
  sketch.axes.latitude = axis_of(sketch.shape[0], -90);
  sketch.axes.longitude = axis_of(sketch.shape[1], 0);
  return sketch;
}

/// Returns its name.
std::string copy_into(TargetSketch& sketch, const View& view, const Variable& source) {
  TargetSketch::Copy copy{{.name = base_name(source.name), .type = source.type, .shape = source.shape}};
  copy.variable.attributes = source.attributes;
  for (const std::string& dimension : source.dimensions)
    copy.variable.dimensions.push_back(base_name(dimension));
  if (source.type == ValueType::other) copy.variable.type = ValueType::int32;
  copy.values.resize(volume(source.shape));
  io::Workspace workspace;
  if (source.type != ValueType::other)
    view.open(source.name)->read(whole(source.shape), std::span(copy.values), workspace);
  return sketch.copies.emplace_back(std::move(copy)).variable.name;
}

/// The map's axes, its mapping and the names of stations.
void copy_companions(TargetSketch& sketch, const GridFile& file, const std::vector<Index>& axes) {
  const Domain& domain = file.domain;
  const Schema& schema = domain.schema;
  std::vector<std::string> names = {sketch.coordinates[0].name, sketch.coordinates[1].name};
  for (const Index position : axes) {
    const Axis& axis = domain.grid.axes[position];
    const Variable* own = schema.coordinate(axis.dimension);
    if (own != nullptr && !cf::is_geographic(*own)) {
      copy_into(sketch, file.view, *own);
      if (const Variable* bounds = cf::bounds_of(schema, *own)) copy_into(sketch, file.view, *bounds);
    }
    for (const Variable& label : schema.variables) {
      const bool is_label = label.type == ValueType::character && label.rank() == 2 &&
                            (label.name == axis.dimension || label.attributes.has("cf_role"));
      if ((is_label || (label.has_numbers(1) && label.attributes.text("cf_role") == "timeseries_id")) &&
          &label != own && label.dimensions[0] == axis.dimension)
        names.push_back(copy_into(sketch, file.view, label));
    }
  }
  sketch.ties.set("coordinates", join(names, " "));
  const std::vector<const Variable*> mapping = cf::referenced(schema, domain.variable, "grid_mapping");
  if (!mapping.empty() && volume(mapping[0]->shape) == 1)
    sketch.ties.set("grid_mapping", copy_into(sketch, file.view, *mapping[0]));
}

TargetSketch grid_in_file(const GridFile& file, Corners corners, Journal& journal) {
  const Domain& domain = file.domain;
  const Grid& grid = domain.grid;
  double cells = 1;
  for (const Index axis : horizontal_axes(domain)) cells *= real(grid.axes[axis].length);
  if (cells > most_target_cells)
    throw input_error("it has {:.3g} cells, and the limit is {}. Choose a coarser grid.", cells,
                      most_target_cells);
  Horizontal horizontal = horizontal_of(domain, file.view, Corners::if_any, journal);
  TargetSketch sketch;
  sketch.shape = horizontal.mesh.shape;
  sketch.repeats = std::move(horizontal.mesh.repeats);
  sketch.has_axes = std::holds_alternative<regrid::Rectilinear>(horizontal.mesh.cells);
  for (const Index axis : horizontal.axes) sketch.dimensions.push_back(base_name(grid.axes[axis].dimension));
  for (const Index d : {0, 1}) {
    const auto axis = grid.axis_for(d == 0 ? cf::Role::latitude : cf::Role::longitude);
    const Variable* own = domain.schema.find(axis     ? grid.axes[*axis].coordinate
                                             : d == 0 ? grid.latitude
                                                      : grid.longitude);
    if (own == nullptr) continue;
    Variable& coordinate = sketch.coordinates.at(d);
    coordinate.name = base_name(own->name);
    if (!sketch.has_axes && std::ranges::count(sketch.dimensions, coordinate.name) > 0)
      coordinate.name += "_of_cell";
    if (own->type == ValueType::float32) coordinate.type = own->type;
    if (corners == Corners::required && axis && grid.axes[*axis].length == 1 &&
        grid.axes[*axis].bounds.empty())
      throw input_error(
          "{} has one value and no bounds, so its cells have no size. Use <regrid-method bilinear>.",
          own->name);
  }
  if (sketch.has_axes) {
    sketch.axes = std::get<regrid::Rectilinear>(std::move(horizontal.mesh.cells));
    return sketch;
  }
  sketch.polygons = std::get<regrid::Polygons>(std::move(horizontal.mesh.cells));
  if (corners == Corners::required && sketch.polygons.corners == 0)
    throw input_error(
        "its points have no corners, and conservative regridding needs cells. Use <regrid-method bilinear> "
        "or "
        "<regrid-method nearest>.");
  sketch.holds_stations = cf::holds_stations(domain.schema, domain.variable);
  copy_companions(sketch, file, horizontal.axes);
  return sketch;
}

/// `values` are row-major, and their owner stays alive.
void add_held(Target& target, Variable variable, std::shared_ptr<const std::vector<double>> values) {
  auto array = make_array([strides = strides_of(variable.shape), held = std::move(values)](
                              const Box& box, auto destination, io::Workspace& /*workspace*/) {
    take(*held, box_offsets(box, strides), destination);
  });
  target.coordinates.push_back({std::move(variable), [array = std::move(array)] { return array; }});
}

void add_held(Target& target, Variable variable, std::vector<double> values) {
  add_held(target, std::move(variable), std::make_shared<const std::vector<double>>(std::move(values)));
}

/// Describes a latitude or a longitude, and returns the description of its bounds, if it has so many.
Variable describe_coordinate(Variable& coordinate, bool is_latitude, Index corners) {
  Variable bounds{
      .name = coordinate.name + "_bnds", .dimensions = coordinate.dimensions, .shape = coordinate.shape};
  bounds.dimensions.emplace_back(corners == 2 ? "bnds" : "vertices");
  bounds.shape.push_back(corners);
  for (const char* name : {"standard_name", "long_name"})
    coordinate.attributes.set(name, is_latitude ? "latitude" : "longitude");
  coordinate.attributes.set("units", is_latitude ? "degrees_north" : "degrees_east");
  if (corners == 2) coordinate.attributes.set("axis", is_latitude ? "Y" : "X");
  if (corners > 0) coordinate.attributes.set("bounds", bounds.name);
  return bounds;
}

void add_axis(Target& target, Variable coordinate, bool is_latitude) {
  const auto& axes = std::get<regrid::Rectilinear>(target.mesh->cells);
  auto [centres, edges] = is_latitude ? axes.latitude : axes.longitude;
  if (centres.size() > 1 && std::remainder(centres[1] - centres[0], 360.0) < 0) {
    for (std::size_t i = 0; i < centres.size(); ++i) std::swap(edges[2 * i], edges[2 * i + 1]);
  }
  coordinate.dimensions = {target.dimensions[is_latitude == axes.is_latitude_first ? 0 : 1] =
                               coordinate.name};
  coordinate.shape = {std::ssize(centres)};
  add_held(target, describe_coordinate(coordinate, is_latitude, 2), std::move(edges));
  add_held(target, std::move(coordinate), std::move(centres));
}

void add_auxiliary(Target& target, Variable coordinate, bool is_latitude) {
  const auto& cells = std::get<regrid::Polygons>(target.mesh->cells);
  const auto add = [&](Variable variable, const std::vector<double>& values) {
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
      variable.attributes.set("_FillValue", variable.type, {NAN});
    add_held(target, std::move(variable), {target.mesh, &values});
  };
  coordinate.dimensions = target.dimensions;
  coordinate.shape = target.mesh->shape;
  // Readers would join the corners of a box by great circles.
  const Index corners = cells.are_boxes ? 0 : cells.corners;
  Variable bounds = describe_coordinate(coordinate, is_latitude, corners);
  add(std::move(coordinate), is_latitude ? cells.latitudes : cells.longitudes);
  if (corners > 0) add(std::move(bounds), is_latitude ? cells.corner_latitudes : cells.corner_longitudes);
}

Target finished(TargetSketch sketch, std::string name) {
  auto mesh = std::make_shared<regrid::Mesh>();
  mesh->shape = sketch.shape;
  mesh->repeats = std::move(sketch.repeats);
  if (sketch.has_axes) {
    mesh->cells = std::move(sketch.axes);
  } else {
    mesh->cells = std::move(sketch.polygons);
  }
  Target target{std::move(name), mesh, sketch.dimensions, {}, sketch.ties, sketch.holds_stations};
  target.dimensions.resize(mesh->shape.size());
  for (const Index d : {0, 1})
    (sketch.has_axes ? add_axis : add_auxiliary)(target, sketch.coordinates.at(d), d == 0);
  for (auto& [variable, values] : sketch.copies) add_held(target, std::move(variable), std::move(values));
  if (!sketch.has_axes && std::get<regrid::Polygons>(mesh->cells).are_boxes) {
    const Variable like{.dimensions = target.dimensions, .shape = mesh->shape};
    add_held(target, derived_variable(like, "cell_area", "cell_area", nullptr), regrid::cell_areas(*mesh));
  }
  return target;
}

}  // namespace

Target open_target(const parallel::Communicator& comm, const spec::TargetGrid& grid,
                   const std::vector<std::string>& variables, Corners corners, Journal& journal) {
  if (grid.path.empty()) {
    return comm.agree(
        [&] { return finished(global_grid(grid.degrees), fmt::format("the {:g}° grid", grid.degrees)); });
  }
  const std::string path = expand_inputs(comm, {grid.path}, journal).data.front();
  TargetSketch sketch = comm.from_root([&] {
    return about(phrase("<to-grid {}>", path),
                 [&] { return grid_in_file(open_grid_file(path, variables, journal), corners, journal); });
  });
  Target target = comm.agree([&] { return finished(std::move(sketch), "the grid of " + path); });
  target.path = path;
  return target;
}

}  // namespace eofkit::dataset
