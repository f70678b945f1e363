#include "methods/bootstrap/resample.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "linalg/blas.hpp"

namespace eofkit::methods {

using linalg::ConstView;
using linalg::Dense;

Index block_for_memory(Index samples, double effective_samples) {
  // The squares have a lag-1 autocorrelation φ with (1 + φ) / (1 − φ) = τ. This is 2φ / (1 − φ²).
  const double tau = std::max(1.0, real(samples) / effective_samples);
  const double reach = (tau * tau - 1) / (2 * tau);
  return std::max<Index>(
      1, std::min<Index>(std::llround(std::cbrt(1.5 * real(samples) * reach * reach)), samples / 4));
}

Resample::Resample(Index samples, Index block, bool centres, std::uint64_t seed, Index number)
    : samples_(samples), centres_(centres) {
  const RandomSequence starts(RandomSequence(seed).bits(number));
  std::vector<Index> counts(samples);
  for (Index t = 0; t < samples; ++t) ++counts[(starts.bits(t / block) % samples + t % block) % samples];
  for (Index t = 0; t < samples; ++t) {
    if (counts[t] == 0) continue;
    drawn_.push_back(t);
    roots_.push_back(std::sqrt(real(counts[t])));
  }
}

void Resample::centre(std::span<double> column) const {
  if (centres_) linalg::add_multiple(-linalg::dot(roots_, column) / real(samples_), roots_, column);
}

Dense Resample::of(ConstView v) const {
  Dense picked(size(), v.cols);
  for (Index j = 0; j < v.cols; ++j) {
    for (Index i = 0; i < size(); ++i) picked(i, j) = roots_[i] * v(drawn_[i], j);
    centre(picked.col(j));
  }
  return picked;
}

Dense Resample::spread(ConstView u) const {
  Dense centred(u);
  Dense v(samples_, u.cols);
  for (Index j = 0; j < u.cols; ++j) {
    centre(centred.col(j));
    for (Index i = 0; i < size(); ++i) v(drawn_[i], j) = roots_[i] * centred(i, j);
  }
  return v;
}

Dense Resample::of_gram(ConstView gram) const {
  Dense k(size(), size());
  std::vector<double> means(size());  // Of the rows, before they are centred.
  for (Index j = 0; j < size(); ++j) {
    for (Index i = 0; i < size(); ++i) k(i, j) = roots_[i] * roots_[j] * gram(drawn_[i], drawn_[j]);
    centre(k.col(j));
    linalg::add_multiple(roots_[j] / real(samples_), k.col(j), means);
  }
  for (Index j = 0; j < size() && centres_; ++j) linalg::add_multiple(-roots_[j], means, k.col(j));
  return k;
}

Dense Resample::of_factor(ConstView factor) const {
  std::vector<double> mean(factor.rows);
  for (Index i = 0; i < size() && centres_; ++i)
    linalg::add_multiple(roots_[i] * roots_[i] / real(samples_), factor.col(drawn_[i]), mean);
  Dense sum(factor.rows, factor.rows);
  Dense slice(factor.rows, factor_columns);
  for (Index first = 0; first < size(); first += factor_columns) {
    const Index width = std::min(factor_columns, size() - first);
    for (Index i = 0; i < width; ++i) {
      for (Index row = 0; row < factor.rows; ++row)
        slice(row, i) = roots_[first + i] * (factor(row, drawn_[first + i]) - mean[row]);
    }
    linalg::add_outer_products(slice.view().columns({0, width}), sum);
  }
  return sum;
}

}  // namespace eofkit::methods
