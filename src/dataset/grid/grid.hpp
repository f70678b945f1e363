// The points of a field: all its dimensions but the sample axis.
#pragma once

#include <string>
#include <vector>

#include "core/journal.hpp"
#include "dataset/views/field_view.hpp"

namespace eofkit::dataset {

struct Axis {
  std::string dimension;  ///< Empty in plain HDF5.
  Index length = 0;
  cf::Role role = cf::Role::other;

  // If it has a role.
  std::string coordinate;
  std::string evidence;
  cf::LevelScale levels;  ///< If it is vertical.
  std::vector<double> centres;
  std::vector<double> bounds;  ///< Two for each centre, or none.

  void serialize(auto& archive) {
    archive(dimension, length, role, coordinate, evidence, levels, centres, bounds);
  }
};

/// Points are numbered row-major over the axes.
struct Grid {
  std::vector<Axis> axes;
  // Where latitude and longitude are not axes, the variables that give them at each point, if any.
  std::string latitude;
  std::string longitude;

  [[nodiscard]] Shape shape() const;
  /// The axis with a role. Throws an input error if several with more than one entry have it.
  [[nodiscard]] std::optional<Index> axis_for(cf::Role role) const;
  [[nodiscard]] std::optional<Index> axis_of(std::string_view dimension) const;
  /// Whether a variable runs only along these axes, in any order, and so has a value at each point.
  [[nodiscard]] bool carries(const Variable& variable) const;
  /// "lat 12.5, lon 40", for messages.
  [[nodiscard]] std::string describe_point(Index point) const;
  void serialize(auto& archive) { archive(axes, latitude, longitude); }
};

/// The axes' dimensions and lengths alone.
[[nodiscard]] Grid bare_grid(const FieldView& file);

[[nodiscard]] Grid read_grid(const FieldView& file, Journal& journal);

}  // namespace eofkit::dataset
