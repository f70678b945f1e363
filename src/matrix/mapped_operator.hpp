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

/// The maps T₁, T₂, ... of a stack, which all have one shape. Several threads may use it at once.
class SampleStack {
 public:
  SampleStack() = default;
  SampleStack(const SampleStack&) = delete;
  SampleStack& operator=(const SampleStack&) = delete;
  virtual ~SampleStack() = default;

  [[nodiscard]] virtual Stacking stacking() const = 0;
  [[nodiscard]] virtual const SampleMap& copy(Index number) const = 0;
  /// Σ ‖Tᵀ Z‖² over the copies, at about the cost of one.
  [[nodiscard]] virtual double squared_norm(linalg::ConstView z) const = 0;
  /// If it has means, the vector on which a row's projection is the one that a copy takes out.
  [[nodiscard]] virtual linalg::Dense averaging_vector(Index /*number*/) const { return {}; }
};

struct MappedMatrix {
  std::unique_ptr<LinearOperator> op;  ///< A T, whose projections are X T V.
  double squared_norm = 0;
};

/// Collective. The result refers to both arguments, and every solver takes it. Its norm takes a pass, unless
/// `inner` holds its Gram matrix G; the result then holds Tᵀ G T instead.
[[nodiscard]] MappedMatrix map_samples(LinearOperator& inner, const SampleMap& map);
/// Collective. The same for a stack, whose Gram matrix is Σ Tᵀ G T. If this `forms_gram`, that takes the
/// place of the pass for the norm. It is not kept if the maps leave too little of A for its digits to serve.
[[nodiscard]] MappedMatrix stack_samples(LinearOperator& inner, double inner_squared_norm,
                                         const SampleStack& stack, bool forms_gram);

}  // namespace eofkit::matrix
