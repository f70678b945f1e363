// What stands for the two fields in the surrogate test: each one's factor F, with F Fᵀ = AᵀA / ‖A‖², or the
// part of it that its leading EOFs hold. Surrogates have the EOFs of the field, so the test keeps its level
// on any number of them. It only misses a link that lies in the others.
#pragma once

#include "methods/coupled/paired_field.hpp"
#include "solve/cross/side.hpp"

namespace eofkit::methods {

struct ReducedField {
  linalg::Dense factor;  ///< On rank 0.
  Index eofs = 0;        ///< 0 if it is whole.
};

struct ReducedFields {
  ReducedField left;
  ReducedField right;
  double least_share = 1;  ///< Of any mode's singular value that the factors give.
};

/// The share of every singular value at which no more EOFs are taken.
inline constexpr double ample_share = 0.98;

/// The most EOFs that stand for a field, or 0 if it may be used whole.
[[nodiscard]] Index most_eofs_in_test(Index points, Index samples, Index modes);

/// A field, and the same as the solver has seen it.
struct SolvedField {
  const PairedField& field;
  solve::cross::Side& side;
};

/// Collective. Small fields stay whole. Of larger ones it takes ever more EOFs, until they give an
/// `ample_share` of the singular `values`, which are those of the sides. The sides lose their own factors.
[[nodiscard]] ReducedFields reduce_fields(const CoupledProblem& problem, SolvedField left, SolvedField right,
                                          std::span<const double> values, double tolerance,
                                          parallel::Progress& progress);

}  // namespace eofkit::methods
