#include "results/report/ruler.hpp"

#include <cmath>
#include <numeric>

#include "cf/cell_geometry.hpp"
#include "core/text.hpp"

namespace eofkit::html {
namespace {

constexpr Index longest_coordinate = 100'000;

bool points_down(const Variable& coordinate, const cf::LevelScale& scale) {
  if (scale.units == "hPa" || scale.factor < 0) return true;
  if (const std::string positive = lower(coordinate.attributes.text("positive")); !positive.empty())
    return positive == "down";
  const std::string names = lower(coordinate.name + coordinate.attributes.text("standard_name"));
  return names.find("height") == std::string::npos && names.find("alt") == std::string::npos;
}

}  // namespace

Ruler::Ruler(const dataset::Field& field, Index axis) {
  const dataset::Axis& own = field.grid.axes[axis];
  name_ = clipped(own.dimension, 40);
  length_ = own.length;
  const Variable* coordinate =
      own.coordinate.empty() ? field.schema.coordinate(own.dimension) : field.schema.find(own.coordinate);
  if (coordinate != nullptr && length_ <= longest_coordinate)
    centres_ = own.centres.empty() ? field.open_grid().values(*coordinate) : own.centres;
  if (centres_.empty() || !std::ranges::all_of(centres_, [](double x) { return std::abs(x) < 1e30; })) {
    centres_.clear();
    name_ += " index";
    return;
  }

  role_ = own.role;
  units_ = clipped(role_ == cf::Role::vertical ? own.levels.units : coordinate->attributes.text("units"), 40);
  if (role_ == cf::Role::vertical) {
    runs_down_ = points_down(*coordinate, own.levels);
    if (units_ == "hPa") name_ = "pressure";
    if (units_ == "m") name_ = runs_down_ ? "depth" : "height";
    for (double& centre : centres_) centre = centre * own.levels.factor + 0.0;
  }
  // Bounds are ignored, so that the cells of a thinned grid still touch.
  const std::vector<cf::Cell> cells = cf::cell_sizes(role_, centres_, {}).cells;
  std::vector<Index> order(length_);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index entry) { return cells[entry].low; });
  ranks_ = ascending_order(order);
  for (const Index entry : order) edges_.push_back(cells[entry].low);
  edges_.push_back(cells[order.back()].high);
  if (role_ != cf::Role::latitude) return;
  for (double& edge : edges_) edge = std::clamp(edge, -90.0, 90.0);
}

std::string Ruler::label_of(Index entry) const {
  return fmt::format("{} {:.6g}{}", name_, value_of(entry), is_one_of(units_, {"", "1"}) ? "" : " " + units_);
}

Json Ruler::describe() const {
  std::vector<double> edges;
  for (Index cell = 0; cell <= cells(); ++cell) {
    const Index rank = std::min(cell * factor_, length_);
    edges.push_back(edges_.empty() ? real(rank) - 0.5 : edges_[rank]);
  }
  return {{"name", name_},
          {"units", units_},
          {"role", centres_.empty() ? "index" : cf::name_of(role_)},
          {"runsDown", runs_down_},
          {"edges", packed(edges)}};
}

Merging merging_for(Index rows, Index columns, Index most_cells) {
  constexpr Index longest_side = 2000;
  constexpr Index short_side = 64;  // It keeps its detail while the other side is longer.
  Merging merging = {ceil_div(rows, longest_side), ceil_div(columns, longest_side)};
  while (true) {
    const Index height = ceil_div(rows, merging.rows);
    const Index width = ceil_div(columns, merging.columns);
    if (height * width <= std::max<Index>(most_cells, 1)) return merging;
    const bool merges_rows =
        std::min(height, width) <= short_side ? height > width : merging.rows < merging.columns;
    ++(merges_rows ? merging.rows : merging.columns);
  }
}

}  // namespace eofkit::html
