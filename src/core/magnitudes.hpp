#pragma once

#include <cmath>
#include <limits>

#include "core/index.hpp"

namespace eofkit {

/// The evidence for a fill value that a file does not declare: huge numbers among ordinary ones.
struct Magnitudes {
  static constexpr double suspect = 1e20;
  /// Values that are known to be below this need no closer look than `note_bound`.
  static constexpr double harmless = 1e-6 * suspect;

  double largest_ordinary = 0;  ///< Among magnitudes below `suspect`; exact only if near it.
  double least_suspect = std::numeric_limits<double>::infinity();  ///< The suspect value nearest zero.
  Index suspect_column = 0;

  void note_bound(double magnitude) { largest_ordinary = std::max(largest_ordinary, magnitude); }

  void note(double value, Index column) {
    if (std::abs(value) < suspect) {
      note_bound(std::abs(value));
    } else if (std::abs(value) < std::abs(least_suspect)) {
      least_suspect = value;
      suspect_column = column;
    }
  }

  void merge(const Magnitudes& other) {
    note_bound(other.largest_ordinary);
    note(other.least_suspect, other.suspect_column);
  }

  /// A field that is huge throughout, such as heat content in joules, has no such gap between its magnitudes.
  [[nodiscard]] bool suggest_a_fill_value() const {
    return std::isfinite(least_suspect) && largest_ordinary > 0 &&
           std::abs(least_suspect) > 1e5 * largest_ordinary;
  }
};

}  // namespace eofkit
