// From a field's leading EOFs to the modes that are combinations of them.
#pragma once

#include <variant>

#include "core/footprint.hpp"
#include "methods/dynamics/low_frequency.hpp"
#include "methods/dynamics/propagator.hpp"
#include "methods/modes.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::methods {

using DynamicsOptions = std::variant<PopOptions, LfcaOptions>;

/// This rank's rows of the EOFs.
struct EofRows {
  const parallel::Communicator& comm;
  parallel::ThreadPool& pool;
  std::span<const double> weights;
  std::span<const Index>
      labels;  ///< Distinct over all ranks. Of entries that tie as a peak, the lowest counts.
};

/// Collective. Turns plain EOFs, with any signs, into the first `count` POPs or low-frequency components, or
/// one more where that completes a conjugate pair. The EOFs stay as the basis, and are swept at most thrice.
void combine_modes(const EofRows& rows, const DynamicsOptions& options, Index count, Modes& modes,
                   Journal& journal);

/// What that takes and leaves on a rank.
[[nodiscard]] Footprint combining_footprint(const DynamicsOptions& options, Index samples, Index pcs,
                                            Index count);

}  // namespace eofkit::methods
