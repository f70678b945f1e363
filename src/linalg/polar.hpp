#pragma once

#include <span>

namespace eofkit::linalg {

/// The magnitudes of complex numbers, and their angles in [−π, π], to rounding. Zero has the angle 0, and NaN
/// gives NaN. It is several times as fast as `std::hypot` and `std::atan2`, and does not overflow either.
void to_polar(std::span<const double> real_parts, std::span<const double> imaginary_parts,
              std::span<double> amplitudes, std::span<double> phases);

}  // namespace eofkit::linalg
