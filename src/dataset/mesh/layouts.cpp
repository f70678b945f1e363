#include "dataset/mesh/layouts.hpp"

#include <cmath>
#include <functional>

#include "cf/sphere.hpp"
#include "core/text.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::dataset {
namespace {

/// The values of a 2-D variable along one of its dimensions, if it is constant along the other.
std::vector<double> profile_along(const View& view, const Variable& variable, Index axis) {
  const auto line_at = [&, array = view.open(variable.name)](Index other) {
    return read_values(*array, variable, with<Range>({{other, other + 1}}, axis, {0, variable.shape[axis]}));
  };
  std::vector<double> profile = line_at(0);
  const Index lines = variable.shape[1 - axis];
  for (const Index other : {lines / 3, lines / 2, lines - 1}) {
    if (!std::ranges::equal(line_at(other), profile,
                            [](double a, double b) { return std::abs(a - b) < 1e-5; }))
      return {};
  }
  return profile;
}

std::optional<Topology> topology_from(const Grid& grid, const Variable* faces,
                                      std::vector<const Variable*> nodes) {
  std::erase_if(nodes, [](const Variable* node) {
    return node == nullptr || !node->has_numbers(1) || node->shape[0] == 0;
  });
  const auto is_geographic = [](const Variable* node) { return cf::is_geographic(*node); };
  if (std::ranges::any_of(nodes, is_geographic)) std::erase_if(nodes, std::not_fn(is_geographic));
  std::ranges::stable_sort(nodes, {}, [](const Variable* node) { return cf::role_of(*node).role; });
  if (faces == nullptr || !faces->has_numbers(2) || volume(faces->shape) == 0 || nodes.size() != 2 ||
      nodes[0]->shape != nodes[1]->shape)
    return std::nullopt;
  const bool is_on_nodes = grid.carries(*nodes[0]);
  if (!is_on_nodes && !grid.carries(without_axis(*faces, 1 - face_axis_of(*faces, grid))))
    return std::nullopt;
  return Topology{nodes[0], nodes[1], faces, is_on_nodes};
}

}  // namespace

void refuse_nominal_axes(const Domain& domain, const Axis& latitudes, std::string_view other_way_out) {
  for (const std::string& name : split(domain.variable.attributes.text("coordinates"), " ,")) {
    if (!name.starts_with("geolat") || domain.schema.resolve(name, domain.variable) != nullptr ||
        std::ranges::max(latitudes.centres) <= 66)
      continue;
    throw input_error(
        "its true latitudes, {}, are not in the file, and {} is only nominal in the Arctic. Give the static "
        "file with <grid>{}.",
        name, latitudes.coordinate, other_way_out);
  }
}

std::optional<HiddenAxes> hidden_axes(const Grid& grid, const View& view) {
  const Variable& latitude = view[grid.latitude];
  const Variable& longitude = view[grid.longitude];
  if (latitude.rank() != 2 || latitude.dimensions != longitude.dimensions ||
      std::ranges::min(latitude.shape) < 2)
    return std::nullopt;
  for (const Index axis : {0, 1}) {
    std::vector<double> north = profile_along(view, latitude, axis);
    std::vector<double> east = north.empty() ? north : profile_along(view, longitude, 1 - axis);
    if (east.empty()) continue;
    return HiddenAxes{{grid.axis_of(latitude.dimensions[axis]).value(),
                       grid.axis_of(latitude.dimensions[1 - axis]).value()},
                      {std::move(north), std::move(east)}};
  }
  return std::nullopt;
}

std::vector<Index> blank_cells(std::span<const double> north, std::span<const double> east,
                               const Shape& shape, std::array<Index, 2> axes) {
  const Shape strides = strides_of(shape);
  const auto is_in_line = [&](Index at, Index axis, Index way) {
    if (!Range{0, shape[axis]}.contains(at / strides[axis] % shape[axis] + 2 * way)) return false;
    const auto chord_to = [&](Index cells) {
      const Index other = at + cells * way * strides[axis];
      return cf::chord(cf::Vector::at(north[at], east[at]), cf::Vector::at(north[other], east[other]));
    };
    const double step = chord_to(1);
    return step > 0 && std::abs(chord_to(2) / step - 2) < 0.5;
  };
  std::vector<Index> blanks;
  for (Index at = 0; at < std::ssize(north); ++at) {
    if (north[at] == east[at] && (north[at] == 0 || north[at] == -1) &&
        std::ranges::none_of(axes,
                             [&](Index axis) { return is_in_line(at, axis, 1) || is_in_line(at, axis, -1); }))
      blanks.push_back(at);
  }
  return blanks;
}

