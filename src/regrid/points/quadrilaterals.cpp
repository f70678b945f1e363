#include "regrid/points/centres.hpp"

namespace eofkit::regrid {
namespace {

/// The array of centres, with a border of one entry that continues it across any seam or fold.
class BorderedArray {
 public:
  explicit BorderedArray(const Centres& centres)
      : centres_(centres),
        columns_(centres.cells().shape().back()),
        rows_(centres.cells().size() / columns_) {}

  [[nodiscard]] Index columns() const { return columns_; }

  /// Anticlockwise or clockwise, from the corner at this row and column.
  [[nodiscard]] std::optional<std::array<Location, 4>> quadrilateral(Index row, Index column) const {
    std::array<Location, 4> corners;
    for (Index i = 0; i < 4; ++i) {
      corners[i] = at(row + i / 2, column + (i + 1) / 2 % 2);
      if (corners[i].direction.is_missing()) return {};
    }
    return corners;
  }

 private:
  static constexpr Location none{{NAN, NAN, NAN}};

  [[nodiscard]] Vector direction(Index row, Index column) const {
    const bool is_inside = Range{0, rows_}.contains(row) && Range{0, columns_}.contains(column);
    const Place centre = is_inside ? centres_.cells().centre(row * columns_ + column) : Place{NAN, NAN};
    return centre.exists() ? centre.direction() : none.direction;
  }

  /// For a repeated cell, the one that it repeats. In the border, the centre that lies one step on.
  [[nodiscard]] Location at(Index row, Index column) const {
    const Index last_row = std::clamp<Index>(row, 0, rows_ - 1);
    const Index last_column = std::clamp<Index>(column, 0, columns_ - 1);
    const Index steps_out = std::abs(row - last_row) + std::abs(column - last_column);
    const Vector last = direction(last_row, last_column);
    if (steps_out > 1 || last.is_missing()) return none;
    if (steps_out == 0) {
      const Index cell = row * columns_ + column;
      return centres_.cells().counts(cell) ? Location{.direction = last, .place = cell}
                                           : centres_.nearest(last);
    }
    const Vector inner = direction(2 * last_row - row, 2 * last_column - column);
    if (inner.is_missing()) return none;
    const Vector expected = 2 * dot(last, inner) * last - inner;
    const Location& found = centres_.nearest(expected);
    return length(found.direction - expected) < length(last - inner) / 2 ? found : none;
  }

  const Centres& centres_;
  Index columns_;
  Index rows_;
};

/// To 0 or 1 if it is that near. NaN beyond them.
double snapped_share(double share, double edge) {
  const double tolerance = share_tolerance(edge);
  if (std::abs(share) <= tolerance) return 0;
  if (std::abs(share - 1) <= tolerance) return 1;
  return 0 < share && share < 1 ? share : NAN;
}

/// Solves a + s e + t f + s t g = 0 in the tangent plane, which is a quadratic in s.
std::optional<std::array<double, 4>> bilinear_shares(const TangentPlane& plane,
                                                     const std::array<Location, 4>& corners) {
  if (std::ranges::any_of(corners,
                          [&](const Location& corner) { return dot(corner.direction, plane.origin) < -0.1; }))
    return {};
  const Vector a = plane.projection(corners[0].direction);
  const Vector e = plane.projection(corners[1].direction) - a;
  const Vector f = plane.projection(corners[3].direction) - a;
  const Vector g = plane.projection(corners[2].direction) - a - e - f;
  const double quadratic = cross(e, g).z;
  const double linear = cross(a, g).z + cross(e, f).z;
  const double constant = cross(a, f).z;
  const double half =
      -(linear + std::copysign(std::sqrt(linear * linear - 4 * quadratic * constant), linear)) / 2;
  for (const double root : {constant / half, half / quadratic}) {
    const Vector across = f + root * g;
    const double other = -dot(a + root * e, across) / dot(across, across);
    // Where the quadrilateral has collapsed, the quadratic holds and the equation does not.
    if (!(length(a + root * e + other * across) < 1e-6 * length(across))) continue;
    const double s = snapped_share(root, length(e + other * g));
    const double t = snapped_share(other, length(across));
    if (!std::isnan(s + t)) return std::array{(1 - s) * (1 - t), s * (1 - t), s * t, (1 - s) * t};
  }
  return {};
}

}  // namespace

bool add_quadrilateral(const Centres& centres, Vector place, const Location& nearest, Range rings, Row& row) {
  if (centres.cells().shape().size() < 2) return false;
  const BorderedArray array(centres);
  const TangentPlane plane(place);
  for (Index ring = rings.begin; ring < rings.end; ++ring) {
    for (Index down = -ring - 1; down <= ring; ++down) {
      const Index step = down == -ring - 1 || down == ring ? 1 : 2 * ring + 1;
      for (Index along = -ring - 1; along <= ring; along += step) {
        const auto corners = array.quadrilateral(nearest.place / array.columns() + down,
                                                 nearest.place % array.columns() + along);
        const auto shares = corners ? bilinear_shares(plane, *corners) : std::nullopt;
        if (!shares || !centres.are_neighbours(*corners)) continue;
        for (int i = 0; i < 4; ++i) row.push_back({(*corners)[i].place, (*shares)[i]});
        return true;
      }
    }
  }
  return false;
}

}  // namespace eofkit::regrid
