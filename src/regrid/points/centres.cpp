#include "regrid/points/centres.hpp"

namespace eofkit::regrid {
namespace {

std::vector<Location> locations_of(const Cells& cells) {
  const Index count = cells.size();
  std::vector<Location> locations;
  locations.reserve(count);
  for (Index cell = 0; cell < count; ++cell) {
    const Place centre = cells.centre(cell);
    if (cells.counts(cell))
      locations.push_back({centre.direction(), centre.latitude, centre.longitude, cell});
  }
  return locations;
}

}  // namespace

Centres::Centres(const Cells& cells, Index targets, parallel::ThreadPool& pool)
    : cells_(cells), tree_(locations_of(cells), 16 * targets + 1024) {
  if (cells.have_corners()) {
    overlaps_.emplace(cells, pool);
    return;
  }
  const std::vector<Location>& points = tree_.points();
  std::vector<double> spacings;
  for (std::size_t i = 0; i < points.size(); i += points.size() / 251 + 1)
    spacings.push_back(spacing_at(points[i].direction));
  typical_spacing_ = lower_median(spacings);
}

double Centres::spacing_at(Vector centre) const {
  return length(nearest(centre, 7).back()->direction - centre);
}

bool Centres::are_neighbours(std::span<const Location> centres) const {
  std::array<double, 4> reaches{};
  for (std::size_t i = 0; i < centres.size(); ++i) {
    // Cells that share a corner are within the sum of their radii. In a mesh of squares or hexagons, those
    // that do not are at least 1.4 times as far apart.
    reaches.at(i) = overlaps_ ? 1.25 * cells_.radius(centres[i].place)
                              : cf::hole_ratio * std::max(typical_spacing_, spacing_at(centres[i].direction));
    for (std::size_t other = 0; other < i; ++other) {
      if (length(centres[i].direction - centres[other].direction) > reaches[i] + reaches[other]) return false;
    }
  }
  return true;
}

}  // namespace eofkit::regrid
