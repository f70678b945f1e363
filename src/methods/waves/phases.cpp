#include "methods/waves/phases.hpp"

#include <limits>

#include "methods/sign.hpp"

namespace eofkit::methods {
namespace {

using Complex = std::complex<double>;

/// Multiplies a mode's two columns by a complex factor.
void turn_mode(linalg::View parts, Index mode, Complex factor) {
  double* re = parts.col(2 * mode).data();
  double* im = parts.col(2 * mode + 1).data();
#pragma omp simd
  for (Index i = 0; i < parts.rows; ++i) {
    const double turned = re[i] * factor.real() - im[i] * factor.imag();
    im[i] = re[i] * factor.imag() + im[i] * factor.real();
    re[i] = turned;
  }
}

}  // namespace

std::vector<Complex> peak_entries(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                  std::span<const Index> points, std::span<const double> weights,
                                  const Modes& modes) {
  return peak_entries(comm, pool, points, weights, modes.size(),
                      [&](const linalg::TallMatrix::Reader& visit) { modes.projections.read(visit); });
}

std::vector<Complex> peak_entries(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                  std::span<const Index> points, std::span<const double> weights, Index count,
                                  const std::function<void(const linalg::TallMatrix::Reader&)>& sweep) {
  const auto for_each_entry = [&](const auto& visit) {
    comm.agree([&] {
      sweep([&](Range rows, linalg::ConstView block) {
        pool.share(count, [&](Range share, int /*worker*/) {
          for (Index j = share.begin; j < share.end; ++j) {
            for (Index i = 0; i < block.rows; ++i) {
              const double re = block(i, 2 * j);
              const double im = block(i, 2 * j + 1);
              visit(j, points[rows.begin + i], Complex(re, im),
                    weights[rows.begin + i] * (re * re + im * im));
            }
          }
        });
      });
    });
  };
  std::vector<double> peaks(count);
  for_each_entry([&](Index j, Index /*point*/, Complex /*entry*/, double square) {
    if (square > peaks[j]) peaks[j] = square;
  });
  comm.all_reduce(peaks, parallel::Reduce::max);

  std::vector<Index> own(count, std::numeric_limits<Index>::max());
  std::vector<Complex> entries(count);
  for_each_entry([&](Index j, Index point, Complex entry, double square) {
    if (square < peaks[j] * (1 - peak_tie) || point > own[j]) return;
    own[j] = point;
    entries[j] = entry;
  });
  std::vector<Index> deciders = own;
  comm.all_reduce(deciders, parallel::Reduce::min);
  std::vector<double> parts;
  for (Index j = 0; j < count; ++j) {
    const Complex entry = own[j] == deciders[j] ? entries[j] : 0;
    parts.insert(parts.end(), {entry.real(), entry.imag()});
  }
  comm.all_reduce(parts, parallel::Reduce::sum);
  for (Index j = 0; j < count; ++j) entries[j] = {parts[2 * j], parts[2 * j + 1]};
  return entries;
}

void make_positive(parallel::ThreadPool& pool, std::span<const Complex> entries, Modes& modes) {
  const auto phase_of = [&](Index j) { return entries[j] / std::abs(entries[j]); };
  for (Index j = 0; j < modes.size(); ++j) turn_mode(modes.right, j, phase_of(j));
  modes.projections.change([&](Range /*rows*/, linalg::View block) {
    pool.share(modes.size(), [&](Range share, int /*worker*/) {
      for (Index j = share.begin; j < share.end; ++j) turn_mode(block, j, std::conj(phase_of(j)));
    });
  });
}

}  // namespace eofkit::methods
