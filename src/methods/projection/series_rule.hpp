// How the series of some saved modes follow from other samples.
#pragma once

#include <vector>

#include "methods/mode_form.hpp"

namespace eofkit::methods {

/// The same on every rank.
struct SeriesRule {
  ModeForm form;
  Index modes = 0;
  /// Whether the series are Dᵀ W (x − μ), with adjoint patterns D, and no fit of the patterns E.
  bool has_adjoints = false;

  std::vector<Range> pieces;  ///< For Hilbert EOFs, the runs of evenly spaced samples,
  bool pads = false;          ///< and whether those are padded.
  /// For each row of the series, its sample, or that at which its window starts. Ascending.
  std::vector<Index> starts;
  bool centres_windows = false;  ///< Whether the copies lose their own means, in place of μ.
  /// For each POP, the first mode with its multiplier or the conjugate of that, or −1 if it is real.
  std::vector<Index> leaders;

  /// The columns of the series, which are those of E at one lag.
  [[nodiscard]] Index series_columns() const { return modes * form.series_width(); }
  [[nodiscard]] Index pattern_columns() const { return modes * form.pattern_width(); }
  [[nodiscard]] bool has_offsets() const { return has_adjoints || form.is_embedded(); }
  /// Those of all that a projection takes: E, then any D, then any μ, which has a column for each lag.
  [[nodiscard]] Index columns() const {
    return pattern_columns() * (has_adjoints ? 2 : 1) + (has_offsets() ? form.copies : 0);
  }
};

}  // namespace eofkit::methods
