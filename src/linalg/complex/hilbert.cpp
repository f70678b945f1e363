// H is a convolution whose weights have a closed form, so a length with large prime factors costs no more.

#include "linalg/complex/hilbert.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "linalg/blas.hpp"

namespace eofkit::linalg {
namespace {

using std::numbers::pi;

/// The weight of x[t − lag] in (H x)[t], for an endless series.
double endless_weight(Index lag) { return lag % 2 == 0 ? 0 : 2 / (pi * real(lag)); }

/// The same for one of this period, at a lag that is not positive.
double periodic_weight(Index lag, Index period) {
  if (-2 * lag > period) lag += period;  // Small angles keep their digits.
  const double angle = pi * real(lag) / real(period);
  if (period % 2 == 0) return lag % 2 == 0 ? 0 : 2 / std::tan(angle) / real(period);
  return (lag % 2 == 0 ? -std::tan(angle / 2) : 1 / std::tan(angle / 2)) / real(period);
}

double level_of(std::span<const double> x) { return std::reduce(x.begin(), x.end()) / real(std::ssize(x)); }

/// By Parseval's identity, H keeps all of a periodic series but its mean and its Nyquist frequency.
double periodic_squared_norm(std::span<const double> x) {
  const double level = level_of(x);
  const Index length = std::ssize(x);
  double squares = length % 2 == 0 ? 0 : std::pow(x.back() - level, 2);
  double alternating = 0;
#pragma omp simd simdlen(8) reduction(+ : squares, alternating)
  for (Index i = 0; i < length / 2; ++i) {
    const double first = x[2 * i] - level;
    const double second = x[2 * i + 1] - level;
    squares += first * first + second * second;
    alternating += first - second;
  }
  return squares - (length % 2 == 0 ? alternating * alternating / real(length) : 0);
}

}  // namespace

Hilbert::Hilbert(std::vector<Range> pieces, bool padded) : pieces_(std::move(pieces)), padded_(padded) {
  for (const Range piece : pieces_) {
    const Index n = piece.size();
    if (convolutions_.contains(n)) continue;
    std::vector<double> weights(padded ? 2 * n - 1 : n);
    for (Index j = 0; j < std::ssize(weights); ++j)
      weights[j] = padded ? endless_weight(n - 1 - j) : periodic_weight(-j, n);
    convolutions_.try_emplace(n, weights, std::ssize(weights) + n - 1);
  }
}

double Hilbert::bytes(Index length, Index workspaces) {
  // Blocks are powers of two, so those of several pieces can take twice the room of one.
  return 2 * SlidingSums::bytes(2 * length, 3 * length, workspaces) +
         real(3 * length * (workspaces + 1) * bytes_of<double>);
}

std::span<const double> Hilbert::of_piece(std::span<const double> x, Workspace& workspace) const {
  const Index n = std::ssize(x);
  const double level = level_of(x);
  std::vector<double>& extended = workspace.extended;
  extended.assign(padded_ ? n - 1 : 0, level);
  extended.insert(extended.end(), x.begin(), x.end());
  if (padded_) {
    extended.resize(3 * n - 2, level);
  } else {
    extended.insert(extended.end(), x.begin(), x.end() - 1);
  }
  const std::span<double> result = convolutions_.at(n).of(extended, level, workspace.sums);
  const double offset = level_of(result);
  for (double& value : result) value -= offset;
  return result;
}

void Hilbert::apply(std::span<const double> x, std::span<double> result, Workspace& workspace) const {
  require(std::ssize(x) == length() && result.size() == x.size(), "a series of the planned length");
  for (const Range piece : pieces_)
    std::ranges::copy(of_piece(x.subspan(piece.begin, piece.size()), workspace), &result[piece.begin]);
}

double Hilbert::squared_norm(std::span<const double> x, Workspace& workspace) const {
  double sum = 0;
  for (const Range piece : pieces_) {
    const std::span<const double> own = x.subspan(piece.begin, piece.size());
    if (padded_) {
      const std::span<const double> transformed = of_piece(own, workspace);
      sum += dot(transformed, transformed);
    } else {
      sum += periodic_squared_norm(own);
    }
  }
  return sum;
}

}  // namespace eofkit::linalg
