// The power spectrum of a series, against that of red noise.
#pragma once

#include <span>
#include <vector>

#include "core/index.hpp"

namespace eofkit::html {

/// Means over a band of harmonics. Power is variance for each cycle per step, so its integral to ½ is about
/// the series' variance.
struct SpectralBand {
  double frequency = 0;  ///< In cycles per step.
  double power = 0;
  double red_noise = 0;
  double level = 0;    ///< What that noise exceeds with a chance of 5%.
  double freedom = 0;  ///< The degrees of the χ² that gives it.
};

struct PowerSpectrum {
  double autocorrelation = 0;       ///< At lag 1. The red noise is the AR(1) process that has it.
  std::vector<SpectralBand> bands;  ///< Ascending. None for a constant series.
};

/// Each of the `pieces` is evenly spaced and is transformed alone. A NaN cuts one in two. It takes
/// O(n log n), and about 400 bytes for each sample.
[[nodiscard]] PowerSpectrum power_spectrum(std::span<const double> series, std::span<const Range> pieces);

}  // namespace eofkit::html
