// Square matrices that need not be symmetric, on one rank.
#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "linalg/dense.hpp"

namespace eofkit::linalg {

/// In no order, except that a value with a positive imaginary part is followed by its conjugate. The two
/// columns of such a pair hold the real and the imaginary part of the first one's vector.
struct GeneralEigenpairs {
  std::vector<std::complex<double>> values;
  Dense vectors;  ///< Right ones, of unit length.
};

[[nodiscard]] GeneralEigenpairs general_eigenpairs(Dense square);

/// A⁻¹ B, or nothing if A is exactly singular.
[[nodiscard]] std::optional<Dense> solve_general(Dense a, Dense b);

}  // namespace eofkit::linalg
