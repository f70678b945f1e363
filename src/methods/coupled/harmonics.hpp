// Centred series in an orthonormal basis of cosines and sines, where a change of phases is a rotation.
#pragma once

#include "core/random.hpp"
#include "linalg/dense.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::methods {

struct Harmonics {
  /// n − 1 rows, and a column for each series. Rows 2w and 2w + 1 are the cosine and the sine of the wave w.
  /// Those after the waves are Nyquist's frequencies, which have no sine.
  linalg::Dense amplitudes;
  Index waves = 0;

  /// With a random phase for each wave and a random sign for each other row, the same in every series.
  [[nodiscard]] linalg::Dense turned(const RandomSequence& phases) const;

  void serialize(auto& archive) { archive(amplitudes, waves); }
};

/// Each of the `pieces` has harmonics of its own. Their means are one more series, whose harmonics keep the
/// memory from piece to piece.
[[nodiscard]] Harmonics harmonics_of(parallel::ThreadPool& pool, linalg::ConstView series,
                                     std::span<const Range> pieces);

/// Whether the samples on either side of a break are more like neighbours than like any two, as they are
/// across a short hole. The pieces then make one series, and apart they would lose most of that memory.
[[nodiscard]] bool remembers_across_breaks(linalg::ConstView series, std::span<const Range> pieces);

}  // namespace eofkit::methods
