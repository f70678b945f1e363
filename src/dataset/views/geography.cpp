// Coordinates and measures as constants of the grid.

#include <cmath>
#include <numbers>
#include <set>

#include "cf/axes.hpp"
#include "cf/sphere.hpp"
#include "dataset/views/adaptors.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::dataset {
namespace {

/// Joining files with xarray gives every variable that is no coordinate a time axis.
void drop_repeated_steps(View& view) {
  const Schema& schema = view.schema();
  std::set<std::string> repeated;
  for (const Variable& coordinate : schema.variables) {
    const Variable* bounds = schema.resolve(coordinate.attributes.text("bounds"), coordinate);
    if (bounds != nullptr && bounds->rank() == coordinate.rank() + 2) repeated.insert(bounds->name);
    for (const Variable* term : cf::referenced(schema, coordinate, "formula_terms")) {
      if (term->rank() == 1 || (term->rank() > 1 && coordinate.axis_of(term->dimensions[1])))
        repeated.insert(term->name);
    }
  }
  for (const std::string& name : repeated) {
    if (is_numeric(view[name].type) && cf::is_time(view.schema(), view[name], 0))
      collapse_steps(view, name, 0, true);
  }
}

void convert_to_degrees(View& view, const Variable& source, const char* units) {
  Variable target = decoded(source);
  target.attributes.erase("units");
  if (units != nullptr) target.attributes.set("units", units);
  const auto in_degrees = [source](const auto& array, const Box& box, auto values, auto& /*workspace*/) {
    std::vector<double> angles = read_values(array, source, box);
    for (double& angle : angles) angle = angle / std::numbers::pi * 180;
    take_all(angles, values);
  };
  view.put(target, derived(view.opener(source.name), in_degrees));
}

/// For sigma `faces` that differ from node to node.
void add_sigma_thickness(View& view, std::span<const double> faces, Index nodes) {
  const Variable* layers = view.schema().find("siglay");
  const Variable* depth = view.schema().find("h");
  if (layers == nullptr || depth == nullptr || volume(layers->shape) + nodes != std::ssize(faces) ||
      depth->shape != Shape{nodes})
    return;

  const std::vector<double> depths = view.values(*depth);
  std::vector<double> values(faces.size() - nodes);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::abs((faces[i] - faces[i + nodes]) * depths[i % nodes]);
  view.hold(derived_variable(*layers, "sigma_thickness", "cell_thickness", "m"), std::move(values));
}

}  // namespace

void collapse_steps(View& view, const std::string& name, Index axis, bool first_only) {
  const Variable source = view[name];
  const Index steps = first_only ? std::min<Index>(1, source.shape[axis]) : source.shape[axis];
  view.put(
      without_axis(decoded(source), axis),
      derived(view.opener(name), [=](const auto& array, const Box& box, auto values, auto& /*workspace*/) {
        RunningMean mean(volume(box));
        for (Index step = 0; step < steps; ++step)
          mean.add(read_values(array, source, with(box, axis, Range{step, step + 1})));
        take_all(std::move(mean).result(), values);
      }));
}

void check_grid_stays(const View& view, const std::string& field) {
  constexpr Index most_steps = 64;
  const Schema& schema = view.schema();
  const Variable& points = view[field];
  for (const Variable& coordinate : schema.variables) {
    if (coordinate.rank() < 2 || !is_numeric(coordinate.type) || volume(coordinate.shape) == 0 ||
        coordinate.name == field ||
        !std::ranges::all_of(coordinate.dimensions,
                             [&](const std::string& name) { return points.axis_of(name).has_value(); }) ||
        !cf::is_geographic(coordinate) || !cf::is_time(schema, coordinate, 0))
      continue;
    const auto array = view.open(coordinate.name);
    const auto corner_at = [&](Index step) {
      return read_values(*array, coordinate,
                         with(Box(coordinate.rank() - 1, {0, 1}), 0, Range{step, step + 1}))[0];
    };
    const double first = corner_at(0);
    const Index steps = coordinate.shape[0];
    for (Index step = steps - 1; step > 0; step -= ceil_div(steps, most_steps)) {
      // A mooring swings a little about its place.
      if (!(cf::degrees_apart(corner_at(step), first) > (coordinate.rank() > 2 ? 1e-4 : 0.5))) continue;
      throw input_error(
          "{} changes in time, as in a moving nest, and EOFs need series at fixed places. Regrid the data "
          "onto a fixed grid first.",
          coordinate.name);
    }
  }
}

