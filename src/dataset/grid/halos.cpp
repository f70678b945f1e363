#include "dataset/grid/halos.hpp"

#include <cmath>
#include <limits>

#include "cf/ranges.hpp"
#include "dataset/grid/cell_values.hpp"

namespace eofkit::dataset {
namespace {

/// More cells than this in one place are not copies, but cells whose coordinates were never set.
constexpr Index most_copies = 8;

double wrapped(double longitude) { return cf::seamless_turn.offset_of(longitude); }

}  // namespace

Halos::Halos(const Grid& grid, const View& view) {
  const auto meridians = std::ranges::find(grid.axes, cf::Role::longitude, &Axis::role);
  std::vector<Place> places;
  if (meridians != grid.axes.end()) {
    footprint_.assign(grid.axes.size(), 1);
    footprint_[meridians - grid.axes.begin()] = meridians->length;
    for (Index i = 0; i < meridians->length; ++i) places.push_back({0, wrapped(meridians->centres[i]), i});
  } else if (!grid.latitude.empty() && !grid.longitude.empty() && view[grid.latitude].rank() == 2) {
    places = places_near_edges(grid, view);
  }
  std::erase_if(places, [](const Place& place) { return !std::isfinite(place.latitude + place.longitude); });
  if (places.size() > 1) group(std::move(places));
}

std::vector<Halos::Place> Halos::places_near_edges(const Grid& grid, const View& view) {
  const CellValues latitudes = cell_values(grid, view, view[grid.latitude]);
  const CellValues longitudes = cell_values(grid, view, view[grid.longitude]);
  footprint_ = latitudes.footprint;
  if (longitudes.footprint != footprint_) return {};
  Shape plane = footprint_;
  std::erase(plane, 1);
  plane.resize(2, 1);
  const Index reach = std::max<Index>(8, 256 * kibibyte / (plane[0] + plane[1]));

  std::vector<Place> places;
  for_each_cell(latitudes, [&](Index cell, double latitude) {
    const Index row = cell / plane[1];
    const Index column = cell % plane[1];
    if (std::min({row, column, plane[0] - 1 - row, plane[1] - 1 - column}) < reach)
      places.push_back({latitude, 0, cell});
  });
  std::ranges::sort(places, {}, &Place::cell);
  std::vector<Index> cells(places.size());
  std::ranges::transform(places, cells.begin(), &Place::cell);
  for_each_point(longitudes, footprint_, cells,
                 [&](Index i, double longitude) { places[i].longitude = wrapped(longitude); });
  // A fold through the pole holds it twice, with any longitudes.
  const auto is_pole = [](const Place& place) { return std::abs(place.latitude - 90) < 1e-6; };
  if (std::ranges::count_if(places, is_pole) == 2 && std::ranges::min(plane) > 2) {
    for (Place& place : places) place.longitude = is_pole(place) ? 0 : place.longitude;
  }
  return places;
}

/// Sorts by latitude, and each run of equal latitudes by longitude.
void Halos::group(std::vector<Place> places) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < places.size(); ++i)
    steps.push_back(std::abs(places[i].latitude - places[i - 1].latitude) +
                    std::abs(places[i].longitude - places[i - 1].longitude));
  std::ranges::nth_element(steps, steps.begin() + std::ssize(steps) / 2);
  const double slack = std::min(1e-4, steps[steps.size() / 2] / 10);

  std::ranges::sort(places, {}, &Place::latitude);
  for (auto run = places.begin(), end = run; run != places.end(); run = end) {
    for (++end; end != places.end() && end->latitude - std::prev(end)->latitude <= slack;) ++end;
    std::ranges::sort(run, end, {}, &Place::longitude);
    for (auto first = run; first != end; ++first) {
      if (first->cell < 0) continue;
      std::vector<Index> cells = {first->cell};
      for (auto next = std::next(first); next != end && next->longitude - first->longitude <= slack; ++next) {
        if (next->cell >= 0 && std::abs(next->latitude - first->latitude) <= slack)
          cells.push_back(std::exchange(next->cell, -1));
      }
      if (cells.size() == 1 || std::ssize(cells) > most_copies) continue;
      for (const Index cell : cells) copies_.push_back({cell, groups_});
      ++groups_;
    }
  }
  std::ranges::sort(copies_, {}, &Copy::cell);
}

std::vector<bool> Halos::repeats(const parallel::Communicator& comm, const Shape& grid,
                                 std::span<const Index> points,
                                 std::span<const double> sums_of_squares) const {
  std::vector<bool> is_repeat(points.size());
  if (groups_ == 0) return is_repeat;
  Shape layers = grid;
  for (std::size_t d = 0; d < grid.size(); ++d) layers[d] /= footprint_[d];
  const Index all_points = volume(grid);
  // A slot is one group in one layer. Its copy with the least order is the one that counts.
  const auto for_each_copy = [&](const auto& visit) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Index cell = cell_of(grid, footprint_, points[i]);
      const auto copy = std::ranges::lower_bound(copies_, cell, {}, &Copy::cell);
      if (copy != copies_.end() && copy->cell == cell)
        visit(i, cell_of(grid, layers, points[i]) * groups_ + copy->group,
              points[i] + (sums_of_squares[i] > 0 ? 0 : all_points));
    }
  };
  std::vector<Index> least(volume(layers) * groups_, std::numeric_limits<Index>::max());
  for_each_copy(
      [&](std::size_t /*i*/, Index slot, Index order) { least[slot] = std::min(least[slot], order); });
  comm.all_reduce(least, parallel::Reduce::min);
  for_each_copy([&](std::size_t i, Index slot, Index order) { is_repeat[i] = order != least[slot]; });
  return is_repeat;
}

std::vector<Index> Halos::copied_points(const Shape& grid) const {
  std::vector<Index> points;
  const Shape strides = strides_of(grid);
  for (const Copy& copy : copies_) {
    Box box = whole(grid);
    for (Index d = std::ssize(grid) - 1, cell = copy.cell; d >= 0; cell /= footprint_[d--]) {
      if (footprint_[d] > 1) box[d] = {cell % footprint_[d], cell % footprint_[d] + 1};
    }
    append(points, sums_of_offsets(box_offsets(box, strides)));
  }
  return points;
}

}  // namespace eofkit::dataset
