// A long series through a window of weights, at a cost that hardly grows with the window.
#pragma once

#include <array>
#include <complex>
#include <span>
#include <vector>

#include "core/index.hpp"

namespace eofkit::linalg {

/// y[i] = Σ w[j] x[i + j], wherever the window lies within x, in float64.
///
/// It works by FFT on overlapping blocks. A block is read as 8 interleaved series, its phases, which are
/// transformed side by side in the lanes of registers, so that no value is ever shuffled. At each frequency
/// an 8 × 8 Toeplitz matrix then takes the phases of x to those of y. Two blocks go at once, as the real and
/// the imaginary part.
class SlidingSums {
 public:
  static constexpr Index phases = 8;

  /// The phases at one time, or at one frequency.
  struct alignas(64) Point {
    std::array<double, phases> re{};
    std::array<double, phases> im{};
  };

  /// The matrix of one frequency. Entry `phases` + q − p takes phase p of x to phase q of y.
  struct alignas(64) Response {
    std::array<double, 2 * phases> re{};
    std::array<double, 2 * phases> im{};
  };

  /// One for each thread.
  struct Workspace {
    std::vector<Point> points;
    std::vector<double> sums;
  };

  /// For series of this `length`, which is at least that of the weights.
  SlidingSums(std::span<const double> weights, Index length);

  /// What one of these holds at most, with so many workspaces.
  [[nodiscard]] static double bytes(Index window, Index length, Index workspaces);

  /// x is the series less `level`, and 0 for NaN. The result lies in the workspace.
  [[nodiscard]] std::span<double> of(std::span<const double> series, double level,
                                     Workspace& workspace) const;

 private:
  /// In place, to frequencies in a scrambled order. If there are `responses`, through those and back.
  void transform(std::span<Point> points, const Response* responses) const;

  Index sums_;
  std::vector<std::complex<double>> roots_;  ///< exp(−2πik / n), for the n points of a block.
  Index stride_;                             ///< The sums that each block gives.
  std::vector<Response> responses_;
};

}  // namespace eofkit::linalg
