// How fast this machine is, by trials that take about a second in all.
#pragma once

#include "load/reduce/column_source.hpp"
#include "runtime/machine.hpp"

namespace eofkit::analysis {

/// Each is for one core, while all are at work.
struct CoreRates {
  double kernel_flops = 0;
  double blas_flops = 0;
  double bytes_per_second = 0;        ///< From memory.
  double fresh_bytes_per_second = 0;  ///< Into memory that was never touched.
};

/// Collective. A rank uses up to `spare` bytes.
[[nodiscard]] CoreRates measure_cores(runtime::Machine& machine, Index spare);

struct SourceRates {
  double seconds = 0;  ///< For one core to read and decode all of it.
  double valid = 1;    ///< The fraction of the points that have values.
};

/// Collective. From a few tiles taken at random. It is a guess instead if the source is small, if a tile is
/// large beside `spare`, or if one cannot be read.
[[nodiscard]] SourceRates sample_source(const runtime::Machine& machine, const load::ColumnSource& source,
                                        Index spare);

}  // namespace eofkit::analysis
