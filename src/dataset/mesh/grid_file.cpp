#include "dataset/mesh/grid_file.hpp"

#include <set>

#include "cf/sphere.hpp"
#include "core/text.hpp"
#include "dataset/mesh/horizontal.hpp"
#include "dataset/mesh/layouts.hpp"

namespace eofkit::dataset {
namespace {

constexpr const char* stand_in = "--to-grid";

/// A SCRIP grid file appears as CF coordinates: as axes, if its cells lie between such.
void present_scrip(View& view) {
  if (view.schema().find("grid_center_lat") == nullptr) return;
  const auto read = [&](const char* name) { return degrees_in(view, view[name], whole(view[name].shape)); };
  std::array centres = {read("grid_center_lat"), read("grid_center_lon")};
  std::array<std::vector<double>, 2> corners;
  if (view.schema().find("grid_corner_lat") != nullptr)
    corners = {read("grid_corner_lat"), read("grid_corner_lon")};
  const Index cells = std::ssize(centres[0]);
  const Index count = cells == 0 ? 0 : std::ssize(corners[0]) / cells;
  const std::vector<double> sides =
      view.schema().find("grid_dims") == nullptr ? std::vector<double>() : view.values(view["grid_dims"]);
  const bool is_plane = sides.size() == 2 && sides[0] >= 2 && sides[1] >= 2;
  if (cells == 0 || std::ssize(centres[1]) != cells || corners[0].size() != corners[1].size() ||
      std::ssize(corners[0]) != count * cells || (is_plane && sides[0] * sides[1] != real(cells)))
    throw input_error("its grid_dims, centres and corners do not fit each other. Is the file damaged?");
  const Index columns = is_plane ? static_cast<Index>(sides[0]) : cells;
  bool has_axes = is_plane;
  for (Index cell = 0; cell < cells && has_axes; ++cell)
    has_axes = std::abs(centres[0][cell] - centres[0][cell - cell % columns]) < 1e-5 &&
               std::abs(centres[1][cell] - centres[1][cell % columns]) < 1e-5;

  view.remove_if([](const Variable& /*variable*/) { return true; });
  for (const Index d : {0, 1}) {
    Variable coordinate{.name = d == 0 ? "lat" : "lon", .dimensions = {"cell"}, .shape = {cells}};
    std::vector<double> values = std::move(centres.at(d));
    std::vector<double> edges = std::move(corners.at(d));
    if (has_axes) {
      const std::vector<double> all = std::exchange(values, {});
      const std::vector<double> all_edges = std::exchange(edges, {});
      for (Index cell = 0; cell < (d == 0 ? cells : columns); cell += d == 0 ? columns : 1) {
        values.push_back(all[cell]);
        std::vector<double> own(all_edges.begin() + cell * count, all_edges.begin() + (cell + 1) * count);
        for (double& edge : own) edge += 360 * std::round((all[cell] - edge) / 360);
        if (count > 0) edges.insert(edges.end(), {std::ranges::min(own), std::ranges::max(own)});
      }
      coordinate.dimensions = {coordinate.name};
      coordinate.shape = {std::ssize(values)};
    } else if (is_plane) {
      coordinate.dimensions = {"y", "x"};
      coordinate.shape = {cells / columns, columns};
    }
    Variable bounds = coordinate;
    bounds.name += "_bnds";
    bounds.dimensions.emplace_back("corner");
    bounds.shape.push_back(has_axes ? 2 : count);
    coordinate.attributes.set("units", d == 0 ? "degrees_north" : "degrees_east");
    coordinate.attributes.set("bounds", bounds.name);
    view.hold(std::move(coordinate), std::move(values));
    if (count > 0) view.hold(std::move(bounds), std::move(edges));
  }
}

/// The grid that a field like this one would have.
GridFile grid_like(const View& view, Variable like, const std::string& path) {
  like.name.replace(like.name.size() - base_name(like.name).size(), std::string::npos, stand_in);
  like.dimensions = with<std::string>(like.dimensions, 0, stand_in);
  like.shape = with<Index>(like.shape, 0, 1);
  like.chunks.clear();
  FieldView file{view, like.name};
  file.view.put(like, nullptr);
  place_projected_grid(file.view, file.field, file.remarks);
  Journal silent;
  Domain domain{path, file.view.schema(), like};
  domain.grid = read_grid(file, silent);
  return {std::move(file.view), std::move(domain)};
}

/// What may lie on a grid that no field does: any array, and each pair of axes.
std::vector<Variable> stand_ins_for_fields(const Schema& schema) {
  std::set<const Variable*> bounds;
  std::array<std::vector<const Variable*>, 2> axes;  // Northward and eastward.
  for (const Variable& variable : schema.variables) {
    bounds.insert(cf::bounds_of(schema, variable));
    if (!variable.has_numbers(1) || !variable.has_named_dimensions()) continue;
    const cf::Role role = cf::role_of(variable).role;
    const char letter = cf::projected_axis(variable);
    if (role == cf::Role::latitude || role == cf::Role::rotated_latitude || letter == 'y')
      axes[0].push_back(&variable);
    if (role == cf::Role::longitude || role == cf::Role::rotated_longitude || letter == 'x')
      axes[1].push_back(&variable);
  }
  std::vector<Variable> all;
  for (const Variable& variable : schema.variables) {
    if (is_numeric(variable.type) && !bounds.contains(&variable)) all.push_back(variable);
  }
  // Scattered points have both coordinates along one dimension.
  const auto both = axes;
  for (const Index d : {0, 1}) {
    std::erase_if(axes.at(d), [&](const Variable* own) {
      return std::ranges::count(both.at(1 - d), own->dimensions, &Variable::dimensions) > 0;
    });
    axes.at(d).resize(std::min<std::size_t>(axes.at(d).size(), 16));
  }
  for (const Variable* north : axes[0]) {
    for (const Variable* east : axes[1]) {
      all.push_back({.name = north->name + " by " + base_name(east->name),
                     .dimensions = {north->dimensions[0], east->dimensions[0]},
                     .shape = {north->shape[0], east->shape[0]}});
    }
  }
  const Variable* mapping =
      schema.find_if([](const Variable& variable) { return variable.attributes.has("grid_mapping_name"); });
  for (Variable& variable : all) {
    if (mapping != nullptr && !variable.attributes.has("grid_mapping"))
      variable.attributes.set("grid_mapping", mapping->name);
  }
  return all;
}

struct Choice {
  std::string name;  ///< Of the first variable on it.
  GridFile file;
};

std::vector<Choice> grids_of(const View& view, const std::vector<Variable>& fields, const std::string& path) {
  std::set<std::vector<std::string>> tried;
  std::set<std::vector<std::string>> found;
  std::vector<Choice> choices;
  for (const Variable& field : fields) {
    std::vector<std::string> marks = field.dimensions;
    for (const char* name : {"coordinates", "grid_mapping", "mesh"})
      marks.push_back(field.attributes.text(name));
    if (!field.has_named_dimensions() || volume(field.shape) == 0 || !tried.insert(marks).second) continue;
    GridFile file = grid_like(view, field, path);
    const Grid& grid = file.domain.grid;
    marks = {grid.latitude};
    for (const Index axis : horizontal_axes(file.domain)) marks.push_back(grid.axes[axis].dimension);
    std::ranges::sort(marks);
    if (marks.size() > 1 && found.insert(marks).second) choices.push_back({field.name, std::move(file)});
  }
  return choices;
}

bool is_of_tracers(const Choice& choice) {
  return is_one_of(base_name(choice.file.domain.grid.latitude),
                   {"latCell", "clat", "TLAT", "gphit", "geolat", "lat_rho", "XLAT", "XLAT_M", "YC"});
}

bool is_of_faces(const Choice& choice) {
  const std::optional<Topology> topology = topology_of(choice.file.domain);
  return topology && !topology->is_on_nodes;
}

}  // namespace

std::vector<double> degrees_in(const View& view, const Variable& angles, const Box& box) {
  std::vector<double> values = view.values(angles, box);
  if (lower(angles.attributes.text("units")).starts_with("rad")) {
    for (double& value : values) value /= cf::radians_per_degree;
  }
  return values;
}

GridFile open_grid_file(const std::string& path, const std::vector<std::string>& variables,
                        Journal& journal) {
  View view(path);
  if (view.schema().find("xc_b") != nullptr || view.schema().find("remap_matrix") != nullptr)
    throw input_error("it holds weights. Give those with <regrid-weights>, and the target's grid here.");
  Remarks remarks;
  present_scrip(view);
  spread_gathered(view, remarks);
  simplify_geography(view, remarks);

  const auto grids_among = [&](const std::vector<const Variable*>& candidates) {
    std::vector<Variable> fields;
    for (const Variable* field : candidates) {
      if (field != nullptr) fields.push_back(*field);
    }
    return grids_of(view, fields, path);
  };
  std::vector<const Variable*> named;
  for (const std::string& name : variables) named.push_back(cf::named_variable(view.schema(), name));
  std::vector<Choice> choices = grids_among(named);
  if (choices.size() != 1) choices = grids_among(cf::candidate_fields(view.schema()));
  const bool has_fields = std::ranges::any_of(
      choices, [&](const Choice& choice) { return cf::has_time(view.schema(), view[choice.name]); });
  if (choices.empty()) choices = grids_of(view, stand_ins_for_fields(view.schema()), path);
  if (choices.empty())
    throw input_error(
        "it has no latitudes and longitudes. Name a file that has them, or give the degrees of a global "
        "grid.");

  if (choices.size() > 1) {
    auto chosen = std::ranges::find_if(choices, is_of_tracers);
    if (chosen == choices.end() && !has_fields && std::ranges::count_if(choices, is_of_faces) == 1)
      chosen = std::ranges::find_if(choices, is_of_faces);
    if (chosen == choices.end()) {
      std::vector<std::string> names;
      for (const Choice& choice : choices) names.push_back(choice.name);
      throw input_error(
          "it has {} grids, those of {}. Name a file with only one; `eofkit rechunk` copies a variable.",
          choices.size(), join(names));
    }
    journal.info("{}: of its {} grids, that of {} is the target.", path, choices.size(), chosen->name);
    std::iter_swap(choices.begin(), chosen);
  }
  GridFile file = std::move(choices[0].file);
  file.domain.halos = Halos(file.domain.grid, file.view);
  return file;
}

}  // namespace eofkit::dataset
