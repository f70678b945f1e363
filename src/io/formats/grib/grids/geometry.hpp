// A grid's keys as CF's coordinates. Rows and columns keep the directions in which they are scanned.
#pragma once

#include <functional>

#include "io/formats/grib/inventory.hpp"

namespace eofkit::io::grib {

/// A variable that no message holds.
struct Coordinate {
  Variable variable;
  std::function<double(Index)> value_at;  ///< A row-major position.
};

/// With attributes of text.
[[nodiscard]] Coordinate coordinate(const std::string& name, std::vector<std::string> dimensions, Shape shape,
                                    std::initializer_list<std::pair<const char*, std::string>> attributes,
                                    std::function<double(Index)> value_at);

/// The flags of code table 3.4.
struct Scanning {
  explicit Scanning(const Grid& grid);

  bool is_westward = false;
  bool is_northward = false;
  bool is_by_column = false;
  bool alternates = false;  ///< Every second row or column runs backwards.
  bool is_staggered = false;
};

struct Geometry {
  Variable map;  ///< The dimensions and attributes that a field on it has: (y, x), or (cell).
  std::vector<Coordinate> coordinates;
};

/// Each name gets the suffix. Throws an input error if there are no grid points, or their keys make no sense.
[[nodiscard]] Geometry geometry_of(const Grid& grid, const std::string& suffix);

/// Within the thousandth of a degree, and the metre, that edition 1 keeps.
[[nodiscard]] bool is_same_grid(const Grid& a, const Grid& b);

}  // namespace eofkit::io::grib
