#pragma once

#include <functional>
#include <optional>

#include "io/codecs/chunk_codec.hpp"
#include "io/file.hpp"
#include "io/formats/hdf5/calls.hpp"

namespace eofkit::io {

/// An HDF5 dataset. Chunks with known filters are fetched raw and decoded outside the library lock; all
/// else goes through H5Dread. The box may reach past the dataset, as netCDF's unlimited dimensions allow.
class Hdf5Array final : public Array {
 public:
  /// Call with the library lock held.
  explicit Hdf5Array(hdf5::Handle dataset);

  void read(const Box& box, Destination destination, Workspace& workspace) const override;

  /// Makes the reads of a contiguous dataset collective. `before_each` is called before each call of the
  /// library.
  void read_collectively(std::function<void()> before_each);
  /// Takes part in a collective read of other ranks.
  void read_nothing() const;

 private:
  /// These read the `part` of a `box` whose values are `values`.
  template <class Value>
  void read_chunk(const Box& part, const Box& box, std::span<Value> values, Workspace& workspace) const;
  template <class Value>
  void read_through_library(const Box& part, const Box& box, std::span<Value> values,
                            Workspace& workspace) const;

  /// The decoded bytes of a chunk, padded to full size; empty if it was never written.
  [[nodiscard]] std::span<const std::byte> fetch(const Box& chunk, Workspace& workspace) const;

  hdf5::Handle dataset_;
  hdf5::Handle transfer_;
  std::function<void()> before_each_;
  Shape extent_;
  std::optional<StoredType> stored_;
  std::optional<BlockGrid> raw_chunks_;  ///< Set if chunks are decoded here.
  ChunkFormat format_;
  hsize_t file_size_ = 0;
  bool edge_chunks_filtered_ = true;
  bool is_unwritten_ = false;  ///< Has no raw chunk at all, so all its values are the same.
  bool may_have_holes_ = true;
  double compression_ = 1;  ///< File bytes for each decoded byte, where the library decodes.
};

}  // namespace eofkit::io
