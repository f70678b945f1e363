#include "regrid/areas/lattice.hpp"

namespace eofkit::regrid {
namespace {

double degrees_east(double from, double to) { return to >= from ? to - from : (180 - from) + (to + 180); }

/// The piece between ascending `edges` that holds a value. `hint` is tried first, and is updated.
Index piece_holding(const std::vector<double>& edges, double value, Index& hint) {
  if (hint + 1 >= std::ssize(edges) || value < edges[hint] || value >= edges[hint + 1])
    hint = std::upper_bound(edges.begin() + 1, edges.end() - 1, value) - edges.begin() - 1;
  return hint;
}

/// The tangent of half the angle to the nearer pole, from that of the latitude.
double half_polar_tangent(double tangent) {
  return 1 / (std::abs(tangent) + std::sqrt(1 + tangent * tangent));
}

}  // namespace

/// Cuts one edge into arcs. It is always followed eastwards, so the polygons on its two sides get the same
/// arcs, bit for bit. At x radians east of its start, tan(latitude) = start cos x + slope sin x.
class Lattice::Edge {
 public:
  Edge(const Lattice& lattice, const Corner& west, double sign, Workspace& workspace)
      : lattice_(lattice),
        arcs_(workspace.arcs),
        sign_(sign),
        west_(west.longitude),
        start_(west.tangent),
        tangent_(west.tangent),
        row_(piece_holding(lattice.tangents_, west.tangent, workspace.row)),
        column_(piece_holding(lattice.longitudes_.edges(), west.longitude, workspace.column)) {}

  /// To `width` radians east, less than π or along a pole, where the latitude has the tangent `end`.
  void follow(double width, double end) {
    if (std::isinf(start_)) return advance(width, end);
    const double half_sine = std::sin(width / 2);
    const double sine = 2 * half_sine * std::cos(width / 2);
    const double versine = 2 * half_sine * half_sine;
    slope_ = (end - start_ + start_ * versine) / sine;
    const double last_slope = (end - start_ - end * versine) / sine;
    const bool turns = slope_ * last_slope < 0;
    if (turns)
      cross_parallels(std::copysign(std::sqrt(start_ * start_ + slope_ * slope_), slope_), false, width);
    cross_parallels(end, turns, width);
    advance(width, end);
  }

 private:
  /// Goes on to the row of the tangent `goal`.
  void cross_parallels(double goal, bool has_turned, double width) {
    const std::vector<double>& tangents = lattice_.tangents_;
    while (goal > tangents[row_ + 1] || goal < tangents[row_]) {
      const bool rises = goal > tangents[row_ + 1];
      const double parallel = tangents[rises ? row_ + 1 : row_];
      // The roots of a quadratic in tan(x / 2), each in the form that does not cancel.
      const double slopes =
          std::abs(slope_) +
          std::sqrt(std::max(0.0, slope_ * slope_ + (start_ - parallel) * (start_ + parallel)));
      const double x = 2 * (has_turned ? std::atan2(slopes, std::abs(parallel + start_))
                                       : std::atan2(std::abs(parallel - start_), slopes));
      advance(std::clamp(x, x_, width), parallel);
      row_ += rises ? 1 : -1;
    }
  }

  /// Within one row, across any meridians.
  void advance(double x, double tangent) {
    const std::vector<double>& meridians = lattice_.longitudes_.edges();
    while (true) {
      const double east = meridians[column_ + 1];
      const double crossing =
          (has_wrapped_ ? (180 - west_) + (east + 180) : east - west_) * radians_per_degree;
      if (crossing >= x) break;
      add_arc(crossing,
              std::isinf(start_) ? start_ : start_ * std::cos(crossing) + slope_ * std::sin(crossing));
      has_wrapped_ |= ++column_ == lattice_.longitudes_.size();
      column_ %= lattice_.longitudes_.size();
    }
    add_arc(x, tangent);
  }

  /// Within one cell. Areas are measured from the nearer pole, which keeps the digits of the cells there.
  void add_arc(double x, double tangent) {
    const double width = x - std::exchange(x_, x);
    const double product = half_polar_tangent(tangent) * half_polar_tangent(std::exchange(tangent_, tangent));
    if (width <= 0) return;
    const double to_pole = 2 * std::atan(product * std::sin(width) / (1 + product * std::cos(width)));
    const double beyond_parallel = width * lattice_.caps_[row_] - to_pole;
    const bool is_northern = lattice_.tangents_[row_] >= 0;
    arcs_.push_back({column_, row_, sign_ * width, (is_northern ? sign_ : -sign_) * beyond_parallel});
  }

