#include "io/formats/grib/grids/rings.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "io/formats/grib/grids/geometry.hpp"

namespace eofkit::io::grib {
namespace {

constexpr double degree = std::numbers::pi / 180;
constexpr double rounding = 1.001e-3;  ///< Edition 1 keeps thousandths of a degree.
constexpr double largest_gaussian_number = 8000;

/// From north to south: the roots of the Legendre polynomial of degree 2 × `half`, by Newton's method.
std::vector<Parallel> gaussian_parallels(Index half) {
  const double order = real(2 * half);
  std::vector<Parallel> rows(2 * half);
  double cap = 0;  // 1 − sin(latitude) of the row's northern edge.
  for (Index j = 0; j < half; ++j) {
    double sine = std::cos(std::numbers::pi * (real(j) + 0.75) / (order + 0.5));
    double slope = 0;
    for (int round = 0; round < 4; ++round) {
      double lower = 1;
      double value = sine;
      for (Index k = 2; k <= 2 * half; ++k)
        lower = std::exchange(value, (2 - 1 / real(k)) * sine * value - (1 - 1 / real(k)) * lower);
      slope = order * (lower - sine * value) / (1 - sine * sine);
      sine -= value / slope;
    }
    const double north = std::asin(1 - cap) / degree;
    cap += 2 / ((1 - sine * sine) * slope * slope);
    const double south = j + 1 == half ? 0 : std::asin(1 - cap) / degree;
    rows[j] = {std::asin(sine) / degree, {north, south}};
    rows[2 * half - 1 - j] = {-rows[j].latitude, {-south, -north}};
  }
  return rows;
}

double latitude_in(const Grid& grid, const char* key) {
  if (!(std::abs(grid[key]) <= 90 + rounding)) throw senseless(grid, key);
  return grid[key];
}

/// The first longitude, and the signed way from it to the last. They are moved by a turn if that keeps both
/// within 360°E.
std::pair<double, double> sweep_of(const Grid& grid) {
  const double first = grid["longitudeOfFirstGridPointInDegrees"];
  const double sign = Scanning(grid).is_westward ? -1 : 1;
  double width = sign * (grid["longitudeOfLastGridPointInDegrees"] - first);
  if (width < 0) width += 360;
  if (!(width >= 0 && width <= 720)) throw senseless(grid, "longitudeOfLastGridPointInDegrees");
  return {std::max(first, first + sign * width) > 360 + rounding ? first - 360 : first, sign * width};
}

bool closes_the_circle(double width, Index count) {
  return std::abs(std::abs(width) + 360 / real(count) - 360) <= 2 * rounding;
}

}  // namespace

Error senseless(const Grid& grid, const std::string& key) {
  return input_error("has a grid of the type {} whose {}, {}, eofkit cannot follow. Check it with grib_dump.",
                     grid.type, key,
                     grid.keys.contains(key) ? fmt::format("{}", grid[key]) : "as it is given");
}

std::vector<Parallel> parallels_of(const Grid& grid, Index rows) {
  const double first = latitude_in(grid, "latitudeOfFirstGridPointInDegrees");
  const double last = latitude_in(grid, "latitudeOfLastGridPointInDegrees");
  // Either could be the one that is wrong, and a guess would turn the map upside down.
  if (rows > 1 && (first == last || (last > first) != Scanning(grid).is_northward))
    throw input_error(
        "has rows from the latitude {:g} to {:g}, against its jScansPositively. Correct one with grib_set.",
        first, last);
  if (!grid.type.ends_with("gg")) {
    const double step = rows > 1 ? (last - first) / real(rows - 1) : 1;
    std::vector<Parallel> parallels(rows);
    for (Index j = 0; j < rows; ++j) {
      const auto at = [&](double shift) { return std::clamp(first + step * (real(j) + shift), -90.0, 90.0); };
      parallels[j] = {at(0), {at(-0.5), at(0.5)}};
    }
    return parallels;
  }
  if (!(grid["N"] >= 1 && grid["N"] <= largest_gaussian_number)) throw senseless(grid, "N");
  std::vector<Parallel> all = gaussian_parallels(static_cast<Index>(grid["N"]));
  if (last > first) {
    std::ranges::reverse(all);
    for (Parallel& row : all) std::ranges::reverse(row.edges);
  }
  const auto start =
      std::ranges::min_element(all, {}, [&](const Parallel& row) { return std::abs(row.latitude - first); });
  if (all.end() - start < rows || std::abs(start[rows - 1].latitude - last) > 90 / grid["N"])
    throw senseless(grid, "N");
  return {start, start + rows};
}

Arc arc_of(const Grid& grid, Index columns) {
  const auto [first, width] = sweep_of(grid);
  if (columns == 1) return {first, 1};
  if (closes_the_circle(width, columns)) return {first, std::copysign(360 / real(columns), width)};
  return {first, (width == 0 ? std::copysign(360, width) : width) / real(columns - 1)};
}

std::vector<Ring> rings_of(const Grid& grid, Index points) {
  constexpr double earth_radius = 6'371'229;
  if (grid.rings.empty() || std::ranges::max(grid.rings) > std::numeric_limits<int>::max())
    throw senseless(grid, "pl");
  const std::vector<Parallel> parallels = parallels_of(grid, std::ssize(grid.rings));
  const auto [first, width] = sweep_of(grid);
  // In a sector, a row's count is either of its own points, or of those on the whole parallel.
  const bool counts_own = std::reduce(grid.rings.begin(), grid.rings.end()) == points;
  const bool is_global = std::abs(width) + 2 * 360 / real(std::ranges::max(grid.rings)) > 360 + rounding;
  std::vector<Ring> rings;
  Index end = 0;
  for (std::size_t j = 0; j < parallels.size(); ++j) {
    Index count = grid.rings[j];
    if (count <= 0) continue;
    Arc arc = {first, std::copysign(360 / real(count), width)};
    if (!counts_own) {
      const double slack = rounding / std::abs(arc.step);
      const double steps = std::ceil(first / arc.step - slack);
      count = std::min(count, static_cast<Index>(std::floor((first + width) / arc.step + slack) - steps) + 1);
      arc.first = steps * arc.step;
    } else if (!is_global) {
      arc.step = width / real(std::max<Index>(1, count - 1));
    }
    const auto [latitude, edges] = parallels[j];
    const double band = std::sin(edges[0] * degree) - std::sin(edges[1] * degree);
    rings.push_back({{end, end + count},
                     latitude,
                     arc,
                     std::abs(band * arc.step * degree) * earth_radius * earth_radius});
    end += count;
  }
  if (end != points) throw senseless(grid, "numberOfDataPoints");
  return rings;
}

}  // namespace eofkit::io::grib
