#include "methods/dynamics/low_frequency.hpp"

#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "linalg/factorise.hpp"
#include "linalg/kernels/sliding_sums.hpp"
#include "methods/sampling_error.hpp"

namespace eofkit::methods {
namespace {

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / real(std::ssize(values));
}

/// The authors' filter, for pieces of one length. It smooths what a straight line leaves,
/// mirrored at both ends as often as the window needs, and puts the line back.
class MirroredFilter {
 public:
  MirroredFilter(std::span<const double> weights, Index length)
      : length_(length),
        half_width_(std::ssize(weights) / 2),
        mirrored_(length + 2 * half_width_),
        sums_(weights, std::ssize(mirrored_)) {}

  [[nodiscard]] Index length() const { return length_; }

  void apply(std::span<const double> series, std::span<double> slow) {
    const double n = real(length_);
    const double middle = (n - 1) / 2;
    const double mean = mean_of(series);
    double slope = 0;
    for (Index t = 0; t < length_; ++t) slope += (real(t) - middle) * series[t];
    if (length_ > 1) slope /= n * (n * n - 1) / 12;
    const auto line = [&](Index t) { return mean + slope * (real(t) - middle); };

    const Index period = 2 * length_;
    Index phase = round_up(half_width_, period) - half_width_;
    for (double& value : mirrored_) {
      const Index t = std::min(phase, period - 1 - phase);
      value = series[t] - line(t);
      if (++phase == period) phase = 0;
    }
    const std::span<const double> smooth = sums_.of(mirrored_, 0, workspace_);
    for (Index t = 0; t < length_; ++t) slow[t] = line(t) + smooth[t];
  }

 private:
  Index length_;
  Index half_width_;
  std::vector<double> mirrored_;
  linalg::SlidingSums sums_;
  linalg::SlidingSums::Workspace workspace_;
};

/// Each keeps its mean.
linalg::Dense low_passed(linalg::ConstView pcs, const LfcaOptions& options) {
  linalg::Dense slow(pcs.rows, pcs.cols);
  std::optional<MirroredFilter> filter;
  for (const Range piece : options.pieces) {
    if (!filter || filter->length() != piece.size()) filter.emplace(options.weights, piece.size());
    for (Index j = 0; j < pcs.cols; ++j)
      filter->apply(pcs.row_block(piece).col(j), slow.view().row_block(piece).col(j));
  }
  for (Index j = 0; j < pcs.cols; ++j) {
    const double shift = mean_of(pcs.col(j)) - mean_of(slow.col(j));
    for (double& value : slow.col(j)) value += shift;
  }
  return slow;
}

/// A ratio is a squared canonical correlation between the PCs and all slow series.
void note_chance_ratio(Index pcs, Index samples, double cutoff, Journal& journal) {
  const double slow_share = 2 / cutoff;
  const double chance = std::pow(chance_correlation(real(pcs) / real(samples), slow_share), 2);
  if (chance < slow_share + 0.4) return;
  journal.notice("With <pcs {}> and only {}, noise alone gives ratios of up to {:.2f}. Take fewer PCs.", pcs,
                 counted(samples, "sample"), chance);
}

}  // namespace

Index lfca_half_width(double cutoff) {
  return std::max<Index>(100, static_cast<Index>(std::ceil(5 * cutoff / 6)));
}

SlowComponents find_slow_components(linalg::ConstView pcs, const LfcaOptions& options, Journal& journal) {
  linalg::Dense slow = low_passed(pcs, options);
  // The last ratios can be tiny, and the slow series' covariance would not tell their modes apart.
  linalg::Dense triangle(pcs.cols, pcs.cols);
  linalg::Dense rows = slow;
  linalg::absorb_rows(triangle, rows);
  linalg::Eigenpairs found = linalg::right_singular_pairs(triangle);
  for (double& value : found.values) value *= value;
  note_chance_ratio(pcs.cols, pcs.rows, options.cutoff, journal);
  return {std::move(found.values), std::move(found.vectors), std::move(slow)};
}

double lfca_filter_bytes(const LfcaOptions& options, Index samples) {
  const Index window = std::ssize(options.weights);
  return linalg::SlidingSums::bytes(window, samples + window, 2) + 8 * real(samples + 2 * window);
}

}  // namespace eofkit::methods
