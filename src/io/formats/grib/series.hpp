// The fields of one name, arranged by valid time, member and level.
#pragma once

#include "io/formats/grib/periods.hpp"

namespace eofkit::io::grib {

struct Series {
  std::string name;
  Index first = 0;  ///< A record that speaks for all.
  // Each ascends.
  std::vector<Index> times;
  std::vector<Index> members;
  std::vector<std::array<double, 2>> layers;
  Maps maps;            ///< By place. A place without one is a missing message.
  std::string problem;  ///< Why it cannot be read, as a `phrase`. Then it has no maps.

  [[nodiscard]] Index places() const {
    return volume(Shape{std::ssize(times), std::ssize(members), std::ssize(layers)});
  }
  /// Null if it is missing.
  [[nodiscard]] const Map* map_at(Index place) const;
  /// Empty unless messages are missing.
  [[nodiscard]] std::string describe_gaps() const;
};

/// One for each variable: those that are chosen, and then the others, the longest first.
[[nodiscard]] std::vector<Series> arrange(const Inventory& inventory, const Choices& choices);

}  // namespace eofkit::io::grib
