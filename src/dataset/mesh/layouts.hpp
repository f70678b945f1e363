// The ways in which coordinates lay out cells. Areas and meshes both go by these, and so agree.
#pragma once

#include <array>

#include "dataset/catalog/catalog.hpp"

namespace eofkit::dataset {

inline constexpr Index most_corners = 1000;

/// MOM's axes are true only south of where its grid turns towards two poles on land. Throws an input error
/// if the field reaches there, and names true latitudes that the files lack.
void refuse_nominal_axes(const Domain& domain, const Axis& latitudes, std::string_view other_way_out);

/// The axes of latitude and of longitude of a rectilinear grid that is stored as a curvilinear one.
struct HiddenAxes {
  std::array<Index, 2> positions;  ///< In the grid.
  std::array<std::vector<double>, 2> centres;
};

[[nodiscard]] std::optional<HiddenAxes> hidden_axes(const Grid& grid, const View& view);

/// NEMO writes 0 or -1 for both coordinates where a processor has only land. A real cell there is in line
/// with others along one of the two `axes`. These are the rest, ascending.
[[nodiscard]] std::vector<Index> blank_cells(std::span<const double> north, std::span<const double> east,
                                             const Shape& shape, std::array<Index, 2> axes);

/// A reduced Gaussian grid: rings of equal latitude, in order, each with evenly spaced points.
struct Rings {
  std::vector<Range> points;
  std::vector<double> latitudes;
  std::vector<double> steps;  ///< In degrees east.
};

/// Rings go all round, unless they `may_be_arcs`.
[[nodiscard]] std::optional<Rings> rings_in(std::span<const double> north, std::span<const double> east,
                                            bool may_be_arcs = false);

/// Faces between nodes, which lie in degrees or on a plane. It refers into the domain's schema.
struct Topology {
  const Variable* north = nullptr;  ///< Of the nodes, as is the next.
  const Variable* east = nullptr;
  const Variable* faces = nullptr;
  bool is_on_nodes = false;  ///< Whether the field is, and not on the faces.
};

/// As UGRID describes it, or by the names of FVCOM, FESOM, MPAS and ICON.
[[nodiscard]] std::optional<Topology> topology_of(const Domain& domain);

/// Which of the two dimensions of a mesh's connectivity counts its faces.
[[nodiscard]] inline Index face_axis_of(const Variable& faces, const Grid& grid) {
  const bool is_along_first = grid.axis_of(faces.dimensions[0]) && !grid.axis_of(faces.dimensions[1]);
  return faces.shape[0] >= faces.shape[1] || is_along_first ? 0 : 1;
}

/// Streams the faces, and calls `visit` with the number of each and those of its nodes, from 0.
void for_each_face(const View& view, const Variable& faces, Index face_axis, Index node_count,
                   const std::function<void(Index, std::span<const Index>)>& visit);

}  // namespace eofkit::dataset
