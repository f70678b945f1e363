// Cell measures, as CF and the common models name them.

#include "core/text.hpp"
#include "dataset/weights/cell_sizes.hpp"

namespace eofkit::dataset {
namespace {

using Rule = CellFactor::Rule;

bool fits(const Field& field, const Variable* variable) {
  if (variable == nullptr || !is_numeric(variable->type) || variable->name == field.variable.name)
    return false;
  const Variable points = field.time_axis_of(*variable) ? field.without_samples(*variable) : *variable;
  return points.rank() > 0 && field.grid.carries(points);
}

/// The product of these variables, if all are there and lie on the field's points.
Sizes product_of(const Field& field, const std::vector<std::string>& names, Rule rule = Rule::value) {
  Sizes sizes;
  for (const std::string& name : names) {
    const Variable* variable = field.schema.resolve(name, field.variable);
    if (!fits(field, variable)) return {};
    sizes.factors.push_back({rule, {variable->name}});
    sizes.sources.push_back((rule == Rule::inverse ? "1/" : "") + variable->name);
  }
  return sizes;
}

Sizes first_of(const Field& field, const std::vector<std::string>& names, std::string_view standard_name) {
  for (const std::string& name : names) {
    if (Sizes sizes = product_of(field, {name}); sizes.is_found()) return sizes;
  }
  for (const Variable& variable : field.schema.variables) {
    if (variable.attributes.text("standard_name") == standard_name && fits(field, &variable))
      return product_of(field, {variable.name});
  }
  return {};
}

/// The variable that `cell_measures` names. It may be absent, since CMIP keeps measures in other files.
Sizes declared(const Field& field, std::string_view measure) {
  const std::string name = cf::measure_name(field.variable, measure);
  const Variable* variable = field.schema.resolve(name, field.variable);
  if (variable != nullptr && variable->rank() > 0 && variable->name != field.variable.name &&
      !fits(field, variable)) {
    throw input_error(
        "its cell measure {}{} lies on other points. Give the right one with <grid>, or choose other "
        "<weights>.",
        name, describe_shape(*variable));
  }
  return product_of(field, {name});
}

/// Which of a model's staggered grids the field is on: t, u or v.
char stagger_of(const Field& field) {
  std::vector<std::string> names = field.variable.dimensions;
  names.push_back(field.grid.latitude);
  for (const char letter : {'u', 'v'}) {
    const auto is_marked = [&](const std::string& name) {
      const std::string plain = lower(base_name(name));
      return plain == fmt::format("{}lat", letter) || plain == fmt::format("depth{}", letter) ||
             plain.ends_with(fmt::format("_grid_{}", letter));
    };
    if (std::ranges::any_of(names, is_marked)) return letter;
  }
  return 't';
}

}  // namespace

void Sizes::multiply(const Sizes& other) {
  append(along_axes, other.along_axes);
  append(factors, other.factors);
  append(sources, other.sources);
}

Sizes stated_areas(const Field& field) {
  if (Sizes sizes = declared(field, "area"); sizes.is_found()) return sizes;
  const char stagger = stagger_of(field);
  std::vector<std::string> names = {stagger == 't' ? "TAREA" : "UAREA",
                                    "areaCell",
                                    "areaTriangle",
                                    "cell_area",
                                    "areacello",
                                    "areacella",
                                    "art1",
                                    "nod_area",
                                    "elem_area",
                                    "rA"};
  // On a rectilinear grid a variable that is merely called area may be that of ice or forest.
  if (!field.grid.axis_for(cf::Role::latitude) || !field.input.grids.empty())
    names.insert(names.end(), {fmt::format("area_{}", stagger), "tarea", "area", "AREA"});
  for (Sizes sizes : {first_of(field, names, "cell_area"),
                      product_of(field, {fmt::format("e1{}", stagger), fmt::format("e2{}", stagger)}),
                      product_of(field, {"pm", "pn"}, Rule::inverse)}) {
    if (sizes.is_found()) return sizes;
  }
  return {};
}

Sizes stated_volumes(const Field& field) {
  const Sizes sizes = declared(field, "volume");
  return sizes.is_found() ? sizes : first_of(field, {"volcello"}, "ocean_volume");
}

Sizes stated_thicknesses(const Field& field) {
  const auto is_vertical = [](const Axis& axis) { return axis.role == cf::Role::vertical; };
  const auto levels = std::ranges::find_if(field.grid.axes, is_vertical);
  const auto is_of_layers = [&](const Variable* variable) {
    return fits(field, variable) && (levels == field.grid.axes.end() || variable->axis_of(levels->dimension));
  };
  const char stagger =
      std::ranges::count(field.variable.dimensions, "depthw", base_name) > 0 ? 'w' : stagger_of(field);
  std::vector<std::string> names = {cf::measure_name(field.variable, "thickness"),
                                    "timeMonthly_avg_layerThickness",
                                    "layerThickness",
                                    "restingThickness",
                                    "thkcello",
                                    fmt::format("e3{}", stagger),
                                    fmt::format("e3{}_0", stagger)};
  for (const Variable& variable : field.schema.variables) {
    if (variable.attributes.text("standard_name") == "cell_thickness") names.push_back(variable.name);
  }
  // These names are too common to go by without units, or without levels that are known.
  for (const char* name : {"dzt", "dht", "DZT", "hnode", "h", "DELP", "delp", "dpres", "dz", "drF"}) {
    const Variable* variable = field.schema.resolve(name, field.variable);
    if (variable != nullptr && levels != field.grid.axes.end() && cf::measures_levels(*variable))
      names.emplace_back(name);
  }
  for (const std::string& name : names) {
    if (!is_of_layers(field.schema.resolve(name, field.variable))) continue;
    Sizes sizes = product_of(field, {name});
    if (name == "drF") sizes.multiply(first_of(field, {"hFacC", "hFacW", "hFacS"}, "cell_vertical_fraction"));
    return sizes;
  }
  return {};
}

}  // namespace eofkit::dataset
