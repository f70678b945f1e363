// Maximum covariance analysis: the leading singular triplets of C = A Bᵀ / (n − 1), which is never formed.

#include <cmath>

#include "core/text.hpp"
#include "linalg/blas.hpp"
#include "linalg/factorise.hpp"
#include "methods/coupled/paired_field.hpp"
#include "methods/coupled/surrogates.hpp"
#include "solve/cross/driver.hpp"

namespace eofkit::methods {
namespace {

namespace cross = solve::cross;
using linalg::ConstView;
using linalg::Dense;

Index planned_modes(const CoupledShape& shape, const McaOptions& options) {
  return std::max<Index>(1, std::min({solve::first_modes(options.svd), shape.left_points, shape.right_points,
                                      shape.samples - 1}));
}

/// Collective. On rank 0, the factor of a field that the surrogate test takes: of so many `eofs`, or whole.
Dense factor_in_test(const CoupledProblem& problem, const PairedField& field, cross::Side& side, Index eofs,
                     double tolerance, parallel::Progress& progress) {
  const parallel::Communicator& comm = field.op().comm();
  Dense result;
  if (eofs == 0 || side.has_factor()) {
    const Dense& whole = side.factor();
    comm.from_root([&] {
      if (eofs == 0 || whole.cols() <= eofs) {
        result = whole;
      } else {
        result = linalg::times(
            whole, linalg::leading_eigenpairs(linalg::inner_products(whole, whole), eofs).vectors);
      }
    });
    side.forget_factor();
    return result;
  }
  Journal silent;
  solve::Factors factors =
      field.leading_eofs(problem, {.tolerance = tolerance}, eofs, progress, silent).factors;
  for (Index j = 0; j < factors.size(); ++j)
    linalg::scale(factors.right.col(j), factors.singular_values[j] / std::sqrt(field.squared_norm()));
  return std::move(factors.right);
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

void note_approximations(const CoupledModes& modes, Journal& journal) {
  if (modes.squared_covariance_error > 0) {
    journal.info(
        "The total squared covariance, and so each fraction of it, is an estimate with a standard error of "
        "{:.2g}%.",
        100 * modes.squared_covariance_error / modes.squared_covariance);
  }
  const SurrogateTest& test = modes.test;
  if (test.left_eofs == 0 && test.right_eofs == 0) return;
  journal.notice(
      "The p-values compare the observed and the surrogate covariance within the {} leading EOFs of {}.",
      std::max(test.left_eofs, test.right_eofs),
      test.left_eofs == 0    ? "the right field"
      : test.right_eofs == 0 ? "the left field"
                             : "each field");
}

}  // namespace

void check_mca(const McaOptions& options, const SamplePairs& pairs) {
  solve::check_options(options.svd);
  if (options.svd.solver == Solver::arpack || options.svd.solver == Solver::randomized)
    throw input_error("MCA takes <solver auto>, <solver gram> or <solver block>.");
  if (options.surrogates < 0)
    throw input_error("<surrogates> cannot be negative, as {} is.", options.surrogates);
  if (options.surrogates > 0 && pairs.pieces.size() > 1) {
    throw input_error(
        "<surrogates> needs evenly spaced samples, and holes, seasons or members break these into {} pieces. "
        "Phases drawn for each piece would lose the memory between them, and make the p-values too small. "
        "Take "
        "one unbroken run, or one mean for each <season>.",
        pairs.pieces.size());
  }
}

CoupledSolution mca(const CoupledProblem& problem, const McaOptions& options, parallel::Progress& progress,
                    Journal& journal) {
  const parallel::Communicator& comm = problem.left.op.comm();
  comm.agree([&] { check_mca(options, problem.pairs); });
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
    SurrogateTest& test = modes.test;
    test.left_eofs = eofs_in_test(left.op().rows(), n, k);
    test.right_eofs = eofs_in_test(right.op().rows(), n, k);
    const double tolerance = options.svd.tolerance;
    const Dense left_factor = factor_in_test(problem, left, left_side, test.left_eofs, tolerance, progress);
    const Dense right_factor =
        factor_in_test(problem, right, right_side, test.right_eofs, tolerance, progress);
    test.p_values =
        surrogate_p_values(comm, left.op().pool(), left_factor, right_factor, k, options, progress, journal);
  }
  left_side.forget_factor();
  right_side.forget_factor();

  double worst = finish_mca(problem, left, right, found.modes, modes);
  if (!(worst <= options.svd.tolerance)) {
    modes.left.patterns = {};  // The solver needs their room.
    modes.right.patterns = {};
    if (driver.polish(found, worst)) worst = finish_mca(problem, left, right, found.modes, modes);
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
  note_approximations(modes, journal);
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
    const Index eofs = eofs_in_test(std::max(shape.left_points, shape.right_points), shape.samples, count);
    if (eofs > 0) afterwards = std::max(afterwards, eofs_footprint(shape, Solver::automatic, eofs).least);
  }
  return {"the solver", std::max(least, afterwards), std::max(useful, afterwards),
          phase::solving | phase::finishing};
}

Index mca_pattern_columns(const CoupledShape& shape, const McaOptions& options) {
  return 2 * planned_modes(shape, options) + 2;
}

}  // namespace eofkit::methods
