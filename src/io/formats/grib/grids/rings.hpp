// The rows of regular, Gaussian and reduced grids. Angles are in degrees.
#pragma once

#include "io/formats/grib/inventory.hpp"

namespace eofkit::io::grib {

/// For a key that is absent, or does not fit the others.
[[nodiscard]] Error senseless(const Grid& grid, const std::string& key);

struct Parallel {
  double latitude = 0;
  std::array<double, 2>
      edges{};  ///< On a Gaussian grid, the area between them is the weight in its quadrature.
};

/// Evenly spaced longitudes.
struct Arc {
  double first = 0;
  double step = 0;
};

struct Ring {
  Range points;
  double latitude = 0;
  Arc arc;
  double cell_area = 0;  ///< In m².
};

// Each is in the order of scanning, and throws an input error if the keys disagree.
[[nodiscard]] std::vector<Parallel> parallels_of(const Grid& grid, Index rows);
[[nodiscard]] Arc arc_of(const Grid& grid, Index columns);
[[nodiscard]] std::vector<Ring> rings_of(const Grid& grid, Index points);

}  // namespace eofkit::io::grib
