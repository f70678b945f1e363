// The cells of arrays that arrive in any order, kept so that any rank can read any box.
#pragma once

#include <atomic>

#include "dataset/pivot/shared_log.hpp"
#include "io/file.hpp"

namespace eofkit::dataset {

/// The arrays share a shape, which is cut into chunks. A thread sorts a buffer of cells by chunk, and logs a
/// segment for each: the values, and unless they lie side by side their offsets. Reading a chunk scatters its
/// segments. So each cell is written once, in long writes, and absent ones take no room.
class CellStore {
  struct Segment {
    Index position = 0;  ///< In the log.
    std::int32_t chunk = 0;
    std::int32_t count = 0;
    std::int32_t first = 0;  ///< The offset of the first cell, or −1 if all are listed.
  };

 public:
  /// A cell's address is the sum of those of its indices along each axis. No sum with this one is valid.
  static constexpr Index nowhere = -(Index{1} << 60);

  /// Collective. The types are float32 or float64. At most `cells` will be added.
  CellStore(const Assembly& assembly, Shape shape, const Shape& chunk, std::vector<ValueType> types,
            Index cells);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Shape& chunk() const { return chunks_.block(); }
  [[nodiscard]] const std::vector<ValueType>& types() const { return types_; }
  [[nodiscard]] const SharedLog& log() const { return log_; }
  /// Of the cell at a row-major position.
  [[nodiscard]] Index address_of(Index position) const;

  /// Claims the part of the log that this rank writes: that for these of the `cells`.
  void claim(Range cells);

  /// A thread's buffer.
  class Writer {
   public:
    /// It takes no more than about `bytes`.
    Writer(CellStore& store, Index bytes);

    /// Adds a cell at `base` plus each address, with a value from the column of each variable.
    void add(Index base, std::span<const Index> addresses, std::span<const std::span<const double>> columns);
    void flush();

   private:
    friend CellStore;

    /// Encodes some rows that lie in one chunk.
    void add_segment(std::span<const std::uint32_t> rows);

    CellStore& store_;
    Index capacity_;
    std::vector<Index> addresses_;
    std::vector<std::vector<double>> values_;  ///< For each variable.
    std::vector<std::uint32_t> order_;
    std::vector<std::byte> encoded_;
    std::vector<Segment> segments_;
  };

  /// Collective. Flushes this rank's writers, after which all can read.
  void finish(const parallel::Communicator& comm, std::span<Writer> writers);
  /// Collective. The position of a cell that was added twice, if there is one.
  [[nodiscard]] std::optional<Index> find_repeat(const Assembly& assembly) const;

  /// With NaN for absent cells.
  void read(Index variable, const Box& box, io::Destination destination, io::Workspace& workspace) const;

 private:
  /// The bytes that a cell has in the variables before this one.
  [[nodiscard]] Index bytes_before(Index variable) const;
  [[nodiscard]] std::span<const Segment> segments_of(Index chunk) const;
  /// For a segment that lists them.
  [[nodiscard]] std::span<const std::int32_t> read_offsets(const Segment& segment,
                                                           std::span<std::byte> room) const;
  template <class Value>
  const std::byte* decode(Index variable, Index chunk, io::Workspace& workspace) const;

  Shape shape_;
  BlockGrid chunks_;
  std::vector<ValueType> types_;
  Index cell_bytes_;  ///< At most, in the log.
  SharedLog log_;
  Range claimed_;
  std::atomic<Index> end_ = 0;     ///< Of what this rank has written.
  std::vector<Segment> segments_;  ///< By chunk.
};

}  // namespace eofkit::dataset
