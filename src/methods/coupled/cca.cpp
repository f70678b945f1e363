// Canonical correlation analysis on each field's leading PCs (Barnett and Preisendorfer 1987). With A ≈ U S
// Vᵀ on each side, it is the SVD of VaᵀVb, and redundancy analysis that of VaᵀVb Sb / √(n − 1).

#include <cmath>

#include "core/text.hpp"
#include "linalg/blas.hpp"
#include "linalg/low_rank.hpp"
#include "methods/coupled/paired_field.hpp"
#include "methods/sampling_error.hpp"
#include "solve/cross/routes.hpp"

namespace eofkit::methods {
namespace {

using linalg::ConstView;
using linalg::Dense;

void require_pcs(const PairedField& field, Index wanted, Index available, const char* qualifier) {
  if (wanted <= available) return;
  throw parallel::SharedError(input_error("<pcs> asks for {} PCs of the {} field, which has {} {}.", wanted,
                                          field.name(), qualifier, counted(available, "mode")));
}

/// The singular values, and as vectors the combinations of each side's unit PCs, at unit length.
linalg::Triplets combinations(const solve::Factors& left, const solve::Factors& right, bool whitens_right) {
  Dense covariance = linalg::inner_products(left.right, right.right);
  if (linalg::norm(covariance.storage()) < 1e-12) return {};
  if (whitens_right) {
    linalg::Triplets found = linalg::leading_triplets(covariance, covariance.cols());
    for (double& value : found.values) value = std::min(value, 1.0);
    return found;
  }
  const std::vector<double>& spreads = right.singular_values;
  for (Index j = 0; j < covariance.cols(); ++j) linalg::scale(covariance.col(j), spreads[j] / spreads[0]);
  linalg::Triplets found = linalg::leading_triplets(covariance, covariance.cols());
  linalg::scale(found.values, spreads[0] / std::sqrt(real(right.right.rows() - 1)));
  for (Index j = 0; j < found.size(); ++j) {
    const std::span<double> mixture = found.right.col(j);
    std::ranges::transform(mixture, spreads, mixture.begin(), std::multiplies());
    linalg::scale(mixture, 1 / linalg::norm(mixture));
  }
  return found;
}

/// The series √(n − 1) V c is AᵀA times √(n − 1) V S⁻² c, so X times that is its adjoint pattern.
Dense adjoint_vectors(const solve::Factors& pcs, Dense mixtures) {
  const double root = std::sqrt(real(pcs.right.rows() - 1));
  for (Index j = 0; j < mixtures.cols(); ++j) {
    for (Index i = 0; i < pcs.size(); ++i) mixtures(i, j) *= root / std::pow(pcs.singular_values[i], 2);
  }
  return linalg::times(pcs.right, mixtures);
}

}  // namespace

void check_cca(const CcaOptions& options, const SamplePairs& pairs) {
  solve::check_options(options.svd);
  const Index p = options.left_pcs;
  const Index q = options.right_pcs;
  if (p < 1 || q < 1) throw input_error("<pcs> must be at least 1 for each field, and not {},{}.", p, q);
  if (std::max(p, q) >= pairs.size()) {
    throw input_error("<pcs> asks for {} PCs, and {} have at most {}.", std::max(p, q),
                      counted(pairs.size(), "sample"), counted(pairs.size() - 1, "mode"));
  }
  if (options.whitens_right && p + q >= pairs.size()) {
    throw input_error(
        "<pcs {},{}> would give a canonical correlation of 1 for any two fields of {}. The two counts must "
        "add "
        "up to less than that, and to far less for modes that mean something.",
        p, q, counted(pairs.size(), "sample"));
  }
}

CoupledSolution cca(const CoupledProblem& problem, const CcaOptions& options, parallel::Progress& progress,
                    Journal& journal) {
  const parallel::Communicator& comm = problem.left.op.comm();
  comm.agree([&] { check_cca(options, problem.pairs); });
  const PairedField left(problem.left, problem.pairs.left, "left");
  const PairedField right(problem.right, problem.pairs.right, "right");
  require_pcs(left, options.left_pcs, left.op().rows(), "at most");
  require_pcs(right, options.right_pcs, right.op().rows(), "at most");
  const solve::Solution left_eofs =
      left.leading_eofs(problem, options.svd, options.left_pcs, progress, journal);
  const solve::Factors& left_pcs = left_eofs.factors;
  require_pcs(left, options.left_pcs, left_pcs.size(), "only");
  const solve::Factors right_pcs =
      right.leading_eofs(problem, options.svd, options.right_pcs, progress, journal).factors;
  require_pcs(right, options.right_pcs, right_pcs.size(), "only");

  linalg::Triplets found =
      comm.from_root([&] { return combinations(left_pcs, right_pcs, options.whitens_right); });
  if (found.size() == 0) throw no_covariance();
  CoupledSolution solution;
  solution.solver = left_eofs.solver;
  CoupledModes& modes = solution.modes;
  modes.squared_covariance = comm.from_root([&] { return linalg::dot(found.values, found.values); });
  found.truncate(comm.from_root([&] {
    const double goal = options.svd.variance;
    const Index most = options.svd.modes > 0 ? std::min(options.svd.modes, found.size()) : found.size();
    if (goal == 0 || goal == 1) return most;
    return std::min(most, solve::cross::count_covering(found.values, goal * modes.squared_covariance));
  }));
  modes.singular_values = found.values;
  modes.residuals.assign(
      found.size(), std::max(std::ranges::max(left_pcs.residuals), std::ranges::max(right_pcs.residuals)));
  modes.pairs = problem.pairs;

  const Dense left_series = linalg::times(left_pcs.right, found.left);
  const Dense right_series = linalg::times(right_pcs.right, found.right);
  Index spare = problem.spare_bytes;
  left.finish(left_series, right_series, adjoint_vectors(left_pcs, found.left), spare, problem.scratch,
              modes.left);
  right.finish(right_series, left_series, adjoint_vectors(right_pcs, found.right), spare, problem.scratch,
               modes.right);
  correlate_and_sign(problem, modes.homogeneous(), modes);

  note_shortfall(options.svd, modes, journal);
  const double degrees = real(problem.pairs.size() - 1);
  const double chance =
      chance_correlation(real(options.left_pcs) / degrees, real(options.right_pcs) / degrees);
  if (chance > 0.9) {
    journal.notice(
        "With <pcs {},{}> and only {}, unrelated fields can reach a correlation of {:.2f}. Take fewer PCs.",
        options.left_pcs, options.right_pcs, counted(problem.pairs.size(), "sample"), chance);
  }
  return solution;
}

Footprint cca_footprint(const CoupledShape& shape, const CcaOptions& options) {
  const Index pcs = std::clamp<Index>(std::max(options.left_pcs, options.right_pcs), 1, shape.samples);
  Footprint footprint = eofs_footprint(shape, options.svd.solver, pcs);
  const double last_pass = last_pass_bytes(shape.samples, cca_pattern_columns(shape, options), shape.threads);
  const double series = 8 * 4 * real(shape.samples * pcs);
  footprint.least = std::max(footprint.least, last_pass) + series;
  footprint.useful = std::max(footprint.useful, last_pass) + series;
  return footprint;
}

Index cca_pattern_columns(const CoupledShape& shape, const CcaOptions& options) {
  const Index most = options.svd.modes > 0 ? options.svd.modes : all_modes;
  return 3 * std::min({options.left_pcs, options.right_pcs, most, shape.samples}) + 2;
}

}  // namespace eofkit::methods
