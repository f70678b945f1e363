#include "regrid/meshes.hpp"

#include <complex>
#include <map>

#include "regrid/cells.hpp"

namespace eofkit::regrid::test {
namespace {

bool is_upright(Vector pole) { return pole.x == 0 && pole.y == 0; }

Place turned(Vector place, Vector pole) {
  if (is_upright(pole)) return Place::of(place);
  const TangentPlane frame(pole);
  return Place::of(place.x * frame.first + place.y * frame.second + place.z * pole);
}

/// Cells between the nodes at whole rows and columns, with their centres at halves.
Mesh curvilinear(Range rows, Range columns, const auto& place_at) {
  Polygons cells{.corners = 4};
  for (Index j = rows.begin; j < rows.end; ++j) {
    for (Index i = columns.begin; i < columns.end; ++i) {
      const Place centre = place_at(real(j) + 0.5, real(i) + 0.5);
      cells.latitudes.push_back(centre.latitude);
      cells.longitudes.push_back(centre.longitude);
      for (Index k = 0; k < 4; ++k) {
        const Place corner = place_at(real(j + k / 2), real(i + (k + 1) / 2 % 2));
        cells.corner_latitudes.push_back(corner.latitude);
        cells.corner_longitudes.push_back(corner.longitude);
      }
    }
  }
  return {{rows.size(), columns.size()}, cells};
}

/// Uneven, in either order, and starting anywhere.
Intervals random_intervals(double first, double last, Index count, Chance& chance) {
  std::vector<double> edges = {first, last};
  for (Index i = 1; i < count; ++i)
    edges.push_back(first + (last - first) * (real(i) + chance.between(-0.4, 0.4)) / real(count));
  std::ranges::sort(edges);
  const bool descends = chance.below(2) == 0;
  const Index start = chance.below(count);
  Intervals intervals;
  for (Index k = 0; k < count; ++k) {
    const Index i = (start + (descends ? count - k : k)) % count;
    intervals.centres.push_back((edges[i] + edges[i + 1]) / 2);
    append(intervals.bounds, {edges[i], edges[i + 1]});
  }
  return intervals;
}

}  // namespace

Vector Chance::direction() {
  const double latitude = std::asin(between(-1, 1)) / radians_per_degree;
  return Place{latitude, between(0, 360)}.direction();
}

Intervals even_intervals(double first, double last, Index count) {
  const auto at = [&](double i) { return first + (last - first) * i / real(count); };
  Intervals intervals;
  for (Index i = 0; i < count; ++i) {
    intervals.centres.push_back(at(real(i) + 0.5));
    append(intervals.bounds, {at(real(i)), at(real(i + 1))});
  }
  return intervals;
}

Mesh mesh_on(const Intervals& latitude, const Intervals& longitude, bool is_latitude_first) {
  Shape shape = {std::ssize(latitude.centres), std::ssize(longitude.centres)};
  if (!is_latitude_first) std::ranges::reverse(shape);
  return {shape, Rectilinear{latitude, longitude, is_latitude_first}};
}

Mesh globe(double degrees, double west) {
  const Index rows = std::lround(180 / degrees);
  return mesh_on(even_intervals(-90, 90, rows), even_intervals(west, west + 360, 2 * rows));
}

Mesh mesh_of_polygons(const std::vector<std::vector<Place>>& cells) {
  Polygons polygons;
  for (const std::vector<Place>& cell : cells)
    polygons.corners = std::max(polygons.corners, std::ssize(cell));
  for (std::vector<Place> cell : cells) {
    Vector sum;
    for (const Place corner : cell) sum = sum + corner.direction();
    polygons.latitudes.push_back(Place::of(sum).latitude);
    polygons.longitudes.push_back(Place::of(sum).longitude);
    cell.resize(polygons.corners, {NAN, NAN});
    for (const Place corner : cell) {
      polygons.corner_latitudes.push_back(corner.latitude);
      polygons.corner_longitudes.push_back(corner.longitude);
    }
  }
  return {{std::ssize(cells)}, polygons};
}

Mesh stations(const std::vector<Place>& places) {
  Polygons polygons;
  for (const Place place : places) {
    polygons.latitudes.push_back(place.latitude);
    polygons.longitudes.push_back(place.longitude);
  }
  return {{std::ssize(places)}, polygons};
}

Mesh without_corners(Mesh mesh) {
  mesh.cells = stations(centres_of(mesh)).cells;
  return mesh;
}

Mesh rotated_globe(Index rows, Index columns, Vector pole) {
  return curvilinear({0, rows}, {0, columns}, [&](double j, double i) {
    const Place place{180 * j / real(rows) - 90, 360 * i / real(columns)};
    return is_upright(pole) ? place : turned(place.direction(), pole);
  });
}

Mesh tripolar(Index rows, Index columns, bool has_halo) {
  const Index halo = has_halo ? 1 : 0;
  // Confocal ellipses in the stereographic plane, which shrink to the fold.
  Mesh mesh = curvilinear({0, rows + halo}, {-halo, columns + halo}, [&](double j, double i) {
    const std::complex<double> w =
        0.25 * std::cosh(std::complex(4.1 * (1 - j / real(rows)), 2 * std::numbers::pi * i / real(columns)));
    return Place{90 - 2 * std::atan(std::abs(w)) / radians_per_degree, 73 + std::arg(w) / radians_per_degree};
  });
  for (Index cell = 0; cell < mesh.size() && has_halo; ++cell) {
    const Index column = cell % (columns + 2);
    if (column == 0 || column == columns + 1 || cell / (columns + 2) == rows) mesh.repeats.push_back(cell);
  }
  return mesh;
}

Mesh rough_cube(Index side, double jitter, Vector pole, Chance& chance) {
  std::map<std::array<Index, 3>, Place> nodes;
  const auto node = [&](Index face, Index j, Index i) {
    std::array<Index, 3> key = {face < 3 ? side : -side, 2 * j - side, 2 * i - side};
    std::rotate(key.begin(), key.begin() + face % 3, key.end());
    const auto moved = [&](Index k) {
      return real(k) + (std::abs(k) == side ? 0 : 2 * chance.between(-jitter, jitter));
    };
    if (!nodes.contains(key))
      nodes[key] = turned(unit(Vector{moved(key[0]), moved(key[1]), moved(key[2])}), pole);
    return nodes[key];
  };
  std::vector<std::vector<Place>> cells;
  for (Index cell = 0; cell < 6 * side * side; ++cell) {
    std::vector<Place> corners;
    for (Index k = 0; k < 4; ++k)
      corners.push_back(node(cell % 6, cell / 6 / side + k / 2, cell / 6 % side + (k + 1) / 2 % 2));
    if (chance.below(2) == 0) std::ranges::reverse(corners);
    const auto side_of = [&](int k) {
      return dot(corners[k].direction(), cross(corners[0].direction(), corners[2].direction()));
    };
    if (chance.below(3) == 0 && side_of(1) * side_of(3) < 0) {
      cells.push_back({corners[0], corners[2], corners[2], corners[3]});
      corners.pop_back();
    }
    cells.push_back(corners);
  }
  return mesh_of_polygons(cells);
}

Mesh reduced(Index rings, double west) {
  Polygons boxes{.corners = 4, .are_boxes = true};
  const Intervals latitudes = even_intervals(-90, 90, rings);
  for (Index ring = 0; ring < rings; ++ring) {
    const Index count = 1 + (rings < 5 ? 0 : 3) + 4 * std::min(ring, rings - 1 - ring);
    const Intervals longitudes =
        even_intervals(west - 180 / real(count), west + 360 - 180 / real(count), count);
    for (Index i = 0; i < count; ++i) {
      boxes.latitudes.push_back(latitudes.centres[ring]);
      boxes.longitudes.push_back(longitudes.centres[i]);
      for (Index k = 0; k < 4; ++k) {
        boxes.corner_latitudes.push_back(latitudes.bounds[2 * ring + k / 2]);
        boxes.corner_longitudes.push_back(longitudes.bounds[2 * i + (k + 1) / 2 % 2]);
      }
    }
  }
  return {{std::ssize(boxes.latitudes)}, boxes};
}

Mesh random_mesh(int kind, Chance& chance) {
  const Index size = 1 + chance.below(chance.below(2) == 0 ? 3 : 24);
  const Index other = chance.below(2 * size);
  // Half of the meshes are aligned, so that they share edges and have corners on the poles and the seam.
  const bool is_aligned = chance.below(2) == 0;
  // Of the others, half miss that by a hair.
  const double tilt = is_aligned ? 0 : chance.below(2) == 0 ? std::pow(10, chance.between(-17, -5)) : 10;
  const Vector pole = unit(Vector{0, 0, 1} + tilt * chance.direction());
  const double west = is_aligned ? 0 : real(chance.below(46080)) / 64 - 360;
  if (kind == 0 && is_aligned) return globe(180 / real(size), -180);
  if (kind == 0) {
    const Intervals latitude = random_intervals(-90, 90, size, chance);
    return mesh_on(latitude, random_intervals(west, west + 360, 1 + other, chance), other % 2 == 0);
  }
  if (kind == 1) return rotated_globe(size + 1, 3 + other, pole);
  if (kind == 2) return reduced(size, west);
  return rough_cube((size + 1) / 2, kind == 3 ? 0 : 0.4, pole, chance);
}

std::vector<Place> centres_of(const Mesh& mesh) {
  const Cells cells(mesh, Repeats::kept);
  std::vector<Place> centres;
  for (Index cell = 0; cell < mesh.size(); ++cell) centres.push_back(cells.centre(cell));
  return centres;
}

SparseRows weights_of(RegridMethod method, const Mesh& source, const Mesh& target, int threads) {
  parallel::ThreadPool pool(threads);
  const Weights weights =
      compute_weights(parallel::Communicator(MPI_COMM_SELF), pool, method, source, target);
  return expanded(weights, source, target, {0, target.size()});
}

std::vector<double> applied(const SparseRows& rows, const std::vector<double>& values) {
  std::vector<double> result;
  for (std::size_t row = 0; row + 1 < rows.starts.size(); ++row) {
    double& sum = result.emplace_back(rows.starts[row] == rows.starts[row + 1] ? NAN : 0);
    for (Index k = rows.starts[row]; k < rows.starts[row + 1]; ++k)
      sum += rows.values[k] * values[rows.sources[k]];
  }
  return result;
}

}  // namespace eofkit::regrid::test
