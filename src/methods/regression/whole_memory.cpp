#include "methods/regression/whole_memory.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "core/vectorised.hpp"
#include "linalg/fourier.hpp"

namespace eofkit::methods {
namespace {

using Phasor = linalg::Fourier::Complex;

/// Σ x[t] x[t + k], for each k around the padded axis. NaN counts as 0.
std::vector<Phasor> lagged_products(std::span<const double> values, const PaddedSteps& steps,
                                    linalg::Fourier& fourier) {
  std::vector<Phasor> sums(steps.length);
  for (std::size_t t = 0; t < values.size(); ++t)
    sums[steps.positions[t]] = std::isnan(values[t]) ? 0 : values[t];
  fourier.forward(sums);
  for (Phasor& sum : sums) sum = std::norm(sum);
  fourier.inverse(sums);
  return sums;
}

/// Both autocorrelations shrink with the pairs that holes take from a lag. These undo that for one of them.
std::vector<double> weights_of_lags(const PaddedSteps& steps, linalg::Fourier& fourier) {
  const std::vector<Phasor> pairs = lagged_products(std::vector(steps.positions.size(), 1.0), steps, fourier);
  std::vector<double> weights(pairs.size());
  for (Index k = 0; k < steps.lags; ++k) {
    if (pairs[k].real() < 0.5) continue;
    weights[k] = weights[(std::ssize(weights) - k) % weights.size()] =
        (1 - real(k) / real(steps.spanned)) * pairs[0].real() / pairs[k].real();
  }
  return weights;
}

/// sums(i, map) += Σ weights × the power of point i, over the frequencies.
EOFKIT_VECTORISED void add_weighted_power(const WholeMemory::Workspace& spectra, const double* weights,
                                          linalg::View sums) {
  for (const linalg::SlidingSums::Point& z : spectra) {
    std::array<double, WholeMemory::group> power;  // NOLINT(*-member-init)
    for (Index i = 0; i < WholeMemory::group; ++i) power[i] = z.re[i] * z.re[i] + z.im[i] * z.im[i];
    for (Index map = 0; map < sums.cols; ++map) {
      const double weight = *weights++;
#pragma omp simd
      for (Index i = 0; i < WholeMemory::group; ++i) sums(i, map) += weight * power[i];
    }
  }
}

}  // namespace

PaddedSteps::PaddedSteps(std::span<const Index> steps, std::span<const Index> members) {
  std::vector<Index> seams;  // Before each sample.
  for (std::size_t t = 0; t < steps.size(); ++t) {
    const bool continues = t > 0 && members[t] == members[t - 1];
    spanned += continues ? steps[t] - steps[t - 1] : 1;
    positions.push_back(spanned - 1);
    seams.push_back(t == 0 ? 0 : seams.back() + (continues ? 0 : 1));
  }
  for (std::size_t t = 0, first = 0; t < steps.size(); ++t) {
    if (seams[t] != seams[first]) first = t;
    lags = std::max(lags, positions[t] - positions[first] + 1);
  }
  for (std::size_t t = 0; t < steps.size(); ++t) positions[t] += seams[t] * lags;
  length = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(positions.back() + 1 + lags)));
}

WholeMemory::WholeMemory(const Pairing& pairing, PaddedSteps steps)
    : steps_(std::move(steps)), weights_(steps_.length * pairing.maps()) {
  const Index length = steps_.length;
  for (Index k = 0; k < length; ++k)
    roots_.push_back(std::polar(1.0, -2 * std::numbers::pi * real(k) / real(length)));
  linalg::Fourier fourier(length);
  const std::vector<double> lag_weights = weights_of_lags(steps_, fourier);
  Workspace terms;
  for (Index map = 0; map < pairing.maps(); ++map) {
    std::vector<double> x = pairing.partners(map);
    const double factor = 1 / (centre(x, pairing.follows).squares * real(length));
    const std::vector<Phasor> products = lagged_products(x, steps_, fourier);
    terms.assign(length, {});
    for (Index k = 0; k < length; ++k) terms[k].re[0] = factor * lag_weights[k] * products[k].real();
    linalg::transform_side_by_side(terms, roots_);
    for (Index f = 0; f < length; ++f) weights_[f * pairing.maps() + map] = terms[f].re[0];
  }
}

double WholeMemory::bytes(const PaddedSteps& steps, Index maps) {
  return real(bytes_of<double> * steps.length * (maps + 12));
}

double WholeMemory::workspace_bytes(const PaddedSteps& steps) {
  return real(bytes_of<Workspace::value_type> * steps.length);
}

linalg::Dense WholeMemory::sums_over_lags(linalg::ConstView values, Workspace& workspace) const {
  workspace.assign(steps_.length, {});
  std::array<double, group> squares{};
  for (Index t = 0; t < values.rows; ++t) {
    for (Index i = 0; i < values.cols; ++i) {
      const double value = std::isnan(values(t, i)) ? 0 : values(t, i);
      workspace[steps_.positions[t]].re[i] = value;
      squares[i] += value * value;
    }
  }
  linalg::transform_side_by_side(workspace, roots_);
  linalg::Dense sums(group, std::ssize(weights_) / steps_.length);
  add_weighted_power(workspace, weights_.data(), sums);
  for (Index map = 0; map < sums.cols(); ++map) {
    for (Index i = 0; i < values.cols; ++i) sums(i, map) /= squares[i];
  }
  return sums;
}

}  // namespace eofkit::methods
