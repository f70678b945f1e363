#include "methods/coupled/surrogates.hpp"

#include <cmath>
#include <numbers>

#include "core/random.hpp"
#include "core/stop.hpp"
#include "linalg/blas.hpp"
#include "linalg/fourier.hpp"
#include "linalg/low_rank.hpp"

namespace eofkit::methods {
namespace {

using linalg::ConstView;
using linalg::Dense;

/// Zero-mean series in an orthonormal basis of cosines and sines: rows 2f − 2 and 2f − 1 are those of the
/// frequency f, and for an even length the last row is Nyquist's.
Dense harmonics_of(parallel::ThreadPool& pool, ConstView series) {
  const Index n = series.rows;
  Dense harmonics(n - 1, series.cols);
  pool.share(series.cols, [&](Range share, int /*worker*/) {
    linalg::Fourier fourier(n);
    std::vector<linalg::Fourier::Complex> values(n);
    const double norm = std::sqrt(2 / real(n));
    for (Index j = share.begin; j < share.end; ++j) {
      std::ranges::copy(series.col(j), values.begin());
      fourier.forward(values);
      for (Index f = 1; 2 * f < n; ++f) {
        harmonics(2 * f - 2, j) = norm * values[f].real();
        harmonics(2 * f - 1, j) = norm * values[f].imag();
      }
      if (n % 2 == 0) harmonics(n - 2, j) = values[n / 2].real() / std::sqrt(real(n));
    }
  });
  return harmonics;
}

/// Turns each frequency by a random phase. Nyquist's must stay real, and gets a random sign.
Dense turned(ConstView harmonics, const RandomSequence& phases) {
  Dense turns(ceil_div(harmonics.rows, 2), 2);
  for (Index f = 0; f < turns.rows(); ++f) {
    turns(f, 0) = std::cos(2 * std::numbers::pi * phases.uniform(f));
    turns(f, 1) = std::sin(2 * std::numbers::pi * phases.uniform(f));
  }
  const Index last = harmonics.rows - 1;
  Dense result(harmonics.rows, harmonics.cols);
  for (Index j = 0; j < harmonics.cols; ++j) {
    for (Index f = 0; 2 * f < last; ++f) {
      result(2 * f, j) = turns(f, 0) * harmonics(2 * f, j) - turns(f, 1) * harmonics(2 * f + 1, j);
      result(2 * f + 1, j) = turns(f, 1) * harmonics(2 * f, j) + turns(f, 0) * harmonics(2 * f + 1, j);
    }
    if (last % 2 == 0) result(last, j) = std::copysign(1, turns(last / 2, 0)) * harmonics(last, j);
  }
  return result;
}

std::vector<double> leading_squares(ConstView left, ConstView right, Index modes) {
  std::vector<double> squares = linalg::squared_singular_values(linalg::inner_products(left, right));
  squares.resize(modes);
  return squares;
}

}  // namespace

Index eofs_in_test(Index points, Index samples, Index modes) {
  const Index rank = std::min(points, samples);
  const Index leading = std::max<Index>(50, 2 * modes);
  const bool is_cheap = real(samples) * real(rank) * real(rank) <= std::pow(512.0, 3);
  return rank <= leading + 1 || is_cheap ? 0 : leading;
}

double surrogate_bytes(const CoupledShape& shape, Index modes) {
  const auto width = [&](Index points) {
    const Index eofs = eofs_in_test(points, shape.samples, modes);
    return real(eofs > 0 ? eofs : std::min(points, shape.samples));
  };
  const double n = real(shape.samples);
  const double left = width(shape.left_points);
  const double right = width(shape.right_points);
  return 8 * (4 * n * (left + right) + real(shape.threads) * (n * (right + 50) + 3 * left * right));
}

std::vector<double> surrogate_p_values(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                       ConstView left, ConstView right, Index modes,
                                       const McaOptions& options, parallel::Progress& progress,
                                       const Journal& journal) {
  const Dense left_harmonics = comm.from_root([&] { return harmonics_of(pool, left); });
  const Dense right_harmonics = comm.from_root([&] { return harmonics_of(pool, right); });
  // A turn leaves some values as they are, such as a travelling wave's. Rounding must not decide those ties.
  const std::vector<double> thresholds = comm.from_root([&] {
    std::vector<double> observed = leading_squares(left_harmonics, right_harmonics, modes);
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
          const std::vector<double> squares =
              leading_squares(left_harmonics, turned(right_harmonics, phases), modes);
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
