#include "regrid/points/centres.hpp"

#include <tuple>

namespace eofkit::regrid {
namespace {

/// Of centres that coincide only the first is kept. A search near them would otherwise visit them all.
std::vector<Location> locations_of(const Cells& cells) {
  const Index count = cells.size();
  std::vector<Location> locations;
  locations.reserve(count);
  for (Index cell = 0; cell < count; ++cell) {
    const Place centre = cells.centre(cell);
    if (cells.counts(cell))
      locations.push_back({centre.direction(), centre.latitude, centre.longitude, cell});
  }
  const auto key = [](const Location& location) {
    return std::tuple(location.direction.z, location.direction.x, location.direction.y);
  };
  std::ranges::sort(locations, {},
                    [&](const Location& location) { return std::pair(key(location), location.place); });
  const auto coincide = [&](const Location& a, const Location& b) { return key(a) == key(b); };
  locations.erase(std::unique(locations.begin(), locations.end(), coincide), locations.end());
  return locations;
}

}  // namespace

Centres::Centres(const Cells& cells, Index targets, parallel::ThreadPool& pool)
    : cells_(cells), tree_(locations_of(cells), 16 * (cells.have_corners() ? targets : cells.size()) + 1024) {
  if (cells.have_corners()) {
    overlaps_.emplace(cells, pool);
    return;
  }
  const std::vector<Location>& points = tree_.points();
  spacings_.resize(cells.size());
  pool.share(std::ssize(points), [&](Range share, int /*worker*/) {
    for (const Location& point : std::span(points).subspan(share.begin, share.size()))
      spacings_[point.place] = length(nearest(point.direction, 7).back()->direction - point.direction);
  });
  // Where centres crowd in one direction, as towards a pole, the nearest say nothing of the other.
  std::vector<double> known;
  for (const Location& point : points) known.push_back(spacings_[point.place]);
  const double typical = lower_median(std::move(known));
  for (double& spacing : spacings_) {
    spacing = std::max(spacing, typical);
    longest_edge_ = std::max(longest_edge_, 2 * cf::hole_ratio * spacing);
  }
}

bool Centres::are_neighbours(std::span<const Location> centres) const {
  std::array<double, 4> reaches{};
  for (std::size_t i = 0; i < centres.size(); ++i) {
    // Cells that share a corner are within the sum of their radii. In a mesh of squares or hexagons, those
    // that do not are at least 1.4 times as far apart.
    reaches.at(i) =
        overlaps_ ? 1.25 * cells_.radius(centres[i].place) : cf::hole_ratio * spacings_[centres[i].place];
    for (std::size_t other = 0; other < i; ++other) {
      if (length(centres[i].direction - centres[other].direction) > reaches[i] + reaches[other]) return false;
    }
  }
  return true;
}

}  // namespace eofkit::regrid