void add_eta_thickness(View& view, const std::string& field) {
  const Variable* steps = view.schema().find("DNW");
  const Variable* mass = view.schema().find("MUB");
  const Variable& points = view[field];
  if (steps == nullptr || mass == nullptr || steps->rank() == 0 || steps->rank() > 2 || mass->rank() != 3 ||
      points.rank() != 4 || volume(mass->shape) == 0 ||
      points.dimensions != with(mass->dimensions, 1, steps->dimensions.back()))
    return;

  const auto of_first_step = [etas = view.values(*steps), columns = *mass]<class Value>(
                                 const io::Array& masses, const Box& box, std::span<Value> values,
                                 auto& /*workspace*/) {
    const std::vector<double> map = read_values(masses, columns, {{0, 1}, box[1], box[2]});
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<Value>(std::abs(etas[box[0].begin + i / map.size()]) * map[i % map.size()]);
  };
  view.put(derived_variable(without_axis(points, 0), "eta_thickness", "cell_thickness", "Pa"),
           derived(view.opener("MUB"), of_first_step));
}

void stagger_depth(View& view, const std::string& field) {
  const Variable* found = view.schema().find("h");
  const Variable* faces = view.schema().find("nv");
  const Variable& points = view[field];
  if (found == nullptr || !is_numeric(found->type) || found->rank() == 0 || found->rank() >= points.rank())
    return;
  const Variable depth = *found;
  Variable target = decoded(depth);
  target.name = staggered_depth;
  target.is_derived = true;
  target.chunks.clear();
  std::ranges::copy(std::span(points.dimensions).last(depth.rank()), target.dimensions.begin());
  std::ranges::copy(std::span(points.shape).last(depth.rank()), target.shape.begin());
  const bool is_on_faces = depth.rank() == 1 && faces != nullptr && faces->rank() == 2 &&
                           faces->dimensions[1] == target.dimensions[0];
  const bool is_on_sides = depth.rank() == 2 && (target.shape == Shape{depth.shape[0] - 1, depth.shape[1]} ||
                                                 target.shape == Shape{depth.shape[0], depth.shape[1] - 1});
  if (!is_on_faces && !is_on_sides) return;

  const std::vector<double> depths = view.values(depth);
  const std::vector<double> nodes = is_on_faces ? view.values(*faces) : std::vector<double>();
  std::vector<double> means(volume(target.shape));
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const bool is_node = nodes[i] >= 1 && nodes[i] <= real(std::ssize(depths));
    means[i % means.size()] +=
        is_node ? depths[static_cast<Index>(nodes[i]) - 1] / real(faces->shape[0]) : NAN;
  }
  for (Index i = 0; i < std::ssize(means) && is_on_sides; ++i) {
    const Index first = i / target.shape[1] * depth.shape[1] + i % target.shape[1];
    means[i] = (depths[first] + depths[first + (target.shape[1] < depth.shape[1] ? 1 : depth.shape[1])]) / 2;
  }
  view.hold(std::move(target), std::move(means));
}

void simplify_mesh(View& view, const std::string& field) {
  const Variable variable = view[field];
  const Variable* areas = view.schema().find("nod_area");
  if (areas != nullptr && areas->has_numbers(2) && !variable.axis_of(areas->dimensions[0]))
    collapse_steps(view, "nod_area", 0, true);

  for (const char* name : {"siglay", "siglev"}) {
    const Variable* sigma = view.schema().find(name);
    if (sigma == nullptr || !sigma->has_numbers(2) || sigma->dimensions[0] != name ||
        volume(sigma->shape) == 0)
      continue;
    const std::vector<double> values = view.values(*sigma);
    const Index nodes = sigma->shape[1];
    Index i = 0;
    if (std::ranges::all_of(
            values, [&](double value) { return std::abs(value - values[i++ / nodes * nodes]) < 1e-6; }))
      collapse_steps(view, name, 1, true);
    else if (name == std::string_view("siglev"))
      add_sigma_thickness(view, values, nodes);
  }
}

void simplify_geography(View& view, Remarks& remarks) {
  drop_repeated_steps(view);
  for (const Variable& coordinate :
       view.copies_of([](const Variable& one) { return cf::is_geographic(one); })) {
    const Variable* found = cf::bounds_of(view.schema(), coordinate);
    const std::string bounds = found == nullptr ? "" : found->name;
    if (cf::is_in_radians(view[coordinate.name])) {
      const bool is_latitude = cf::role_of(coordinate).role == cf::Role::latitude;
      convert_to_degrees(view, coordinate, is_latitude ? "degrees_north" : "degrees_east");
      if (!bounds.empty()) convert_to_degrees(view, Variable(view[bounds]), nullptr);
      if (coordinate.attributes.text("units").empty())
        remarks.push_back(fmt::format("{} has no units, and is taken to be in radians.", coordinate.name));
    }
    // WRF writes its grid again at every step.
    if (view[coordinate.name].rank() == coordinate.rank() && coordinate.rank() > 1 &&
        cf::is_time(view.schema(), coordinate, 0)) {
      collapse_steps(view, coordinate.name, 0, true);
      if (!bounds.empty()) collapse_steps(view, bounds, 0, true);
    }
  }
}

}  // namespace eofkit::dataset
