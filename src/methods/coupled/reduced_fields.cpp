#include "methods/coupled/reduced_fields.hpp"

#include <cmath>

#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"

namespace eofkit::methods {
namespace {

Index first_eofs(Index modes) { return std::max<Index>(50, 2 * modes); }

/// As many as make a surrogate cost what it does for whole fields of `order` samples.
Index eofs_costing(double order, Index samples) {
  return static_cast<Index>(std::sqrt(order * order * order / real(samples)));
}

Index last_eofs(Index samples, Index modes) {
  return std::max(first_eofs(modes), eofs_costing(1024, samples));
}

/// `eofs`, or 0 where the whole field costs little, or no more than those.
Index eofs_or_whole(Index points, Index samples, Index eofs) {
  return std::min(points, samples) <= std::max(eofs + 1, eofs_costing(512, samples)) ? 0 : eofs;
}

/// A field's leading PCs, each as long as its singular value. Every member is collective.
class LeadingPcs {
 public:
  /// All that may be needed are found at once where a factor gives them.
  LeadingPcs(SolvedField solved, Index modes) : field_(solved.field), modes_(modes) {
    const matrix::LinearOperator& op = field_.op();
    const Index most = most_eofs_in_test(op.rows(), op.columns(), modes);
    if (most > 0 && !solved.side.has_factor()) return;
    const linalg::Dense& whole = solved.side.factor();
    op.comm().from_root([&] {
      if (eofs_or_whole(op.rows(), op.columns(), first_eofs(modes)) == 0) {
        pcs_ = whole;
        return;
      }
      const Index count = most > 0 ? std::min(most, whole.cols()) : whole.cols();
      pcs_ = linalg::times(whole,
                           linalg::leading_eigenpairs(linalg::inner_products(whole, whole), count).vectors);
    });
    solved.side.forget_factor();
    covered_ = all_modes;
  }

  [[nodiscard]] ReducedField take(const CoupledProblem& problem, Index count, double tolerance,
                                  parallel::Progress& progress) {
    const matrix::LinearOperator& op = field_.op();
    if (count > covered_) {
      pcs_ = {};
      CoupledProblem beside = problem;  // The other field's PCs, and their copy.
      beside.spare_bytes -= 2 * bytes_of<double> * op.columns() * last_eofs(op.columns(), modes_);
      Journal silent;
      solve::Factors found =
          field_.leading_eofs(beside, {.tolerance = tolerance}, count, progress, silent).factors;
      for (Index j = 0; j < found.size(); ++j)
        linalg::scale(found.right.col(j), found.singular_values[j] / std::sqrt(field_.squared_norm()));
      pcs_ = std::move(found.right);
      covered_ = count;
    }
    ReducedField reduced = {.eofs = eofs_or_whole(op.rows(), op.columns(), count)};
    const Range kept = {0, reduced.eofs > 0 ? std::min(count, pcs_.cols()) : pcs_.cols()};
    op.comm().from_root([&] { reduced.factor = linalg::Dense(pcs_.view().columns(kept)); });
    return reduced;
  }

 private:
  const PairedField& field_;
  Index modes_;
  linalg::Dense pcs_;  ///< On rank 0.
  Index covered_ = 0;  ///< The largest count that they serve.
};

double least_share_of(std::span<const double> values, const ReducedFields& fields) {
  std::vector<double> squares =
      linalg::squared_singular_values(linalg::inner_products(fields.left.factor, fields.right.factor));
  squares.resize(values.size());
  const double rounding = 1e-14 * values[0] * values[0];
  double least = 1;
  for (Index j = 0; j < std::ssize(values); ++j)
    least = std::min(least, std::sqrt(std::max(squares[j], 0.0) + rounding) / values[j]);
  return least;
}

}  // namespace

Index most_eofs_in_test(Index points, Index samples, Index modes) {
  return eofs_or_whole(points, samples, last_eofs(samples, modes));
}

ReducedFields reduce_fields(const CoupledProblem& problem, SolvedField left, SolvedField right,
                            std::span<const double> values, double tolerance, parallel::Progress& progress) {
  const Index modes = std::ssize(values);
  const Index last = last_eofs(problem.pairs.size(), modes);
  LeadingPcs left_pcs(left, modes);
  LeadingPcs right_pcs(right, modes);
  for (Index count = first_eofs(modes);; count = std::min(4 * count, last)) {
    ReducedFields fields;
    fields.left = left_pcs.take(problem, count, tolerance, progress);
    fields.right = right_pcs.take(problem, count, tolerance, progress);
    if (fields.left.eofs == 0 && fields.right.eofs == 0) return fields;
    fields.least_share = problem.left.op.comm().from_root([&] { return least_share_of(values, fields); });
    if (fields.least_share >= ample_share || count == last) return fields;
  }
}

}  // namespace eofkit::methods