  const Lattice& lattice_;
  std::vector<Arc>& arcs_;
  double sign_;
  double west_;
  double start_;
  double slope_ = 0;
  // How far it has come.
  double x_ = 0;
  double tangent_;
  Index row_;
  Index column_;
  bool has_wrapped_ = false;
};

Lattice::Lattice(Partition latitudes, Partition longitudes)
    : latitudes_(std::move(latitudes)), longitudes_(std::move(longitudes)) {
  const std::vector<double>& edges = latitudes_.edges();
  for (const double edge : edges) {
    tangents_.push_back(
        std::max(Parallel::at(edge).tangent(), tangents_.empty() ? -HUGE_VAL : tangents_.back()));
    caps_.push_back(size_of(Along::latitude, {std::abs(edge), 90}));
  }
  for (Index row = 0; row < latitudes_.size(); ++row)
    heights_.push_back(size_of(Along::latitude, {edges[row], edges[row + 1]}));
}

double Lattice::add_edge(const Corner& from, const Corner& to, Workspace& workspace) const {
  const double forth = degrees_east(from.longitude, to.longitude);
  const double back = degrees_east(to.longitude, from.longitude);
  const double width = std::min(forth, back);
  if (width < 1e-20) return 0;
  const bool leads_east = forth <= back;
  Corner west = leads_east ? from : to;
  Corner east = leads_east ? to : from;
  // One that reaches a pole runs up a meridian, along the pole, and down another.
  if (width >= 180 || std::isinf(from.tangent) || std::isinf(to.tangent)) {
    const double pole = std::abs(from.tangent) > std::abs(to.tangent) ? from.tangent : to.tangent;
    west.tangent = east.tangent = std::copysign(HUGE_VAL, pole);
  }
  Edge(*this, west, leads_east ? -1 : 1, workspace).follow(width * radians_per_degree, east.tangent);
  return leads_east ? width : -width;
}

void Lattice::add_cell(Index row, Index column, double area, Row& overlaps) const {
  for (const Index first : latitudes_.owners(row)) {
    for (const Index second : longitudes_.owners(column)) overlaps.push_back({first + second, area});
  }
}

void Lattice::add_overlaps(const Polygon& polygon, Workspace& workspace, Row& overlaps) const {
  const std::span<const Corner> corners = polygon.corners();
  std::vector<Arc>& arcs = workspace.arcs;
  arcs.clear();
  // A pole has no longitude of its own, so it takes that of the corner before it.
  const auto placed = [&](std::size_t i) {
    Corner corner = corners[i];
    if (std::isinf(corner.tangent))
      corner.longitude = corners[(i + corners.size() - 1) % corners.size()].longitude;
    return corner;
  };
  double winding = 0;
  for (std::size_t i = 0, last = corners.size() - 1; i < corners.size(); last = i++)
    winding += add_edge(placed(last), placed(i), workspace);
  const bool holds_north_pole = winding > 180;
  const bool holds_south_pole = winding < -180;

  std::ranges::sort(arcs, {}, [](const Arc& arc) { return std::pair(arc.column, -arc.row); });
  const std::vector<double>& meridians = longitudes_.edges();
  for (auto arc = arcs.begin(); arc != arcs.end();) {
    const Index column = arc->column;
    const auto has_more = [&] { return arc != arcs.end() && arc->column == column; };
    double width = holds_north_pole ? (meridians[column + 1] - meridians[column]) * radians_per_degree : 0;
    Index row = holds_north_pole ? latitudes_.size() - 1 : arc->row;
    for (; row >= 0 && (holds_south_pole || has_more()); --row) {
      double area = width * heights_[row];
      for (; has_more() && arc->row == row; ++arc) {
        area += arc->area;
        width += arc->width;
      }
      add_cell(row, column, area, overlaps);
    }
  }
}

void Lattice::add_overlaps(const LatLonBox& box, Row& overlaps) const {
  latitudes_.for_each_overlap(box.latitudes, [&](Index first, double height) {
    longitudes_.for_each_overlap(box.longitudes, [&](Index second, double width) {
      overlaps.push_back({first + second, height * width});
    });
  });
}

}  // namespace eofkit::regrid
