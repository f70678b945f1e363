// One interface for reading every format.
#pragma once

#include <variant>

#include "core/schema.hpp"
#include "io/bytes/byte_source.hpp"

namespace eofkit::io {

/// A chunk without filters that is larger than this many bytes is read in parts, like a contiguous array.
inline constexpr Index largest_plain_chunk = 4 * mebibyte;

/// What a reading thread has done.
struct ReadCounts {
  Index bytes_read = 0;     ///< From the file.
  Index bytes_decoded = 0;  ///< After decompression, in the stored type.
  Index chunks = 0;
  Index absent_chunks = 0;  ///< Never written, or lost from a store or a damaged index.
  Index absent_zeros = 0;   ///< The values in those that read as 0.

  ReadCounts& operator+=(const ReadCounts& other) {
    bytes_read += other.bytes_read;
    bytes_decoded += other.bytes_decoded;
    chunks += other.chunks;
    absent_chunks += other.absent_chunks;
    absent_zeros += other.absent_zeros;
    return *this;
  }
};

/// A reading thread's scratch space, kept between reads.
struct Workspace {
  std::vector<std::byte> bytes;
  std::vector<std::byte> spare;
  ReadCounts counts;
};

/// Where a read puts its numbers, densely and row-major.
using Destination = std::variant<std::span<float>, std::span<double>>;

/// One variable's stored numbers. It stays usable after its File is gone.
class Array {
 public:
  virtual ~Array() = default;

  /// Converts the numbers in `box` and does not mask or unpack them. Cells that were never written get the
  /// file's fill value, or if it has none NaN (in Zarr, 0). Threads may read at once, each with its own
  /// workspace.
  virtual void read(const Box& box, Destination destination, Workspace& workspace) const = 0;
  /// Advice that these boxes will soon be read. It may wait for the disk's queue.
  virtual void expect(std::span<const Box> /*boxes*/) const {}
};

/// Errors from files and arrays give the cause; the caller adds the file's name.
class File {
 public:
  virtual ~File() = default;

  [[nodiscard]] virtual Schema schema() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Array> open(const std::string& variable) const = 0;
};

/// Among the schema's variables. Throws an input error if it is not there.
[[nodiscard]] inline Index position_of(const std::string& variable, const Schema& schema) {
  if (const Variable* found = schema.find(variable)) return found - schema.variables.data();
  throw input_error("there is no variable '{}'. Has the file just been changed?", variable);
}

/// For a box that does not suit its array.
[[nodiscard]] inline Error changed_shape() {
  return input_error("its shape has changed since the run began. Run again.");
}

}  // namespace eofkit::io
