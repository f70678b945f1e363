#include "methods/regression/whole_memory.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "linalg/blas.hpp"

namespace eofkit::methods {
namespace {

using Phasor = linalg::Fourier::Complex;

/// Σ x[t] x[t + k], for each k around the padded axis. NaN counts as 0.
std::vector<Phasor> lagged_products(std::span<const double> values, const PaddedSteps& steps,
                                    linalg::Fourier& fourier) {
  std::vector<Phasor> sums(2 * steps.half_length);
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
  const Index least = ceil_div(positions.back() + 1 + lags, 2);
  half_length =
      round_up(least, ceil_div(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(least))), 8));
}

WholeMemory::Workspace::Workspace(const WholeMemory& memory)
    : fourier(memory.steps_.half_length), packed(memory.steps_.half_length), power(packed.size() + 1) {}

WholeMemory::WholeMemory(const Pairing& pairing, PaddedSteps steps)
    : steps_(std::move(steps)), weights_(steps_.half_length + 1, pairing.maps()) {
  const Index half = steps_.half_length;
  for (Index f = 0; f <= half; ++f)
    roots_.push_back(std::polar(1.0, -std::numbers::pi * real(f) / real(half)));
  linalg::Fourier fourier(2 * half);
  const std::vector<double> lag_weights = weights_of_lags(steps_, fourier);
  for (Index map = 0; map < pairing.maps(); ++map) {
    std::vector<double> x = pairing.partners(map);
    const double squares = centre(x, pairing.follows).squares;
    std::vector<Phasor> terms = lagged_products(x, steps_, fourier);
    for (std::size_t k = 0; k < terms.size(); ++k) terms[k] *= lag_weights[k] / squares;
    fourier.inverse(terms);
    for (Index f = 0; f <= half; ++f) weights_(f, map) = (f % half == 0 ? 1 : 2) * terms[f].real();
  }
}

double WholeMemory::bytes(const PaddedSteps& steps, Index maps) {
  return real(bytes_of<double> * (steps.half_length + 8) * (maps + 24));
}

double WholeMemory::workspace_bytes(const PaddedSteps& steps) {
  return real(4 * bytes_of<Phasor> * steps.half_length);
}

// The even and the odd steps go through one transform of half the length, as its real and imaginary parts.
void WholeMemory::take_spectrum(std::span<const double> values, Workspace& workspace) const {
  std::vector<Phasor>& z = workspace.packed;
  std::ranges::fill(z, Phasor());
  auto* padded = reinterpret_cast<double*>(z.data());
  double squares = 0;
  for (std::size_t t = 0; t < values.size(); ++t) {
    const double value = std::isnan(values[t]) ? 0 : values[t];
    padded[steps_.positions[t]] = value;
    squares += value * value;
  }
  workspace.fourier.forward(z);
  const Index half = steps_.half_length;
  const double factor = 0.25 / squares;
  for (Index f = 0; f <= half; ++f) {
    const Phasor own = z[f == half ? 0 : f];
    const Phasor mirrored = std::conj(z[f == 0 ? 0 : half - f]);
    const Phasor odd = roots_[f] * (own - mirrored);
    workspace.power[f] = factor * std::norm(own + mirrored + Phasor(odd.imag(), -odd.real()));
  }
}

double WholeMemory::effective_samples(const Workspace& workspace, Index map, Index pairs) const {
  return 1 + real(pairs) / std::max(1.0, linalg::dot(workspace.power, weights_.col(map)));
}

}  // namespace eofkit::methods
