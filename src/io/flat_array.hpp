// Arrays that lie in a file as plain row-major numbers: classic NetCDF, and contiguous HDF5.
#pragma once

#include "io/bytes/posix_file.hpp"
#include "io/placement.hpp"

namespace eofkit::io {

struct FlatLayout {
  StoredType stored;
  Shape shape;
  Index offset = 0;
  Index record_stride = 0;  ///< Bytes between indices of the first dimension, if other variables lie between.

  /// Calls `visit(file offset, position in the box, count)` for each run of `box` that is contiguous.
  void for_each_run(const Box& box, const std::function<void(Index, Index, Index)>& visit) const;
  /// Converts the values of a box, and puts them in their places.
  void write(const PosixFile& file, const Box& box, std::span<const double> values) const;
  /// The offset just past the last value.
  [[nodiscard]] Index end() const;
  void serialize(auto& archive) { archive(stored, shape, offset, record_stride); }
};

class FlatArray final : public Array, public Placed {
 public:
  FlatArray(std::shared_ptr<const ByteSource> bytes, FlatLayout layout)
      : bytes_(std::move(bytes)), layout_(std::move(layout)) {}

  void read(const Box& box, Destination destination, Workspace& workspace) const override;
  void expect(std::span<const Box> boxes) const override;
  [[nodiscard]] std::optional<Placement> placement() const override {
    return Placement{layout_.stored, layout_.shape, layout_.offset, layout_.record_stride};
  }

 private:
  std::shared_ptr<const ByteSource> bytes_;
  FlatLayout layout_;
};

}  // namespace eofkit::io
