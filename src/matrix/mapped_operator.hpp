// Adaptors on the side of the samples: A T for a linear map T, without a copy of A.
#pragma once

#include <memory>

#include "matrix/linear_operator.hpp"

namespace eofkit::matrix {

/// The n × p matrix T that makes p new columns from a matrix's n. Several threads may apply it at once.
class SampleMap {
 public:
  virtual ~SampleMap() = default;

  [[nodiscard]] virtual Index old_columns() const = 0;
  [[nodiscard]] virtual Index new_columns() const = 0;
  /// result ← T V.
  virtual void apply(linalg::ConstView v, linalg::View result) const = 0;
  /// result ← Tᵀ Z. For the series of some points as the columns of Z, that gives their new series.
  virtual void apply_transposed(linalg::ConstView z, linalg::View result) const = 0;
};

struct MappedMatrix {
  std::unique_ptr<LinearOperator> op;  ///< A T, whose projections are X T V.
  double squared_norm = 0;
};

/// Collective. The result refers to both arguments, and every solver takes it. Its norm takes a pass, unless
/// `inner` holds its Gram matrix G; the result then holds Tᵀ G T instead.
[[nodiscard]] MappedMatrix map_samples(LinearOperator& inner, const SampleMap& map);

}  // namespace eofkit::matrix
