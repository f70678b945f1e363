#pragma once

#include "io/formats/zarr/chunks.hpp"

namespace eofkit::io::zarr {

/// A Zarr array of numbers or single characters.
class NumberArray final : public Array {
 public:
  /// Absent chunks hold `fill`.
  NumberArray(std::shared_ptr<const KeyValueStore> store, Layout layout, double fill)
      : chunks_(std::move(store), std::move(layout)), fill_(fill) {}

  void read(const Box& box, Destination destination, Workspace& workspace) const override;

 private:
  /// Puts a chunk's part of `box` among the box's `values`.
  template <class Value>
  void place(const ChunkPart& found, const Box& box, std::span<Value> values, Workspace& workspace) const;

  ChunkReader chunks_;
  double fill_;
};

}  // namespace eofkit::io::zarr
