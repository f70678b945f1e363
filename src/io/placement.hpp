// Where an array's values lie, so that they can be read without its file's header.
#pragma once

#include "io/codecs/chunk_codec.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io {

/// An array with more is not placed.
inline constexpr Index most_placed_chunks = 10'000'000;

struct Placement {
  StoredType stored;
  Shape shape;

  // A flat array has these, as in a `FlatLayout`.
  std::optional<Index> offset;
  Index record_stride = 0;

  // Any other is in chunks, whose values are row-major.
  Shape chunk;
  std::vector<Filter> filters;
  std::vector<Range> places;      ///< The bytes of each chunk, in row-major order. Empty for an absent one.
  std::vector<std::string> keys;  ///< In a store, the file of each.
  double fill = 0;                ///< What absent chunks hold.
};

/// An array that may know its placement.
class Placed {
 public:
  virtual ~Placed() = default;

  /// Looks up every chunk. Empty if only the format's own reader can decode them.
  [[nodiscard]] virtual std::optional<Placement> placement() const = 0;
};

}  // namespace eofkit::io
