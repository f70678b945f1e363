#include "cf/cell_geometry.hpp"

#include <cmath>
#include <numeric>

namespace eofkit::cf {
namespace {

/// `longitude` moved by whole turns to within half a turn of `anchor`.
double near(double anchor, double longitude) { return anchor + std::remainder(longitude - anchor, 360.0); }

std::optional<Cell> enclosing_cell(Role role, double centre, double first, double second) {
  const auto attempt = [&](double a, double b) -> std::optional<Cell> {
    const Cell cell = {std::min(a, b), std::max(a, b)};
    const double slack = 1e-6 * (std::abs(cell.low) + std::abs(cell.high));
    const bool encloses = std::isfinite(a + b) && cell.low < cell.high && cell.low - slack <= centre &&
                          centre <= cell.high + slack;
    return encloses ? std::optional(cell) : std::nullopt;
  };
  // A cell across the seam may be written [359, 1].
  if (role == Role::longitude) {
    if (const auto cell = attempt(near(centre, first), near(centre, second))) return cell;
  }
  return attempt(first, second);
}

/// Longitudes as one ascending run. A box across the seam may be stored as 350..359, 0..10, or sorted,
/// with a jump in the middle; either way the run must not span the part of the globe that is absent.
std::vector<double> unwrapped(std::span<const double> longitudes) {
  std::vector<double> run(longitudes.begin(), longitudes.end());
  for (std::size_t i = 1; i < run.size(); ++i) run[i] = near(run[i - 1], run[i]);
  std::vector<double> sorted = run;
  std::ranges::sort(sorted);
  if (sorted.size() < 4) return run;

  std::vector<double> gaps(sorted.size());
  std::adjacent_difference(sorted.begin(), sorted.end(), gaps.begin());
  gaps[0] = sorted.front() + 360 - sorted.back();
  const auto widest = std::ranges::max_element(gaps);
  const double width = std::exchange(*widest, 0);
  if (width > 4 * std::ranges::max(gaps)) {
    const double start = sorted[widest - gaps.begin()];
    for (double& longitude : run) longitude += longitude < start ? 360 : 0;
  }
  return run;
}

/// The steps between ascending centres, with a hole as long as the steps beside it. A hole is one long step,
/// or two around a lone row, between steps that change slowly.
std::vector<Cell> steps_between(std::span<const double> sorted, bool may_have_holes) {
  const Index count = std::ssize(sorted) - 1;
  const auto step = [&](Index i) { return i >= 0 && i < count ? sorted[i + 1] - sorted[i] : NAN; };
  const auto are_alike = [&](Index i, Index j) { return std::abs(step(i) / step(j) - 1) < 0.2; };
  std::vector<Cell> steps;  // As the centres at their low and high ends see them.
  for (Index i = 0; i < count; ++i) steps.push_back({step(i), step(i)});
  for (Index first = 0; first < count && may_have_holes; ++first) {
    for (const Index last : {first, first + 1}) {
      const double before = step(first - 1);
      const double after = step(last + 1);
      const bool is_smooth =
          are_alike(first - 1, first - 2) || are_alike(last + 1, last + 2) || are_alike(first - 1, last + 1);
      if (last >= count || !is_smooth || (last > first && std::isnan(before + after)) ||
          !(std::min(step(first), step(last)) >= hole_ratio * std::fmax(before, after)))
        continue;
      for (Index i = first; i <= last; ++i)
        steps[i] = {std::isnan(before) ? after : before, std::isnan(after) ? before : after};
    }
  }
  return steps;
}

std::vector<Cell> midpoint_cells(Role role, std::span<const double> coordinate) {
  const std::vector<double> centres =
      role == Role::longitude ? unwrapped(coordinate) : std::vector(coordinate.begin(), coordinate.end());
  const std::vector<double> sorted = sorted_distinct(centres);
  if (sorted.size() == 1) return {centres.size(), Cell{sorted[0] - 0.5, sorted[0] + 0.5}};

  const std::vector<Cell> steps = steps_between(sorted, role != Role::vertical);
  std::vector<Cell> cells;
  for (const double centre : centres) {
    const Index i = count_below(sorted, centre);
    Cell cell = {centre - (i > 0 ? steps[i - 1].high : steps[0].low) / 2,
                 centre + (i < std::ssize(steps) ? steps[i].low : steps.back().high) / 2};
    if (role == Role::vertical && sorted.front() >= 0) cell.low = std::max(cell.low, 0.0);
    if (role == Role::vertical && sorted.back() <= 0) cell.high = std::min(cell.high, 0.0);
    cells.push_back(cell);
  }
  return cells;
}

double size_of(Role role, Cell cell) {
  if (role != Role::latitude) return cell.high - cell.low;
  const auto sine = [](double degrees) {
    return std::sin(std::clamp(degrees, -90.0, 90.0) * radians_per_degree);
  };
  return sine(cell.high) - sine(cell.low);
}

}  // namespace

CellSizes cell_sizes(Role role, std::span<const double> centres, std::span<const double> bounds) {
  CellSizes result;
  std::vector<Cell>& cells = result.cells;
  if (bounds.size() == 2 * centres.size()) {
    for (std::size_t i = 0; i < centres.size(); ++i) {
      if (const auto cell = enclosing_cell(role, centres[i], bounds[2 * i], bounds[2 * i + 1]))
        cells.push_back(*cell);
    }
    result.source = cells.size() == centres.size() ? CellSizes::Source::bounds
                                                   : CellSizes::Source::midpoints_despite_bounds;
  }
  if (cells.size() != centres.size()) cells = midpoint_cells(role, centres);
  for (const Cell cell : cells) result.sizes.push_back(size_of(role, cell));
  return result;
}

double cos_latitude(double degrees) { return std::max(0.0, std::cos(degrees * radians_per_degree)); }

}  // namespace eofkit::cf