std::optional<Rings> rings_in(std::span<const double> north, std::span<const double> east, bool may_be_arcs) {
  Rings rings;
  for (Index i = 0; i < std::ssize(north); ++i) {
    if (i == 0 || north[i] != north[i - 1]) {
      rings.points.push_back({i, i});
      rings.latitudes.push_back(north[i]);
    }
    ++rings.points.back().end;
  }
  if (rings.points.size() < 2 || !std::ranges::all_of(rings.latitudes, cf::is_latitude) ||
      !(std::ranges::is_sorted(rings.latitudes) || std::ranges::is_sorted(rings.latitudes, std::greater())))
    return std::nullopt;
  for (const Range ring : rings.points) {
    if (!may_be_arcs && ring.size() < 4) return std::nullopt;
    const double step = !may_be_arcs      ? 360 / real(ring.size())
                        : ring.size() > 1 ? std::remainder(east[ring.begin + 1] - east[ring.begin], 360.0)
                                          : NAN;
    for (Index i = ring.begin + 1; i < ring.end; ++i) {
      if (!(cf::degrees_apart(east[i] - east[i - 1], step) < 1e-2)) return std::nullopt;
    }
    rings.steps.push_back(step);
  }
  // A lone point is as wide as those of the nearest ring that has several.
  for (int pass = 0; pass < 2; ++pass) {
    for (std::size_t r = 1; r < rings.steps.size(); ++r)
      rings.steps[r] = std::isnan(rings.steps[r]) ? rings.steps[r - 1] : rings.steps[r];
    std::ranges::reverse(rings.steps);
  }
  return std::isnan(rings.steps[0]) ? std::nullopt : std::optional(std::move(rings));
}

std::optional<Topology> topology_of(const Domain& domain) {
  const Schema& schema = domain.schema;
  const std::string named = domain.variable.attributes.text("mesh");
  for (const Variable& mesh : schema.variables) {
    if (mesh.attributes.text("cf_role") != "mesh_topology" ||
        (!named.empty() && named != base_name(mesh.name)))
      continue;
    if (auto found =
            topology_from(domain.grid, schema.resolve(mesh.attributes.text("face_node_connectivity"), mesh),
                          cf::referenced(schema, mesh, "node_coordinates")))
      return found;
  }
  std::vector nodes = {schema.find("lat"), schema.find("lon")};
  // A Cartesian run of FVCOM leaves its latitudes at 0.
  if (nodes[0] == nullptr || lower(schema.attributes.text("CoordinateSystem")) == "cartesian")
    nodes = {schema.find("y"), schema.find("x")};
  for (const char* name : {"nv", "face_nodes", "elements", "elem"}) {
    if (auto found = topology_from(domain.grid, schema.find(name), nodes)) return found;
  }
  for (const auto& [faces, north, east] :
       {std::array{"verticesOnCell", "latVertex", "lonVertex"}, {"vertex_of_cell", "vlat", "vlon"}}) {
    if (auto found = topology_from(domain.grid, schema.find(faces), {schema.find(north), schema.find(east)}))
      return found;
  }
  return std::nullopt;
}

void for_each_face(const View& view, const Variable& faces, Index face_axis, Index node_count,
                   const std::function<void(Index, std::span<const Index>)>& visit) {
  const Index most_nodes = faces.shape[1 - face_axis];
  const std::vector<double> start = faces.attributes.numbers("start_index");
  // The models count from 1, unlike UGRID.
  const double first =
      !start.empty() ? start[0]
      : is_one_of(base_name(faces.name), {"nv", "elem", "elements", "verticesOnCell", "vertex_of_cell"}) ? 1
                                                                                                         : 0;
  // MPAS pads a face with anything.
  const Variable* counts = faces.name == "verticesOnCell" ? view.schema().find("nEdgesOnCell") : nullptr;
  if (counts != nullptr && counts->shape != Shape{faces.shape[face_axis]}) counts = nullptr;

  const auto array = view.open(faces.name);
  const BlockGrid blocks(faces.shape, with<Index>({most_nodes}, face_axis, 64 * kibibyte));
  std::vector<Index> nodes;
  for (Index block = 0; block < blocks.count(); ++block) {
    const Box box = blocks.box(block);
    const Shape strides = strides_of(shape_of(box));
    const std::vector<double> numbers = read_values(*array, faces, box);
    const std::vector<double> sides = counts == nullptr ? std::vector(box[face_axis].size(), real(most_nodes))
                                                        : view.values(*counts, {box[face_axis]});
    for (Index face = 0; face < box[face_axis].size(); ++face) {
      nodes.clear();
      for (Index i = 0; i < most_nodes && real(i) < sides[face]; ++i) {
        const double node = numbers[face * strides[face_axis] + i * strides[1 - face_axis]] - first;
        if (node >= real(node_count))
          throw input_error("{} names the node {:g}, which is not there. Check its start_index.", faces.name,
                            node);
        if (node >= 0) nodes.push_back(static_cast<Index>(node));
      }
      visit(box[face_axis].begin + face, nodes);
    }
  }
}

}  // namespace eofkit::dataset
