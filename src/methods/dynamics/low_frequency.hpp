// Low-frequency component analysis (Wills et al. 2018): the combinations of the PCs that have the largest
// share of slow variance. All of this is small, and for one rank.
#pragma once

#include "core/journal.hpp"
#include "linalg/dense.hpp"

namespace eofkit::methods {

struct LfcaOptions {
  double cutoff = 0;            ///< In steps.
  std::vector<double> weights;  ///< Of the low-pass filter, from −H to H.
  std::vector<Range> pieces;    ///< The runs of evenly spaced samples. Each is filtered by itself.
};

struct SlowComponents {
  std::vector<double> ratios;  ///< Descending.
  linalg::Dense mixtures;      ///< Orthogonal. Column j combines the PCs, and the EOFs, into mode j.
  linalg::Dense slow_pcs;      ///< The PCs themselves, filtered.

  void serialize(auto& archive) { archive(ratios, mixtures, slow_pcs); }
};

/// H, for a cutoff in steps.
[[nodiscard]] Index lfca_half_width(double cutoff);

/// One mode for each of the orthonormal columns of `pcs`, with any sign. The filter goes by FFT.
[[nodiscard]] SlowComponents find_slow_components(linalg::ConstView pcs, const LfcaOptions& options,
                                                  Journal& journal);

/// What its filter takes, for so many samples.
[[nodiscard]] double lfca_filter_bytes(const LfcaOptions& options, Index samples);

}  // namespace eofkit::methods
