#pragma once

#include <complex>
#include <memory>
#include <span>

#include "core/index.hpp"

namespace eofkit::linalg {

/// The discrete Fourier transform of one length, in O(n log n) whatever its factors. It holds its workspace,
/// of up to 24 n complex numbers, so each thread needs its own.
class Fourier {
 public:
  using Complex = std::complex<double>;

  explicit Fourier(Index length);
  Fourier(const Fourier&) = delete;
  Fourier& operator=(const Fourier&) = delete;
  ~Fourier();

  /// x[f] ← Σ x[t] exp(−2πi f t / n).
  void forward(std::span<Complex> values);
  /// Undoes that.
  void inverse(std::span<Complex> values);

 private:
  struct Plan;
  Index length_;
  std::unique_ptr<Plan> plan_;
};

}  // namespace eofkit::linalg
