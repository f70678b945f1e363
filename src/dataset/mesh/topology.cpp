// The cells of a mesh, from its nodes and faces.

#include "dataset/mesh/corners.hpp"
#include "dataset/mesh/polygons.hpp"
#include "io/limits.hpp"

namespace eofkit::dataset {
namespace {

/// What a node sees of one of its faces.
struct Wedge {
  Index node;
  Index face;
  std::array<Index, 2> neighbours;  ///< The nodes before and after it.
};

/// Anticlockwise, through the middles of the faces and sides that meet at the node, so that it has an equal
/// share of each triangle. At the mesh's edge the node itself is a corner.
std::vector<Vector> outline_of(std::span<const Wedge> wedges, std::span<const Vector> nodes,
                               std::span<const Vector> middles) {
  struct Point {
    Vector place;
    bool is_on_edge = false;
    double angle = 0;
  };
  const Vector node = nodes[wedges[0].node];
  std::vector<Index> neighbours;
  std::vector<Point> around;
  for (const Wedge& wedge : wedges) {
    around.push_back({middles[wedge.face]});
    neighbours.insert(neighbours.end(), wedge.neighbours.begin(), wedge.neighbours.end());
  }
  for (const Index other : sorted_distinct(neighbours))
    around.push_back({node + nodes[other], std::ranges::count(neighbours, other) == 1});
  const regrid::TangentPlane plane(node);
  for (Point& point : around) {
    point.angle = std::atan2(dot(point.place, plane.second), dot(point.place, plane.first));
    if (std::isnan(point.angle)) return {};
  }
  std::ranges::sort(around, {}, &Point::angle);
  std::vector<Vector> outline;
  for (std::size_t i = 0; i < around.size(); ++i) {
    outline.push_back(around[i].place);
    if (around[i].is_on_edge && around[(i + 1) % around.size()].is_on_edge) outline.push_back(node);
  }
  return outline;
}

void add_node_corners(regrid::Polygons& cells, std::vector<Wedge> wedges, std::span<const Vector> nodes,
                      std::span<const Vector> middles) {
  std::ranges::stable_sort(wedges, {}, &Wedge::node);
  const auto for_each_outline = [&](const auto& visit) {
    for (auto first = wedges.begin(), end = first; first != wedges.end(); first = end) {
      end = std::find_if(first, wedges.end(), [&](const Wedge& wedge) { return wedge.node != first->node; });
      about("a node of the mesh", [&] { io::check_count(end - first, most_corners, "face"); });
      visit(first->node, outline_of({first, end}, nodes, middles));
    }
  };
  Index most = 0;
  for_each_outline([&](Index /*node*/, const auto& outline) { most = std::max(most, std::ssize(outline)); });
  make_room_for_corners(cells, most);
  for_each_outline([&](Index node, const auto& outline) {
    for (Index k = 0; k < most && !outline.empty(); ++k)
      set_corner(cells, node, k, Place::of(outline[std::min(k, std::ssize(outline) - 1)]));
  });
}

}  // namespace

void add_topology(regrid::Polygons& cells, const Topology& topology, const Grid& grid, const View& view) {
  const Variable& faces = *topology.faces;
  const Index face_axis = face_axis_of(faces, grid);
  const Index sides = faces.shape[1 - face_axis];
  about(faces.name, [&] { io::check_count(sides, most_corners, "corner"); });
  const regrid::Polygons points = {view.values(*topology.north), view.values(*topology.east)};
  const std::vector<Vector> nodes = directions_of(points.latitudes, points.longitudes);
  const auto middle_of = [&](std::span<const Index> own) {
    Vector sum;
    for (const Index node : own) sum = sum + nodes[node];
    return unit(sum);
  };

  if (topology.is_on_nodes) {
    if (cells.latitudes.empty()) cells = points;
    std::vector<Wedge> wedges;
    std::vector<Vector> middles;
    for_each_face(view, faces, face_axis, std::ssize(nodes), [&](Index face, std::span<const Index> given) {
      std::vector<Index> own(given.begin(), given.end());
      own.erase(std::unique(own.begin(), own.end()), own.end());
      if (own.size() > 1 && own.front() == own.back()) own.pop_back();
      middles.push_back(middle_of(own));
      for (std::size_t i = 0, count = own.size(); i < count && count >= 3; ++i)
        wedges.push_back({own[i], face, {own[(i + count - 1) % count], own[(i + 1) % count]}});
    });
    return add_node_corners(cells, std::move(wedges), nodes, middles);
  }

  const bool lacks_centres = cells.latitudes.empty();
  cells.latitudes.resize(faces.shape[face_axis]);
  cells.longitudes.resize(faces.shape[face_axis]);
  make_room_for_corners(cells, sides);
  for_each_face(view, faces, face_axis, std::ssize(nodes), [&](Index face, std::span<const Index> own) {
    if (lacks_centres) {
      const Place middle = Place::of(middle_of(own));
      cells.latitudes[face] = middle.latitude;
      cells.longitudes[face] = middle.longitude;
    }
    for (Index k = 0; k < sides && own.size() >= 3; ++k) {
      const Index node = own[std::min(k, std::ssize(own) - 1)];
      set_corner(cells, face, k, {points.latitudes[node], points.longitudes[node]});
    }
  });
}

}  // namespace eofkit::dataset
