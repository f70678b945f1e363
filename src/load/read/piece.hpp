#pragma once

#include <cmath>

#include "core/box.hpp"

namespace eofkit::load {

/// Some points of one brick, over consecutive steps. The numbers are as stored (masked to NaN, not yet
/// unpacked), so holding them loses nothing. One of the two strides is 1.
template <class Value>
struct Piece {
  Range columns;
  Box brick;
  Range positions;  ///< Row-major within the brick.
  const Value* values = nullptr;
  Index point_stride = 1;
  Index step_stride = 1;

  /// Where the series of the point at `position` starts.
  [[nodiscard]] const Value* series(Index position) const {
    return values + (position - positions.begin) * point_stride;
  }

  [[nodiscard]] Piece part(Range within) const {
    return {columns, brick, within, series(within.begin), point_stride, step_stride};
  }

  [[nodiscard]] bool has_value(Index position) const {
    const Value* first = series(position);
    for (Index step = 0; step < columns.size(); ++step) {
      if (!std::isnan(first[step * step_stride])) return true;
    }
    return false;
  }
};

template <class Value>
void copy_series(Value* to, Index steps, const Value* from, Index step_stride) {
  if (step_stride == 1) {
    std::copy_n(from, steps, to);
  } else {
#pragma GCC unroll 8
    for (Index step = 0; step < steps; ++step) to[step] = from[step * step_stride];
  }
}

}  // namespace eofkit::load
