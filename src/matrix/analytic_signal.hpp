#pragma once

#include "linalg/complex/hilbert.hpp"
#include "matrix/mapped_operator.hpp"

namespace eofkit::matrix {

/// The stack that stands for the complex rows z = x + i H x. Its Gram matrix is Σ w z zᴴ, and its two copies
/// project a complex vector v to the real and the imaginary part of vᴴ z.
class AnalyticSignal final : public SampleStack {
 public:
  explicit AnalyticSignal(linalg::Hilbert transform);

  [[nodiscard]] Stacking stacking() const override;
  [[nodiscard]] const SampleMap& copy(Index number) const override { return *parts_.at(number); }
  [[nodiscard]] double squared_norm(linalg::ConstView rows) const override;

 private:
  linalg::Hilbert transform_;
  std::array<std::unique_ptr<SampleMap>, 2> parts_;
};

}  // namespace eofkit::matrix
