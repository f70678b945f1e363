#include "methods/coupled/paired_field.hpp"

#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "linalg/blas.hpp"
#include "matrix/cpu_operator.hpp"
#include "methods/sign.hpp"
#include "parallel/resources.hpp"

namespace eofkit::methods {

using linalg::ConstView;
using linalg::Dense;
using linalg::View;

PairedField::PairedField(const CoupledField& field, const std::vector<Index>& samples, std::string name)
    : field_(field), name_(std::move(name)), selection_(field.op.columns(), samples) {
  if (field.centred && std::ssize(samples) == field.op.columns()) return;
  // A Gram matrix that is centred afterwards keeps the rounding errors of its offset.
  const double rounding = field.op.holds_gram() ? 1e-14 : 1e-28;
  mapped_ = matrix::map_samples(field.op, selection_);
  if (!(mapped_.squared_norm > rounding * field.squared_norm)) {
    throw parallel::SharedError(input_error("the {} field does not vary over the {} that it is paired at.",
                                            name_, counted(std::ssize(samples), "sample")));
  }
}

solve::Solution PairedField::leading_eofs(const CoupledProblem& problem, SvdOptions options, Index count,
                                          parallel::Progress& progress, Journal& journal) const {
  options.modes = count;
  options.variance = 0;
  if (op().holds_gram()) options.solver = Solver::gram;
  const solve::Facts facts = {.squared_norm = squared_norm(),
                              .centred = true,
                              .spare_bytes = problem.spare_bytes,
                              .scratch = problem.scratch,
                              .may_round = field_.centred && !op().holds_gram(),
                              .label = fmt::format("{} {} ", name_, count)};
  solve::Solution solution = solve::decompose(op(), facts, options, progress, journal);
  solution.factors.projections = {};
  solution.factors.products = {};
  return solution;
}

Dense PairedField::finish(ConstView own, ConstView other, ConstView adjoint_vectors, Index& spare_bytes,
                          const std::string& scratch, CoupledSide& side) const {
  matrix::LinearOperator& whole = field_.op;
  const parallel::Communicator& comm = whole.comm();
  const Index k = own.cols;
  const double degrees = real(own.rows - 1);
  const Index columns = 2 * k + adjoint_vectors.cols;

  // The pass is over the field itself, so that one more vector gives the means.
  Dense vectors(own);
  vectors.append(other);
  linalg::scale(vectors.storage(), 1 / std::sqrt(degrees));
  if (adjoint_vectors.cols > 0) vectors.append(adjoint_vectors);
  if (mapped_.op) {
    Dense spread(whole.columns(), columns);
    selection_.apply(vectors, spread);
    spread.append(selection_.averaging_vector());
    vectors = std::move(spread);
  }
  parallel::release_free_memory();
  comm.agree([&] {
    const double working = last_pass_bytes(whole.columns(), vectors.cols(), whole.pool().size());
    const Index held = bytes_of<double> * whole.local_rows() * vectors.cols();
    spare_bytes -= bytes_of<double> * whole.local_rows();  // For the shifts.
    const bool fits = scratch.empty() || working + real(held) <= real(spare_bytes);
    side.patterns = linalg::TallMatrix(whole.local_rows(), vectors.cols(), fits ? "" : scratch);
    if (fits) spare_bytes -= held;
  });
  Dense products = whole.local_product(vectors, &side.patterns);
  comm.agree([&] {
    side.mean_shifts.assign(whole.local_rows(), 0);
    if (!mapped_.op) return;
    side.patterns.read([&](Range rows, ConstView block) {
      std::ranges::copy(block.col(columns), side.mean_shifts.begin() + rows.begin);
    });
    side.patterns.truncate(columns);
  });

  Dense images(own.rows, 2 * k);
  const ConstView of_series = products.view().columns({0, 2 * k});
  mapped_.op ? selection_.apply_transposed(of_series, images) : linalg::copy(of_series, images);
  comm.sum_to_root(images.storage());
  linalg::scale(images.storage(), std::sqrt(degrees) / squared_norm());
  side.variance_fractions = comm.from_root([&] {
    std::vector<double> fractions(k);
    for (Index j = 0; j < k; ++j) fractions[j] = linalg::dot(own.col(j), images.col(j));
    return fractions;
  });
  side.series = Dense(own);
  linalg::scale(side.series.storage(), std::sqrt(degrees));
  side.total_variance = squared_norm() / degrees;
  side.total_points = whole.rows();
  return Dense(images.view().columns({k, 2 * k}));
}

double last_pass_bytes(Index samples, Index columns, Index threads) {
  return matrix::product_bytes(samples, columns, threads) + 8 * 4 * real(samples * columns) +
         2 * real(linalg::TallMatrix::block_bytes);
}

Footprint eofs_footprint(const CoupledShape& shape, Solver solver, Index count) {
  solve::Job job = {.rows = std::max(shape.left_points, shape.right_points),
                    .columns = shape.samples,
                    .value_size = shape.value_size,
                    .ranks = shape.ranks,
                    .cores = shape.ranks * shape.threads,
                    .keeps_progress = shape.keeps_progress};
  job.count = std::min({count, job.rows, job.columns});
  solve::rate_processor(job);
  const auto bytes_within = [&](Index spare_bytes) {
    job.spare_bytes = spare_bytes;
    return std::max(solve::estimate(solve::choose_solver(solver, job), job).bytes, solve::finish_bytes(job));
  };
  const double least = bytes_within(0);
  return {"the solver", least, bytes_within(std::numeric_limits<Index>::max()),
          phase::solving | phase::finishing};
}

void correlate_and_sign(const CoupledProblem& problem, Range deciding_columns, CoupledModes& modes) {
  matrix::LinearOperator& op = problem.left.op;
  const Index k = modes.size();
  modes.correlations = op.comm().from_root([&] {
    std::vector<double> correlations(k);
    for (Index j = 0; j < k; ++j) {
      const double sum = linalg::dot(modes.left.series.col(j), modes.right.series.col(j));
      correlations[j] = std::clamp(sum / real(modes.left.series.rows() - 1), 0.0, 1.0);
    }
    return correlations;
  });

  const std::vector<bool> by_column =
      modes_to_flip(op.comm(), op.pool(), problem.left.labels, op.weights(), modes.left.patterns);
  std::vector<bool> flips(by_column.size());
  for (Index j = 0; j < std::ssize(flips); ++j) flips[j] = by_column[deciding_columns.begin + j % k];
  op.comm().agree([&] {
    for (CoupledSide* side : {&modes.left, &modes.right}) {
      flip_columns(flips, side->series);
      side->patterns.change([&](Range /*rows*/, View block) {
        op.pool().share(block.rows,
                        [&](Range rows, int /*worker*/) { flip_columns(flips, block.row_block(rows)); });
      });
    }
  });
}

parallel::SharedError no_covariance() {
  return parallel::SharedError(input_error(
      "the two fields have no covariance beyond rounding errors, so they have no coupled modes."));
}

void note_shortfall(const SvdOptions& options, const CoupledModes& modes, Journal& journal) {
  const std::vector<double> fractions = modes.squared_covariance_fractions();
  const double covered = std::reduce(fractions.begin(), fractions.end());
  if (options.variance > 0 && modes.size() == options.modes && covered < options.variance - 1e-9)
    journal.notice("<modes> stops at {:.1f}% of the squared covariance, short of <variance>.", 100 * covered);
  if (options.variance == 0 && options.modes != all_modes && modes.size() < options.modes) {
    journal.notice("The fields have only {}, and not the {} asked for.",
                   counted(modes.size(), "coupled mode"), options.modes);
  }
}

}  // namespace eofkit::methods
