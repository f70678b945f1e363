// The terms that a climatology is made of.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "cf/time/calendar.hpp"

namespace eofkit::cf {

/// In days.
[[nodiscard]] double mean_year(Calendar calendar);

/// An instant on a clock that runs evenly in the calendar's mean years, and shows 2000 on 2000-01-01. It
/// keeps step with the seasons across leap days, and means the same in every calendar.
[[nodiscard]] double years_at(Calendar calendar, Instant instant);

/// A daily climatology has a mean, and a cosine and a sine for each of three harmonics.
inline constexpr Index harmonic_terms = 7;

/// 1, then the cosine and the sine of each harmonic up to the sixth, which the products of the terms reach.
using Waves = std::array<double, 2 * harmonic_terms - 1>;
[[nodiscard]] Waves waves_at(double years);

/// Steps fall into groups, and each group has its own coefficients.
struct AnnualCycle {
  enum class Kind : std::uint8_t { none, constant, monthly, daily };

  Kind kind = Kind::none;
  /// In seconds and evenly spaced, for a daily cycle with several steps a day. Otherwise empty.
  std::vector<double> times_of_day;

  [[nodiscard]] bool is_harmonic() const { return kind == Kind::daily; }
  [[nodiscard]] Index groups() const;
  [[nodiscard]] Index terms_per_group() const { return is_harmonic() ? harmonic_terms : 1; }
  [[nodiscard]] Index terms() const { return groups() * terms_per_group(); }
  /// Empty for an instant that is at none of the times of day.
  [[nodiscard]] std::optional<Index> group_at(Calendar calendar, Instant instant) const;
  /// Adds `share` of the factor that each coefficient has at an instant of a group.
  void add_terms(Calendar calendar, Instant instant, double share, std::span<double> factors) const;
  void serialize(auto& archive) { archive(kind, times_of_day); }
};

/// Where the numbers stand that sum up several steps of one group at one point. They are all that a
/// climatology and a seasonal mean need of those steps, whichever are missing.
namespace pool {
inline constexpr Index mean = 0;   ///< Of the valid values.
inline constexpr Index count = 1;  ///< Of those.
inline constexpr Index plain_width = 2;
// For harmonics, without the constant wave:
inline constexpr Index covariances = 2;  ///< Σ (value − mean) × wave, for each term.
inline constexpr Index waves = covariances + harmonic_terms - 1;  ///< Σ wave, for each of `Waves`.
inline constexpr Index harmonic_width = waves + std::tuple_size_v<Waves> - 1;
}  // namespace pool

}  // namespace eofkit::cf
