// The points of a field: all its dimensions but the sample axis.
#pragma once

#include <string>
#include <vector>

#include "cf/axes.hpp"
#include "core/journal.hpp"
#include "storage/file.hpp"

namespace eofkit::dataset {

struct Axis {
  std::string dimension;  ///< Empty in plain HDF5.
  Index length = 0;
  cf::Role role = cf::Role::other;
  std::vector<double> centres;  ///< If it has a role.
  std::vector<double> bounds;   ///< Two for each centre, or none.

  void serialize(auto& archive) { archive(dimension, length, role, centres, bounds); }
};

/// Some of a coordinate's values, by which to tell one grid from another.
struct Landmarks {
  std::string variable;
  std::vector<double> values;

  void serialize(auto& archive) { archive(variable, values); }
};

/// Points are numbered row-major over the axes.
struct Grid {
  std::vector<Axis> axes;
  std::vector<Landmarks> landmarks;

  [[nodiscard]] Shape shape() const;
  /// Whether a variable runs only along these axes, in any order, and so has a value at each point.
  [[nodiscard]] bool carries(const Variable& variable) const;
  /// "lat 12.5, lon 40", for messages.
  [[nodiscard]] std::string describe_point(Index point) const;
  void serialize(auto& archive) { archive(axes, landmarks); }
};

[[nodiscard]] Grid read_grid(const storage::File& file, const Schema& schema, const Variable& field,
                             Index sample_axis, Journal& journal);

/// How another file's grid differs from `grid`, in words; empty if it is the same to within round-off.
[[nodiscard]] std::string grid_difference(const Grid& grid, const storage::File& file, const Schema& schema,
                                          const Variable& field, Index sample_axis);

}  // namespace eofkit::dataset
