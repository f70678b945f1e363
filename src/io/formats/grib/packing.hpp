// Simple packing, which is unpacked here: ecCodes takes many times as long, and only does whole messages.
#pragma once

#include "io/file.hpp"

namespace eofkit::io::grib {

/// A value is (`reference` + integer × 2^`binary_scale`) / 10^`decimal_scale`. Ranges are bytes of the
/// message.
struct Packing {
  Range data;
  Range bitmap;  ///< A bit for each point, set if it has a value. Empty if all have.
  double reference = 0;
  int binary_scale = 0;
  int decimal_scale = 0;
  int bits = 0;            ///< Of each integer. With none, every value is `reference`.
  bool is_simple = false;  ///< Then the integers lie one after another, and are within the limits.

  [[nodiscard]] bool is_within_limits() const;
  /// Whether any run of points can be read without the others.
  [[nodiscard]] bool is_plain() const { return is_simple && bitmap.empty(); }
  /// The difference between neighbouring values.
  [[nodiscard]] double quantum() const;

  /// The bytes that `unpack` needs for these points, if it is plain. Throws an input error if there are too
  /// few.
  [[nodiscard]] Range bytes_for(Range points) const;
  /// The values from the point `first` on, out of the message's bytes from `offset` on.
  void unpack(const std::byte* bytes, Index offset, Index first, Destination values) const;
  /// All the values of a simple packing, with NaN where the bitmap has none, out of the whole message.
  void unpack_all(const std::byte* message, Destination values) const;
};

}  // namespace eofkit::io::grib
