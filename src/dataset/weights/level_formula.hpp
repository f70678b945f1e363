// The depths or pressures of hybrid, sigma and s levels, from their `formula_terms` (CF appendix D).
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cf/ranges.hpp"

namespace eofkit::dataset {

struct Field;

/// A face lies at f₀ + f₁ s₀ + f₂ s₁, where s are the values of two maps, such as the surface pressure. Under
/// the sea they are its depth and its height, and depths count from the moving surface.
struct LevelFormula {
  using Face = std::array<double, 3>;

  std::vector<Face> faces;            ///< Two for each level.
  std::vector<std::string> surfaces;  ///< Up to two. One that is left out is 0.
  /// If this is set, a face lies at (f₀ + f₁ s₀) (s₀ + s₁) / (s₀ + this).
  std::optional<double> critical_depth;
  std::string units;    ///< "m" or "hPa".
  std::string lacking;  ///< A term that the files do not hold. Then nothing else is set.

  /// Of the part of a layer that lies within a range. NaN if a surface is.
  [[nodiscard]] double thickness(Index level, double first, double second, cf::Interval range = {}) const {
    const auto position = [&](const Face& face) {
      const double plain = face[0] + face[1] * first;
      return std::clamp(
          critical_depth ? plain * (first + second) / (first + *critical_depth) : plain + face[2] * second,
          range.low, range.high);
    };
    return std::abs(position(faces[2 * level]) - position(faces[2 * level + 1]));
  }
  void serialize(auto& archive) { archive(faces, surfaces, critical_depth, units, lacking); }
};

/// Empty if the field's vertical axis has no formula.
[[nodiscard]] std::optional<LevelFormula> level_formula(const Field& field);

}  // namespace eofkit::dataset
