#pragma once

#include <mutex>

#include "linalg/tall_matrix.hpp"
#include "methods/regression/pairing.hpp"

namespace eofkit::methods {

/// The results of all maps at this rank's points, in the order in which those were finished. The first points
/// are held in memory, and the rest in scratch.
class LinkMaps {
 public:
  /// For up to `most_points`, of which as many are held as fit in `bytes`.
  LinkMaps(Index maps, Index most_points, double bytes, std::string scratch);

  [[nodiscard]] static Index bytes_per_point(Index maps) { return bytes_of<Link> * maps; }

  /// From any thread. `links` has a row for each place, with each result for all maps in turn.
  void append(std::span<const Index> places, linalg::ConstView links);

  [[nodiscard]] Index maps() const { return maps_; }
  [[nodiscard]] Index scratch_bytes() const { return spilled_points() * bytes_per_point(maps_); }
  [[nodiscard]] std::vector<Index> take_places() { return std::move(places_); }
  /// Visits one result in blocks of points, with a column for each map.
  void read(Index result, const std::function<void(linalg::ConstView)>& visit) const;
  /// Gives one result of one map at some of the points.
  void pick(Index result, Index map, std::span<const Index> points, std::span<double> values) const;

 private:
  using Results = std::array<linalg::TallMatrix, link::count>;

  [[nodiscard]] Index spilled_points() const { return std::max<Index>(0, points_ - capacity_); }

  Index maps_;
  Index most_points_;
  Index capacity_;
  std::string scratch_;
  std::mutex mutex_;
  Index points_ = 0;
  std::vector<Index> places_;
  Results held_;
  Results spilled_;
};

}  // namespace eofkit::methods
