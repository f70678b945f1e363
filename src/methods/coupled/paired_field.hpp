// What MCA and CCA share: a field over the pairs of samples, the last pass over it, and the signs.
#pragma once

#include "matrix/centred_selection.hpp"
#include "methods/coupled/analyses.hpp"
#include "solve/driver.hpp"

namespace eofkit::methods {

/// A field at some of its samples, centred over them. It refers to the field. Members that do work are
/// collective.
class PairedField {
 public:
  /// `name` is "left" or "right". Throws an input error if nothing varies over the samples.
  PairedField(const CoupledField& field, const std::vector<Index>& samples, std::string name);
  PairedField(const PairedField&) = delete;
  PairedField& operator=(const PairedField&) = delete;

  [[nodiscard]] matrix::LinearOperator& op() const { return mapped_.op ? *mapped_.op : field_.op; }
  [[nodiscard]] double squared_norm() const {
    return mapped_.op ? mapped_.squared_norm : field_.squared_norm;
  }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Its leading EOFs, without their patterns.
  [[nodiscard]] solve::Solution leading_eofs(const CoupledProblem& problem, SvdOptions options, Index count,
                                             parallel::Progress& progress, Journal& journal) const;

  /// One pass that fills in a side of the result. Its own k series and the other side's have unit length.
  /// The adjoint patterns are the field's projections on `adjoint_vectors`, if there are any. Returns
  /// AᵀA / ‖A‖² times the other side's series, on rank 0. The patterns take from `spare_bytes`, or else go
  /// to `scratch`.
  linalg::Dense finish(linalg::ConstView own, linalg::ConstView other, linalg::ConstView adjoint_vectors,
                       Index& spare_bytes, const std::string& scratch, CoupledSide& side) const;

 private:
  const CoupledField& field_;
  std::string name_;
  matrix::CentredSelection selection_;
  matrix::MappedMatrix mapped_;  ///< Empty if the field is so already.
};

/// What `PairedField::finish` holds besides the patterns, which have so many columns.
[[nodiscard]] double last_pass_bytes(Index samples, Index columns, Index threads);

/// What `PairedField::leading_eofs` holds for the field with more points, at least and at best.
[[nodiscard]] Footprint eofs_footprint(const CoupledShape& shape, Solver solver, Index count);

/// Collective. Sets the correlations, and applies the sign rule to these columns of the left patterns.
void correlate_and_sign(const CoupledProblem& problem, Range deciding_columns, CoupledModes& modes);

/// To throw on all ranks.
[[nodiscard]] parallel::SharedError no_covariance();

/// Gives notice if the modes are fewer than the options ask for, or short of their goal.
void note_shortfall(const SvdOptions& options, const CoupledModes& modes, Journal& journal);

}  // namespace eofkit::methods
