#include "methods/coupled/harmonics.hpp"

#include <cmath>
#include <numbers>

#include "linalg/blas.hpp"
#include "linalg/fourier.hpp"

namespace eofkit::methods {
namespace {

using linalg::ConstView;
using linalg::Dense;
using linalg::View;

constexpr Index waves_in(Index length) { return (length - 1) / 2; }

/// Fills in the rows of some columns of `Harmonics::amplitudes`, for one stretch of their series at a time.
class HarmonicRows {
 public:
  HarmonicRows(View amplitudes, Index waves) : amplitudes_(amplitudes), next_nyquist_(2 * waves) {}

  /// Returns the amplitude of each series' mean.
  std::vector<double> add(ConstView stretch) {
    const Index n = stretch.rows;
    linalg::Fourier fourier(n);
    std::vector<linalg::Fourier::Complex> values(n);
    std::vector<double> constants(stretch.cols);
    const double norm = std::sqrt(2 / real(n));
    for (Index j = 0; j < stretch.cols; ++j) {
      std::ranges::copy(stretch.col(j), values.begin());
      fourier.forward(values);
      constants[j] = values[0].real() / std::sqrt(real(n));
      for (Index w = 0; w < waves_in(n); ++w) {
        amplitudes_(2 * (next_wave_ + w), j) = norm * values[w + 1].real();
        amplitudes_(2 * (next_wave_ + w) + 1, j) = norm * values[w + 1].imag();
      }
      if (n % 2 == 0) amplitudes_(next_nyquist_, j) = values[n / 2].real() / std::sqrt(real(n));
    }
    next_wave_ += waves_in(n);
    next_nyquist_ += 1 - n % 2;
    return constants;
  }

 private:
  View amplitudes_;
  Index next_wave_ = 0;
  Index next_nyquist_;
};

}  // namespace

Dense Harmonics::turned(const RandomSequence& phases) const {
  Dense turns(amplitudes.rows() - waves, 2);
  for (Index w = 0; w < turns.rows(); ++w) {
    turns(w, 0) = std::cos(2 * std::numbers::pi * phases.uniform(w));
    turns(w, 1) = std::sin(2 * std::numbers::pi * phases.uniform(w));
  }
  Dense result(amplitudes.rows(), amplitudes.cols());
  for (Index j = 0; j < result.cols(); ++j) {
    for (Index w = 0; w < waves; ++w) {
      result(2 * w, j) = turns(w, 0) * amplitudes(2 * w, j) - turns(w, 1) * amplitudes(2 * w + 1, j);
      result(2 * w + 1, j) = turns(w, 1) * amplitudes(2 * w, j) + turns(w, 0) * amplitudes(2 * w + 1, j);
    }
    for (Index row = 2 * waves; row < result.rows(); ++row)
      result(row, j) = std::copysign(1, turns(row - waves, 0)) * amplitudes(row, j);
  }
  return result;
}

Harmonics harmonics_of(parallel::ThreadPool& pool, ConstView series, std::span<const Range> pieces) {
  const Index count = std::ssize(pieces);
  Harmonics harmonics = {Dense(series.rows - 1, series.cols), waves_in(count)};
  // Centring leaves the pieces' constants orthogonal to the roots of their lengths. A reflection turns that
  // direction into the constant one, so that they too have no mean.
  Dense mirror(count, 1);
  for (Index p = 0; p < count; ++p) {
    harmonics.waves += waves_in(pieces[p].size());
    mirror(p, 0) = std::sqrt(real(pieces[p].size()) / real(series.rows)) + 1 / std::sqrt(real(count));
  }
  const std::span<double> normal = mirror.col(0);
  linalg::scale(normal, 1 / linalg::norm(normal));
  pool.share(series.cols, [&](Range share, int /*worker*/) {
    HarmonicRows rows(harmonics.amplitudes.view().columns(share), harmonics.waves);
    Dense constants(count, share.size());
    for (Index p = 0; p < count; ++p) {
      const std::vector<double> own = rows.add(series.block(pieces[p], share));
      for (Index j = 0; j < share.size(); ++j) constants(p, j) = own[j];
    }
    for (Index j = 0; j < share.size(); ++j)
      linalg::add_multiple(-2 * linalg::dot(normal, constants.col(j)), normal, constants.col(j));
    rows.add(constants);
  });
  return harmonics;
}

bool remembers_across_breaks(ConstView series, std::span<const Range> pieces) {
  const Index breaks = std::ssize(pieces) - 1;
  const Index neighbours = series.rows - 1 - breaks;
  if (breaks == 0 || neighbours == 0) return true;
  // The mean squares of differences.
  double across = 0;
  double within = 0;
  double unrelated = 0;
  for (Index j = 0; j < series.cols; ++j) {
    const auto step_to = [&](Index t) { return std::pow(series(t, j) - series(t - 1, j), 2); };
    for (const Range piece : pieces) {
      if (piece.begin > 0) across += step_to(piece.begin) / real(breaks);
      for (Index t = piece.begin + 1; t < piece.end; ++t) within += step_to(t) / real(neighbours);
    }
    unrelated += 2 * linalg::dot(series.col(j), series.col(j)) / real(series.rows - 1);
  }
  return std::abs(across - within) < std::abs(across - unrelated);
}

}  // namespace eofkit::methods
