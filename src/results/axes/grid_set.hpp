#pragma once

#include <deque>

#include "results/axes/map_axes.hpp"

namespace eofkit::results {

/// The grids of several variables in one output. Those that agree share their coordinates. The names of one
/// that does not get its variable's name as a suffix, where they would collide.
class GridSet {
 public:
  /// `taken` are the output's other dimensions and coordinates.
  GridSet(Naming naming, std::vector<std::string> taken)
      : naming_(std::move(naming)), taken_(std::move(taken)) {}

  /// `field` must outlive this.
  const MapAxes& add(const dataset::Field& field, const std::string& name);

  /// Later grids share nothing with those so far, and their names get this suffix where they would collide.
  void set_apart(const std::string& suffix);

  [[nodiscard]] const MapAxes& operator[](std::size_t i) const { return grids_[i]; }
  [[nodiscard]] std::vector<Variable> coordinates() const;
  /// For rank 0.
  void write(RootWriter& writer) const;

 private:
  Naming naming_;
  std::vector<std::string> taken_;
  std::deque<MapAxes> grids_;
  std::size_t first_shared_ = 0;                       ///< The rest is of the grids from this one on.
  std::vector<const dataset::Field*> with_own_names_;  ///< The fields whose names have no suffix.
  std::vector<std::string> names_;                     ///< Those of all grids so far.
};

}  // namespace eofkit::results
