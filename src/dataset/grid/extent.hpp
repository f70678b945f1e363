// What a coordinate covers, to tell a user whose selection missed it.
#pragma once

#include <cmath>
#include <span>
#include <string>

#include "core/text.hpp"

namespace eofkit::dataset {

struct Extent {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  Index selected = 0;

  /// Returns `is_selected`.
  bool add(double value, bool is_selected = true) {
    least = std::fmin(least, value);
    most = std::fmax(most, value);
    selected += is_selected ? 1 : 0;
    return is_selected;
  }

  void require_some(const std::string& option, const std::string& coordinate,
                    const std::string& units = "") const {
    if (least > most) throw input_error("{} needs values in {}, and there are none.", option, coordinate);
    if (selected > 0) return;
    throw input_error(
        "{} selects nothing: {} runs from {:g} to {:g}{}{}. Choose a range that holds one of its values.",
        option, coordinate, least, most, units.empty() ? "" : " ", units);
  }
};

/// "Keeping 3 levels: 5, 15, 25 m."
[[nodiscard]] inline std::string describe_levels(std::span<const double> levels, const std::string& units) {
  constexpr std::size_t most_listed = 100;
  std::vector<std::string> listed;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (i < most_listed || i + 1 == levels.size())
      listed.push_back(fmt::format("{}{:g}", i > most_listed ? "..., " : "", levels[i] + 0.0));
  }
  return fmt::format("Keeping {}: {}{}{}.", counted(std::ssize(levels), "level"), join(listed),
                     units.empty() ? "" : " ", units);
}

}  // namespace eofkit::dataset
