// The Fourier transform of `SlidingSums`, for several separate series: one in each phase.
#pragma once

#include "linalg/kernels/sliding_sums.hpp"

namespace eofkit::linalg {

/// In place, to frequencies in a scrambled order that depends only on n. That is a power of two from 2, and
/// roots[k] = exp(−2πik / n).
void transform_side_by_side(std::span<SlidingSums::Point> points,
                            std::span<const std::complex<double>> roots);

}  // namespace eofkit::linalg
