#include "regrid/points/interpolation.hpp"

#include <memory>

#include "cf/cell_geometry.hpp"
#include "regrid/points/centres.hpp"
#include "regrid/points/sorted_axis.hpp"

namespace eofkit::regrid {
namespace {

/// Fills an empty row with the weights at a place.
using Interpolator = std::function<void(Place place, Row& row)>;

Row entries_of(Stencil stencil) {
  if (stencil.first == Stencil::nowhere) return {};
  return {{stencil.first, 1 - stencil.share}, {stencil.second, stencil.share}};
}

/// Latitudes that are not joined across a hole, such as that between two bands which were cut out of a globe.
class Parallels {
 public:
  explicit Parallels(const Intervals& axis)
      : axis_(axis),
        sorted_(axis.centres, false),
        midway_(cf::cell_sizes(cf::Role::latitude, axis.centres, {}).cells) {}

  [[nodiscard]] Stencil stencil_at(double latitude) const {
    const Stencil stencil = sorted_.stencil_at(latitude);
    const Index south = stencil.first;
    const Index north = stencil.second;
    if (south == north) return stencil;
    // Bounds alone would make holes of the rows that thinning has left out.
    const double hole = std::min(midway_[north].low - midway_[south].high,
                                 axis_.bounds[2 * north] - axis_.bounds[2 * south + 1]);
    return hole > 0.6 * (axis_.centres[north] - axis_.centres[south]) ? Stencil() : stencil;
  }

 private:
  Intervals axis_;
  SortedAxis sorted_;
  std::vector<cf::Cell> midway_;
};

SparseRows linear_along(const auto& source, const Intervals& target) {
  SparseRows rows;
  for (const double centre : target.centres) {
    Row row = entries_of(source.stencil_at(centre));
    append_row(rows, row);
  }
  return rows;
}

Interpolator bilinear_on_axes(const Rectilinear& axes) {
  return [numbering = Numbering(axes), latitudes = Parallels(axes.latitude),
          longitudes = SortedAxis(axes.longitude.centres, true)](Place place, Row& row) {
    const Row columns = entries_of(longitudes.stencil_at(place.longitude));
    for (const Entry& first : entries_of(latitudes.stencil_at(place.latitude))) {
      for (const Entry& second : columns)
        row.push_back({numbering.cell(first.cell, second.cell), first.value * second.value});
    }
  };
}

bool is_in_a_cell(const Partition& cells, double value) {
  bool is_found = false;
  const double tolerance = cf::tolerance_at(value);
  cells.for_each_overlap({value - tolerance, value + tolerance},
                         [&](Index /*entry*/, double /*size*/) { is_found = true; });
  return is_found;
}

/// The nearest centre is on the nearest meridian, but the nearest point of that lies poleward of the place.
Interpolator nearest_on_axes(const Rectilinear& axes) {
  return [&axes, rows = Partition(Along::latitude, axes.latitude),
          columns = Partition(Along::longitude, axes.longitude),
          latitudes = SortedAxis(axes.latitude.centres, false),
          longitudes = SortedAxis(axes.longitude.centres, true)](Place place, Row& row) {
    if (!is_in_a_cell(rows, place.latitude) || !is_in_a_cell(columns, place.longitude)) return;
    const Index column = longitudes.nearest(place.longitude);
    const Vector seen = Place{place.latitude, place.longitude - axes.longitude.centres[column]}.direction();
    const double foot = std::atan2(seen.z, seen.x) / radians_per_degree;
    Index nearest_row = latitudes.nearest(foot);
    if (std::abs(foot) > 90) {  // From behind a pole, the meridian's other end may be nearer.
      const auto distance = [&](Index entry) {
        return cf::degrees_apart(axes.latitude.centres[entry], foot);
      };
      nearest_row = std::ranges::min(nearest_row, latitudes.nearest(-foot), {}, distance);
    }
    row.push_back({Numbering(axes).cell(nearest_row, column), 1});
  };
}

Interpolator bilinear_on_centres(const std::shared_ptr<const Centres>& centres) {
  return [centres, workspace = Overlaps::Workspace()](Place place, Row& row) mutable {
    const Vector direction = place.direction();
    const Location& nearest = centres->nearest(direction);
    if (length(nearest.direction - direction) <= place_tolerance) return row.push_back({nearest.place, 1});
    if (add_quadrilateral(*centres, direction, nearest, {0, 1}, row)) return;
    if (!centres->may_surround(direction, nearest, workspace)) return;
    // In a sheared mesh the nearest centre need not be a corner. Caps and odd joins are left to triangles.
    if (!add_quadrilateral(*centres, direction, nearest, {1, 4}, row))
      add_triangle(*centres, direction, workspace, row);
  };
}

/// Without corners, a source reaches over its triangles, and around each centre halfway to the next.
bool is_among_centres(const Centres& centres, Vector place, const Location& nearest,
                      Overlaps::Workspace& workspace) {
  const double to_next = length(centres.nearest(nearest.direction, 2).back()->direction - nearest.direction);
  Row unused;
  return length(nearest.direction - place) <= to_next / 2 + place_tolerance ||
         (centres.may_surround(place, nearest, workspace) && add_triangle(centres, place, workspace, unused));
}

Interpolator nearest_of_centres(const std::shared_ptr<const Centres>& centres) {
  return [centres, workspace = Overlaps::Workspace()](Place place, Row& row) mutable {
    const Vector direction = place.direction();
    const bool has_corners = centres->cells().have_corners();
    if (has_corners && !centres->cover(direction, workspace)) return;
    const Location& nearest = centres->nearest(direction);
    if (has_corners || is_among_centres(*centres, direction, nearest, workspace))
      row.push_back({nearest.place, 1});
  };
}

Interpolator interpolator_for(RegridMethod method, const Cells& source, Index targets,
                              parallel::ThreadPool& pool) {
  const bool is_bilinear = method == RegridMethod::bilinear;
  if (const Rectilinear* axes = source.axes())
    return is_bilinear ? bilinear_on_axes(*axes) : nearest_on_axes(*axes);
  const auto centres = std::make_shared<const Centres>(source, targets, pool);
  if (centres->is_empty())
    throw input_error("no cell of the grid to regrid from has a latitude and a longitude.");
  return is_bilinear ? bilinear_on_centres(centres) : nearest_of_centres(centres);
}

}  // namespace

Separable bilinear_weights(const Rectilinear& source, const Rectilinear& target) {
  Separable weights;
  weights.latitude = linear_along(Parallels(source.latitude), target.latitude);
  weights.longitude = linear_along(SortedAxis(source.longitude.centres, true), target.longitude);
  return weights;
}

SparseRows interpolation_weights(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                 RegridMethod method, const Cells& source, const Cells& target) {
  Interpolator interpolate =
      comm.agree([&] { return interpolator_for(method, source, target.size(), pool); });
  return make_rows(comm, pool, target.size(), [&target, own = std::move(interpolate)](Index cell, Row& row) {
    if (target.counts(cell)) own(target.centre(cell), row);
  });
}

}  // namespace eofkit::regrid
