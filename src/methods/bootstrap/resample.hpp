// Circular block resamples (Politis and Romano 1992), and what one does to a matrix's Gram matrix G.
#pragma once

#include <cstdint>

#include "linalg/dense.hpp"

namespace eofkit::methods {

/// The block that best estimates the spread of a variance of red noise (Politis and White 2004), where
/// `effective_samples` count for that variance. It is at most a quarter of the samples.
[[nodiscard]] Index block_for_memory(Index samples, double effective_samples);

/// Blocks that start anywhere and wrap round the end, joined and cut to n samples. Their order does not
/// change the eigenvalues, which are those of K = S G Sᵀ. S picks each sample that was drawn, times the root
/// of how often, and then takes out any mean.
class Resample {
 public:
  /// It depends on the seed and its number alone.
  Resample(Index samples, Index block, bool centres, std::uint64_t seed, Index number);

  /// The order of K.
  [[nodiscard]] Index size() const { return std::ssize(drawn_); }

  /// S V, for V with a row for each sample.
  [[nodiscard]] linalg::Dense of(linalg::ConstView v) const;
  /// Sᵀ U.
  [[nodiscard]] linalg::Dense spread(linalg::ConstView u) const;
  /// K, from all of G.
  [[nodiscard]] linalg::Dense of_gram(linalg::ConstView gram) const;
  /// For G = FᵀF, the lower triangle of F SᵀS Fᵀ, which has the eigenvalues of K.
  [[nodiscard]] linalg::Dense of_factor(linalg::ConstView factor) const;

  /// The columns of F that `of_factor` copies at once.
  static constexpr Index factor_columns = 256;

 private:
  void centre(std::span<double> column) const;

  Index samples_;
  bool centres_;
  std::vector<Index> drawn_;
  std::vector<double> roots_;  ///< Their squares add up to n.
};

}  // namespace eofkit::methods
