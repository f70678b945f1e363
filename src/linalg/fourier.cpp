// Eigen's mixed-radix transform takes n p steps for a prime factor p. Lengths with a large one go through
// Bluestein's identity f t = (f² + t² − (f − t)²) / 2, which makes the transform a convolution with a chirp.

#include "linalg/fourier.hpp"

#include <bit>
#include <numbers>
#include <vector>

#include <unsupported/Eigen/FFT>

namespace eofkit::linalg {
namespace {

bool has_only_small_factors(Index length) {
  for (const Index prime : {2, 3, 5, 7, 11, 13}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

}  // namespace

struct Fourier::Plan {
  Eigen::FFT<double> transform;
  std::vector<Complex> chirp;     ///< exp(−πi t² / n). Empty if the length needs no convolution.
  std::vector<Complex> response;  ///< The transform of its conjugate, wrapped around.
  std::vector<Complex> padded;
  std::vector<Complex> spectrum;
};

Fourier::Fourier(Index length) : length_(length), plan_(std::make_unique<Plan>()) {
  require(length > 0, "a length to transform");
  if (has_only_small_factors(length)) return;
  const auto size = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
  plan_->padded.resize(size);
  for (Index t = 0; t < length; ++t) {
    plan_->chirp.push_back(std::polar(1.0, -std::numbers::pi * real(t * t % (2 * length)) / real(length)));
    plan_->padded[t] = plan_->padded[(size - t) % size] = std::conj(plan_->chirp[t]);
  }
  plan_->transform.fwd(plan_->response, plan_->padded);
}

Fourier::~Fourier() = default;

void Fourier::forward(std::span<Complex> values) {
  require(std::ssize(values) == length_, "values of the planned length");
  if (length_ == 1) return;
  Plan& plan = *plan_;
  if (plan.chirp.empty()) {
    plan.padded.assign(values.begin(), values.end());
    return plan.transform.fwd(values.data(), plan.padded.data(), length_);
  }
  std::ranges::fill(plan.padded, Complex());
  std::ranges::transform(values, plan.chirp, plan.padded.begin(), std::multiplies());
  plan.transform.fwd(plan.spectrum, plan.padded);
  std::ranges::transform(plan.spectrum, plan.response, plan.spectrum.begin(), std::multiplies());
  plan.transform.inv(plan.padded, plan.spectrum);
  std::ranges::transform(plan.chirp, plan.padded, values.begin(), std::multiplies());
}

void Fourier::inverse(std::span<Complex> values) {
  for (Complex& value : values) value = std::conj(value);
  forward(values);
  for (Complex& value : values) value = std::conj(value) / real(length_);
}

}  // namespace eofkit::linalg
