#include "regrid/points/point_tree.hpp"

#include <array>
#include <cmath>
#include <tuple>

#include <nanoflann.hpp>

namespace eofkit::regrid {
namespace {

/// The nearest points so far, as a heap. nanoflann's own result set leaves ties to chance, and takes the
/// square of `count` to fill.
struct Closest {
  static constexpr double ticks_per_radius = 1e12;

  const std::vector<Location>& points;
  std::size_t count;
  std::vector<std::tuple<double, Index, const Location*>> found;  ///< Each starts with its chord in ticks.
  double squared_reach = HUGE_VAL;  ///< A tick beyond the farthest, so that its ties are offered too.

  // NOLINTBEGIN(readability-identifier-naming): nanoflann calls these.
  bool addPoint(double squared_chord, std::size_t i) {
    if (squared_chord >= squared_reach) return true;
    found.emplace_back(std::round(ticks_per_radius * std::sqrt(squared_chord)), points[i].place, &points[i]);
    std::ranges::push_heap(found);
    if (found.size() > count) found.erase(std::ranges::pop_heap(found) - 1);
    if (full()) squared_reach = std::pow((std::get<0>(found[0]) + 1) / ticks_per_radius, 2);
    return true;
  }
  [[nodiscard]] double worstDist() const { return squared_reach; }
  // NOLINTEND(readability-identifier-naming)
  [[nodiscard]] bool full() const { return found.size() == count; }
  void sort() { std::ranges::sort(found); }
};

}  // namespace

struct PointTree::Tree {
  /// The points as nanoflann reads them.
  struct Cloud {
    const std::vector<Location>& points;

    [[nodiscard]] std::size_t kdtree_get_point_count() const { return points.size(); }
    [[nodiscard]] double kdtree_get_pt(std::size_t i, std::size_t axis) const {
      const cf::Vector& direction = points[i].direction;
      return axis == 0 ? direction.x : axis == 1 ? direction.y : direction.z;
    }
    bool kdtree_get_bbox(auto& /*box*/) const { return false; }
  };

  Tree(const std::vector<Location>& points, std::size_t leaf_size)
      : cloud{points}, index(3, cloud, {leaf_size}) {}

  Cloud cloud;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud, double, std::size_t>, Cloud,
                                      3, std::size_t>
      index;
};

PointTree::PointTree(std::vector<Location> points, Index searches) : points_(std::move(points)) {
  std::erase_if(points_, [](const Location& point) { return point.direction.is_missing(); });
  // Splitting a leaf costs about as much as searching it eight times.
  tree_ = std::make_unique<const Tree>(points_, std::max<Index>(32, 8 * std::ssize(points_) / searches));
}

PointTree::~PointTree() = default;

std::vector<const Location*> PointTree::nearest(cf::Vector centre, Range ranks) const {
  Closest closest{points_, std::min<std::size_t>(ranks.end, points_.size())};
  closest.found.reserve(closest.count + 1);
  tree_->index.findNeighbors(closest, std::array{centre.x, centre.y, centre.z}.data(), {});
  closest.sort();
  std::vector<const Location*> found;
  for (Index i = ranks.begin; i < std::ssize(closest.found); ++i)
    found.push_back(std::get<2>(closest.found[i]));
  return found;
}

}  // namespace eofkit::regrid
