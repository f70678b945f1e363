// The series is whitened with its own AR(1) fit before the transform, and its periodogram coloured again
// afterwards. For red noise the harmonics are then independent χ² variables, however short the pieces and
// however long the memory, with no taper to cost degrees of freedom.

#include "results/report/series/power_spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "linalg/fourier.hpp"

namespace eofkit::html {
namespace {

/// A band has at least so many degrees of freedom, and reaches at least so many times its lowest frequency.
constexpr double least_band_freedom = 6;
constexpr double least_band_ratio = 1.08;

/// The parts of the pieces that have no NaN and at least two samples, in order of length.
std::vector<Range> unbroken_runs(std::span<const double> series, std::span<const Range> pieces) {
  std::vector<Range> runs;
  for (const Range piece : pieces) {
    for (Index begin = piece.begin, t = begin; t <= piece.end; ++t) {
      if (t < piece.end && std::isfinite(series[t])) continue;
      if (t - begin > 1) runs.push_back({begin, t});
      begin = t + 1;
    }
  }
  std::ranges::stable_sort(runs, {}, &Range::size);
  return runs;
}

struct RedNoise {
  double mean = 0;
  double memory = 0;  ///< The lag-1 autocorrelation.

  /// Of unit innovations, on one side.
  [[nodiscard]] double power_at(double frequency) const {
    return 2 / std::norm(1.0 - memory * std::polar(1.0, 2 * std::numbers::pi * frequency));
  }
  /// The innovations of a run. The first sample has no past, and is scaled to their variance.
  void whiten(std::span<const double> run, std::vector<linalg::Fourier::Complex>& innovations) const {
    innovations.assign(1, (run[0] - mean) * std::sqrt(1 - memory * memory));
    for (std::size_t t = 1; t < run.size(); ++t)
      innovations.emplace_back(run[t] - mean - memory * (run[t - 1] - mean));
  }
};

/// Burg's estimate, which is within ±1. It is NaN for a constant series.
RedNoise fit_red_noise(std::span<const double> series, std::span<const Range> runs) {
  double sum = 0;
  Index count = 0;
  for (const Range run : runs) {
    for (Index t = run.begin; t < run.end; ++t, ++count) sum += series[t] - series[runs[0].begin];
  }
  const double mean = series[runs[0].begin] + sum / real(count);
  double products = 0;
  double squares = 0;
  for (const Range run : runs) {
    for (Index t = run.begin + 1; t < run.end; ++t) {
      const double before = series[t - 1] - mean;
      const double now = series[t] - mean;
      products += 2 * before * now;
      squares += before * before + now * now;
    }
  }
  return {mean, products / squares};
}

struct Harmonic {
  double frequency = 0;
  double periodogram = 0;  ///< Of the innovations.
  double freedom = 0;      ///< 2, or 1 at the frequency ½.
};

/// Those of all runs, by ascending frequency, without the runs' means.
std::vector<Harmonic> whitened_harmonics(std::span<const double> series, std::span<const Range> runs,
                                         const RedNoise& noise) {
  std::vector<Harmonic> harmonics;
  std::vector<linalg::Fourier::Complex> values;
  std::optional<linalg::Fourier> fourier;
  for (const Range run : runs) {
    const Index n = run.size();
    if (!fourier || std::ssize(values) != n) fourier.emplace(n);
    noise.whiten(series.subspan(run.begin, n), values);
    fourier->forward(values);
    for (Index k = 1; 2 * k <= n; ++k)
      harmonics.push_back({real(k) / real(n), std::norm(values[k]) / real(n), 2 * k < n ? 2.0 : 1.0});
  }
  std::ranges::stable_sort(harmonics, {}, &Harmonic::frequency);
  return harmonics;
}

/// Where each band ends. Harmonics of one frequency stay together, and the last band takes what is left over.
std::vector<std::size_t> band_ends(std::span<const Harmonic> harmonics) {
  std::vector<std::size_t> ends;
  double freedom = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < harmonics.size(); ++i) {
    if (freedom >= least_band_freedom && harmonics[i].frequency > harmonics[i - 1].frequency &&
        harmonics[i].frequency >= least_band_ratio * harmonics[first].frequency) {
      ends.push_back(first = i);
      freedom = 0;
    }
    freedom += harmonics[i].freedom;
  }
  const bool is_whole = freedom >= least_band_freedom && least_band_ratio * harmonics[first].frequency <= 0.5;
  if (!is_whole && !ends.empty()) ends.pop_back();
  ends.push_back(harmonics.size());
  return ends;
}

/// The 95th percentile of χ²/ν, after Wilson and Hilferty (1931). It is within 1% from ν = 2 on.
double level_for(double freedom) {
  constexpr double normal_percentile = 1.6448536269514722;
  const double variance = 2 / (9 * freedom);
  return std::pow(1 - variance + normal_percentile * std::sqrt(variance), 3);
}

/// The noise's power varies within a band, so the degrees of freedom are Satterthwaite's for a weighted sum.
SpectralBand band_of(std::span<const Harmonic> harmonics, const RedNoise& noise, double innovation_variance) {
  SpectralBand band;
  double total = 0;
  double squares = 0;
  for (const auto& [frequency, periodogram, freedom] : harmonics) {
    const double colour = noise.power_at(frequency);
    total += freedom;
    band.frequency += freedom * frequency;
    band.power += freedom * colour * periodogram;
    band.red_noise += freedom * colour;
    squares += freedom * colour * colour;
  }
  band.freedom = band.red_noise * band.red_noise / squares;
  band.frequency /= total;
  band.power /= total;
  band.red_noise *= innovation_variance / total;
  band.level = band.red_noise * level_for(band.freedom);
  return band;
}

}  // namespace

PowerSpectrum power_spectrum(std::span<const double> series, std::span<const Range> pieces) {
  const std::vector<Range> runs = unbroken_runs(series, pieces);
  if (runs.empty()) return {};
  const RedNoise noise = fit_red_noise(series, runs);
  if (!(std::abs(noise.memory) < 1)) return {};
  const std::vector<Harmonic> harmonics = whitened_harmonics(series, runs, noise);
  double sum = 0;
  double freedom = 0;
  for (const Harmonic& harmonic : harmonics) {
    sum += harmonic.freedom * harmonic.periodogram;
    freedom += harmonic.freedom;
  }
  PowerSpectrum spectrum = {noise.memory};
  std::size_t begin = 0;
  for (const std::size_t end : band_ends(harmonics)) {
    spectrum.bands.push_back(band_of(std::span(harmonics).subspan(begin, end - begin), noise, sum / freedom));
    begin = end;
  }
  return spectrum;
}

}  // namespace eofkit::html
