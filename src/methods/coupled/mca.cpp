// Maximum covariance analysis: the leading singular triplets of C = A Bᵀ / (n − 1), which is never formed.

#include <cmath>

#include "core/text.hpp"
#include "linalg/blas.hpp"
#include "methods/coupled/paired_field.hpp"
#include "methods/coupled/surrogates.hpp"
#include "solve/cross/driver.hpp"

namespace eofkit::methods {
namespace {

namespace cross = solve::cross;
using linalg::Dense;

Index planned_modes(const CoupledShape& shape, const McaOptions& options) {
  return std::max<Index>(1, std::min({solve::first_modes(options.svd), shape.left_points, shape.right_points,
                                      shape.samples - 1}));
}

/// Scales the columns to unit length, and returns the lengths that they had.
std::vector<double> normalise_columns(Dense& series) {
  std::vector<double> lengths(series.cols());
  for (Index j = 0; j < series.cols(); ++j) {
    lengths[j] = linalg::norm(series.col(j));
    linalg::scale(series.col(j), 1 / lengths[j]);
  }
  return lengths;
}

/// ‖G b − α a‖ / max(α, 1e-5) for one side's unit series a, the image of the other's, and the gain α.
double misfit(std::span<double> image, std::span<const double> series, double gain) {
  linalg::add_multiple(-gain, series, image);
  return linalg::norm(image) / std::max(gain, solve::residual_floor);
}

/// Collective. One pass over each field gives the patterns and the residuals. Returns the largest.
double finish_mca(const CoupledProblem& problem, const PairedField& left, const PairedField& right,
                  linalg::Triplets found, CoupledModes& modes) {
  const std::vector<double> left_lengths = normalise_columns(found.left);
  const std::vector<double> right_lengths = normalise_columns(found.right);
  Index spare = problem.spare_bytes;
  Dense left_images = left.finish(found.left, found.right, {}, spare, problem.scratch, modes.left);
  Dense right_images = right.finish(found.right, found.left, {}, spare, problem.scratch, modes.right);
  modes.residuals = left.op().comm().from_root([&] {
    std::vector<double> residuals(found.size());
    for (Index j = 0; j < found.size(); ++j) {
      const double left_gain = cross::gain(found.values[j], left_lengths[j], right_lengths[j]);
      const double right_gain = cross::gain(found.values[j], right_lengths[j], left_lengths[j]);
      residuals[j] = std::max(misfit(left_images.col(j), found.left.col(j), left_gain),
                              misfit(right_images.col(j), found.right.col(j), right_gain));
    }
    return residuals;
  });
  return std::ranges::max(modes.residuals);
}

void note_estimate(const CoupledModes& modes, Journal& journal) {
  if (modes.squared_covariance_error == 0) return;
  journal.notice(
      "The total squared covariance, and so each fraction of it, is an estimate with a standard error of "
      "{:.2g}%.",
      100 * modes.squared_covariance_error / modes.squared_covariance);
}

void note_reduction(const ReducedFields& fields, Journal& journal) {
  const Index eofs = std::max(fields.left.eofs, fields.right.eofs);
  if (eofs == 0) return;
  const std::string within = fmt::format(
      "The p-values compare the observed and the surrogate covariance within the {} leading EOFs of {}", eofs,
      fields.left.eofs == 0    ? "the right field"
      : fields.right.eofs == 0 ? "the left field"
                               : "each field");
  const double percent = std::floor(100 * fields.least_share);
  if (fields.least_share >= ample_share)
    return journal.info("{}, which give {:.0f}% or more of each singular value.", within, percent);
  journal.notice(
      "{}. Those give only {:.0f}% of one singular value, so a large p-value may miss a weak link.", within,
      percent);
}

}  // namespace

void check_mca(const McaOptions& options) {
  solve::check_options(options.svd);
  if (options.svd.solver == Solver::arpack || options.svd.solver == Solver::randomized)
    throw input_error("MCA takes <solver auto>, <solver gram> or <solver block>.");
  if (options.surrogates < 0)
    throw input_error("<surrogates> cannot be negative, as {} is.", options.surrogates);
}

CoupledSolution mca(const CoupledProblem& problem, const McaOptions& options, parallel::Progress& progress,
                    Journal& journal) {
  const parallel::Communicator& comm = problem.left.op.comm();
  comm.agree([&] { check_mca(options); });
  const Index n = problem.pairs.size();
  const PairedField left(problem.left, problem.pairs.left, "left");
  const PairedField right(problem.right, problem.pairs.right, "right");
  cross::Side left_side(left.op(), left.squared_norm());
  cross::Side right_side(right.op(), right.squared_norm());
  const double unit = std::sqrt(left.squared_norm()) * std::sqrt(right.squared_norm()) / real(n - 1);
  if (!solve::is_workable(unit * unit)) {
    throw parallel::SharedError(
        input_error("the covariances, of about {:.0e}, are too large or too small to square.", unit));
  }

  cross::Driver driver(left_side, right_side, problem.left.labels, options.svd, problem.spare_bytes,
                       progress);
  cross::Covariance found = driver.solve();
  const Index k = found.modes.size();
  if (k == 0) throw no_covariance();

  CoupledSolution solution;
  solution.solver = found.solver;
  CoupledModes& modes = solution.modes;
  if (options.surrogates > 0) {
    const ReducedFields fields = reduce_fields(problem, {left, left_side}, {right, right_side},
                                               found.modes.values, options.svd.tolerance, progress);
    modes.test.p_values = surrogate_p_values(problem, fields, k, options, progress, journal);
    modes.test.left_eofs = fields.left.eofs;
    modes.test.right_eofs = fields.right.eofs;
    note_reduction(fields, journal);
  }
  left_side.forget_factor();
  right_side.forget_factor();

  double worst = finish_mca(problem, left, right, found.modes, modes);
  // First the rounding errors are cleared, and only then is the iteration taken further.
  for (const bool iterates : {false, true}) {
    if (worst <= options.svd.tolerance) break;
    modes.left.patterns = {};  // The solver needs their room.
    modes.right.patterns = {};
    if (iterates && !driver.polish(found, worst)) break;
    driver.clean(found, worst);
    worst = finish_mca(problem, left, right, found.modes, modes);
  }
  if (!(worst <= options.svd.tolerance)) throw solve::held_by_rounding(options.svd, worst);

  modes.pairs = problem.pairs;
  modes.singular_values = found.modes.values;
  linalg::scale(modes.singular_values, unit);
  modes.squared_covariance = found.total.value * unit * unit;
  modes.squared_covariance_error = found.total.standard_error * unit * unit;
  correlate_and_sign(problem, modes.heterogeneous(), modes);  // √w times that is along the singular vector.
  if (options.svd.solver == Solver::block && found.solver != Solver::block) {
    journal.notice("With only {} for these modes there is no room to iterate, so the fields were factored.",
                   counted(n, "sample"));
  }
  note_shortfall(options.svd, modes, journal);
  note_estimate(modes, journal);
  return solution;
}

Footprint mca_footprint(const CoupledShape& shape, const McaOptions& options) {
  const Index count = planned_modes(shape, options);
  const auto [least, useful] =
      cross::least_and_useful_bytes({.narrow_rows = std::min(shape.left_points, shape.right_points),
                                     .wide_rows = std::max(shape.left_points, shape.right_points),
                                     .columns = shape.samples,
                                     .ranks = shape.ranks,
                                     .threads = shape.threads,
                                     .keeps_progress = shape.keeps_progress},
                                    options.svd.solver, count);
  double afterwards = last_pass_bytes(shape.samples, mca_pattern_columns(shape, options), shape.threads);
  if (options.surrogates > 0) {
    afterwards = std::max(afterwards, surrogate_bytes(shape, count));
    const Index eofs =
        most_eofs_in_test(std::max(shape.left_points, shape.right_points), shape.samples, count);
    const double pcs = 8 * 3 * real(shape.samples * eofs);  // Those found so far are held meanwhile.
    if (eofs > 0)
      afterwards = std::max(afterwards, eofs_footprint(shape, Solver::automatic, eofs).least + pcs);
  }
  return {"the solver", std::max(least, afterwards), std::max(useful, afterwards),
          phase::solving | phase::finishing};
}

Index mca_pattern_columns(const CoupledShape& shape, const McaOptions& options) {
  return 2 * planned_modes(shape, options) + 2;
}

}  // namespace eofkit::methods
