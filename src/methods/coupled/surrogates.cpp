#include "methods/coupled/surrogates.hpp"

#include "core/stop.hpp"
#include "linalg/blas.hpp"
#include "linalg/low_rank.hpp"
#include "methods/coupled/harmonics.hpp"

namespace eofkit::methods {
namespace {

std::vector<double> leading_squares(linalg::ConstView left, linalg::ConstView right, Index modes) {
  std::vector<double> squares = linalg::squared_singular_values(linalg::inner_products(left, right));
  squares.resize(modes);
  return squares;
}

}  // namespace

double surrogate_bytes(const CoupledShape& shape, Index modes) {
  const auto width = [&](Index points) {
    const Index eofs = most_eofs_in_test(points, shape.samples, modes);
    return real(eofs > 0 ? eofs : std::min(points, shape.samples));
  };
  const double n = real(shape.samples);
  const double left = width(shape.left_points);
  const double right = width(shape.right_points);
  return 8 * (3 * n * (left + right) + real(shape.threads) * (n * (right + 50) + 3 * left * right));
}

std::vector<double> surrogate_p_values(const CoupledProblem& problem, const ReducedFields& fields,
                                       Index modes, const McaOptions& options, parallel::Progress& progress,
                                       const Journal& journal) {
  const parallel::Communicator& comm = problem.left.op.comm();
  parallel::ThreadPool& pool = problem.left.op.pool();
  std::vector<Range> pieces = problem.pairs.pieces;
  if (comm.from_root([&] { return remembers_across_breaks(fields.right.factor, pieces); }))
    pieces = {{0, problem.pairs.size()}};
  const linalg::Dense left =
      comm.from_root([&] { return harmonics_of(pool, fields.left.factor, pieces).amplitudes; });
  const Harmonics right = comm.from_root([&] { return harmonics_of(pool, fields.right.factor, pieces); });
  // A turn leaves some values as they are, such as a travelling wave's. Rounding must not decide those ties.
  const std::vector<double> thresholds = comm.from_root([&] {
    std::vector<double> observed = leading_squares(left, right.amplitudes, modes);
    const double rounding = 1e-14 * observed[0];
    for (double& value : observed) value = value * (1 - 1e-6) - rounding;
    return observed;
  });

  const RandomSequence seeds(options.seed);
  const Index batch = 32 * comm.sum<Index>(pool.size());
  std::vector<Index> counts(pool.size() * modes);
  for (Index first = 0; first < options.surrogates; first += batch) {
    progress.offer();
    journal.progress("testing against surrogates", real(first) / real(options.surrogates));
    const Range own = even_share(std::min(batch, options.surrogates - first), comm.size(), comm.rank());
    comm.agree([&] {
      throw_if_stopped();
      pool.share(own.size(), [&](Range share, int worker) {
        for (Index i = share.begin; i < share.end; ++i) {
          const RandomSequence phases(seeds.bits(first + own.begin + i));
          const std::vector<double> squares = leading_squares(left, right.turned(phases), modes);
          for (Index j = 0; j < modes; ++j) counts[worker * modes + j] += squares[j] >= thresholds[j] ? 1 : 0;
        }
      });
    });
  }

  std::vector<double> p_values(modes);
  for (Index i = 0; i < std::ssize(counts); ++i) p_values[i % modes] += real(counts[i]);
  comm.all_reduce(p_values, parallel::Reduce::sum);
  for (double& value : p_values) value = (1 + value) / (1 + real(options.surrogates));
  return p_values;
}

}  // namespace eofkit::methods
