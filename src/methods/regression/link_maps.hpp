#pragma once

#include <mutex>

#include "linalg/tall_matrix.hpp"
#include "methods/regression/pairing.hpp"

namespace eofkit::methods {

/// A matrix in panels of rows, each column-major. Only the pages of its leading rows are touched while those
/// alone are used, however large a page is.
template <class Value>
class RowPanels {
 public:
  /// `height` is a power of 2.
  RowPanels(Index rows, Index cols, Index height)
      : cols_(cols), height_(height), memory_(round_up(rows, height) * cols * bytes_of<Value>) {}

  [[nodiscard]] Value& operator()(Index row, Index col) const {
    const Index within = row & (height_ - 1);
    return memory_.data<Value>()[(row - within) * cols_ + col * height_ + within];
  }

 private:
  Index cols_;
  Index height_;
  PageBuffer memory_;
};

/// The results of all maps at this rank's points, in the order in which those were finished. The first points
/// are held in memory, and the rest in scratch.
class LinkMaps {
 public:
  /// For up to `most_points`, of which as many are held as fit in `bytes`.
  LinkMaps(Index maps, Index most_points, double bytes, std::string scratch);

  /// As it is appended, and in scratch.
  [[nodiscard]] static Index bytes_per_point(Index maps) { return bytes_of<Link> * maps; }
  /// Only p-values are held, as they are written, in float64.
  [[nodiscard]] static Index held_bytes_per_point(Index maps) {
    return (link::p_value * bytes_of<float> + bytes_of<double>)*maps;
  }

  /// From any thread. `links` has a row for each place, with each result for all maps in turn.
  void append(std::span<const Index> places, linalg::ConstView links);

  [[nodiscard]] Index maps() const { return maps_; }
  [[nodiscard]] Index scratch_bytes() const { return spilled_points() * bytes_per_point(maps_); }
  [[nodiscard]] std::vector<Index> take_places() { return std::move(places_); }
  /// Visits the p-values in blocks of points, with a column for each map.
  void read_p_values(const std::function<void(linalg::ConstView)>& visit) const;
  /// Gives one result of one map at some of the points.
  void pick(Index result, Index map, std::span<const Index> points, std::span<double> values) const;

 private:
  [[nodiscard]] Index spilled_points() const { return std::max<Index>(0, points_ - capacity_); }

  Index maps_;
  Index most_points_;
  Index height_;  ///< Of the panels.
  Index capacity_;
  std::string scratch_;
  std::mutex mutex_;
  Index points_ = 0;
  std::vector<Index> places_;
  RowPanels<float> held_estimates_;  ///< The results before the p-value.
  RowPanels<double> held_p_values_;
  std::array<linalg::TallMatrix, link::count> spilled_;
};

}  // namespace eofkit::methods
