#pragma once

#include "io/chunks.hpp"
#include "io/formats/hdf5/calls.hpp"
#include "io/placement.hpp"

namespace eofkit::io {

/// An HDF5 dataset. Chunks with known filters are fetched raw and decoded outside the library lock; all
/// else goes through H5Dread. The box may reach past the dataset, as netCDF's unlimited dimensions allow.
class Hdf5Array final : public Array, public Placed {
 public:
  /// Call with the library lock held. With the `bytes` of the file that holds the dataset, raw chunks are
  /// fetched from those in batches, and otherwise by the library.
  Hdf5Array(hdf5::Handle dataset, std::shared_ptr<const ByteSource> bytes);

  void read(const Box& box, Destination values, Workspace& workspace) const override;
  [[nodiscard]] std::optional<Placement> placement() const override;
  void expect(std::span<const Box> boxes) const override;

  /// Makes the reads of a contiguous dataset collective. `before_each` is called before each call of the
  /// library.
  void read_collectively(std::function<void()> before_each);
  /// Takes part in a collective read of other ranks.
  void read_nothing() const;

 private:
  struct RawChunk : ChunkPart {
    Index size = 0;  ///< In the file; 0 if it was never written.
    std::uint32_t skipped = 0;
    std::optional<Index> offset;  ///< Empty if the library has put its bytes in the workspace.
  };

  [[nodiscard]] RawChunk locate(ChunkPart wanted, Workspace& workspace) const;

  /// These read a part of a `box` whose numbers go to `values`.
  void read_chunks(const Box& part, const Box& box, Destination values, Workspace& workspace) const;
  void decode(const RawChunk& raw, const Box& box, Destination values, Workspace& workspace) const;
  void read_through_library(const Box& part, const Box& box, Destination values, Workspace& workspace) const;

  hdf5::Handle dataset_;
  std::shared_ptr<const ByteSource> bytes_;
  hdf5::Handle transfer_;
  std::function<void()> before_each_;
  Shape extent_;
  std::optional<StoredType> stored_;
  Shape chunk_;                          ///< Empty unless its filters are known.
  std::optional<BlockGrid> raw_chunks_;  ///< Set if chunks are decoded here.
  ChunkFormat format_;
  hsize_t file_size_ = 0;
  bool edge_chunks_filtered_ = true;
  bool is_unwritten_ = false;  ///< Has no raw chunk at all, so all its values are the same.
  bool may_have_holes_ = true;
  double compression_ = 1;  ///< File bytes for each decoded byte, where the library decodes.
};

}  // namespace eofkit::io
