// Meshes of every kind, for tests of weights.
#pragma once

#include "core/random.hpp"
#include "regrid/place.hpp"
#include "regrid/weights.hpp"

namespace eofkit::regrid::test {

class Chance {
 public:
  explicit Chance(std::uint64_t seed) : sequence_(seed) {}
  double between(double low, double high) { return low + (high - low) * sequence_.uniform(draws_++); }
  /// From 0 to `count` − 1.
  Index below(Index count) { return static_cast<Index>(between(0, real(count))); }
  Vector direction();

 private:
  RandomSequence sequence_;
  std::uint64_t draws_ = 0;
};

[[nodiscard]] Intervals even_intervals(double first, double last, Index count);
[[nodiscard]] Mesh mesh_on(const Intervals& latitude, const Intervals& longitude,
                           bool is_latitude_first = true);
[[nodiscard]] Mesh globe(double degrees, double west = 0);
/// Each cell's centre is the mean of its corners. Short ones are padded with NaN.
[[nodiscard]] Mesh mesh_of_polygons(const std::vector<std::vector<Place>>& cells);
[[nodiscard]] Mesh stations(const std::vector<Place>& places);
[[nodiscard]] Mesh without_corners(Mesh mesh);

/// Great circles between the crossings of parallels and meridians about any pole.
[[nodiscard]] Mesh rotated_globe(Index rows, Index columns, Vector pole);
/// Periodic, with a fold along its last row, down to about 75°S. With a halo, it repeats two columns and a
/// row.
[[nodiscard]] Mesh tripolar(Index rows, Index columns, bool has_halo);
/// A cubed sphere whose nodes are moved by up to `jitter` steps, so that from 0.25 some cells are not convex.
/// Some cells are cut into triangles, some run clockwise and some repeat a corner.
[[nodiscard]] Mesh rough_cube(Index side, double jitter, Vector pole, Chance& chance);
/// Rings of boxes, with fewer towards the poles.
[[nodiscard]] Mesh reduced(Index rings, double west);

inline constexpr int mesh_kinds = 5;
/// It covers the sphere.
[[nodiscard]] Mesh random_mesh(int kind, Chance& chance);

[[nodiscard]] std::vector<Place> centres_of(const Mesh& mesh);

/// All rows, from this rank alone.
[[nodiscard]] SparseRows weights_of(RegridMethod method, const Mesh& source, const Mesh& target,
                                    int threads = 1);
/// NaN for an empty row.
[[nodiscard]] std::vector<double> applied(const SparseRows& rows, const std::vector<double>& values);

}  // namespace eofkit::regrid::test
