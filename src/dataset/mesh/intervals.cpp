#include "dataset/mesh/intervals.hpp"

#include <cmath>
#include <numeric>

namespace eofkit::dataset {
namespace {

/// How far an edge may be from where it was meant to be.
double slack_at(double edge, double width) { return std::min(2 * cf::tolerance_at(edge), 0.05 * width); }

void join_edges(std::vector<double>& bounds, bool is_periodic) {
  const auto turns_in = [&](double degrees) { return is_periodic ? 360 * std::floor(degrees / 360) : 0; };
  const auto width_of = [&](Index cell) { return bounds[2 * cell + 1] - bounds[2 * cell]; };
  std::vector<Index> order = offsets_of({0, std::ssize(bounds) / 2});
  std::ranges::stable_sort(order, {}, [&](Index cell) {
    const double middle = std::midpoint(bounds[2 * cell], bounds[2 * cell + 1]);
    return middle - turns_in(middle);
  });
  for (std::size_t i = 0; i + (is_periodic ? 0 : 1) < order.size(); ++i) {
    const Index cell = order[i];
    const Index next = order[(i + 1) % order.size()];
    const double end = bounds[2 * cell + 1];
    const double joined = end + turns_in(bounds[2 * next] - end + 180);
    if (std::abs(bounds[2 * next] - joined) <= slack_at(end, std::min(width_of(cell), width_of(next))))
      bounds[2 * next] = joined;
  }
}

}  // namespace

regrid::Intervals intervals_of(cf::Role role, std::vector<double> centres, std::span<const double> bounds) {
  const std::vector<cf::Cell> cells = cf::cell_sizes(role, centres, bounds).cells;
  std::vector<double> edges;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto [low, high] = cells[i];
    for (double edge : {low, high}) {
      if (role == cf::Role::longitude) edge += 360 * std::round((centres[i] - (low + high) / 2) / 360);
      if (role == cf::Role::latitude && std::abs(edge) > 90 - slack_at(90, high - low))
        edge = std::copysign(90, edge);
      edges.push_back(edge);
    }
    if (role == cf::Role::latitude) centres[i] = std::clamp(centres[i], -90.0, 90.0);
  }
  join_edges(edges, role == cf::Role::longitude);
  return {std::move(centres), std::move(edges)};
}

}  // namespace eofkit::dataset
