// The rows that do not fit in memory.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "dataset/catalog/field.hpp"
#include "load/read/piece.hpp"
#include "load/read/value_code.hpp"

namespace eofkit::load {

/// Points of a piece that have no row in memory, among 64 that are consecutive in the grid. Bit i stands for
/// the point `first_point` + i, a multiple of 64 for i = 0, which is at `first_position` + i in the piece.
struct Leftovers {
  Index first_point = 0;
  Index first_position = 0;
  std::uint64_t points = 0;
  std::uint64_t with_values = 0;
};

/// A point gets the next free slot when its first value arrives, so land takes no room here either.
template <class Value>
class Overflow {
 public:
  virtual ~Overflow() = default;

  /// Threads may call this at once.
  void accept(const Piece<Value>& piece, std::span<const Leftovers> leftovers);
  [[nodiscard]] Index size() const { return size_; }
  /// Once all pieces are in, hands over the point in each slot.
  void move_points_to(std::span<Index> points);

  /// Rows follow each other without padding. They are fetched as the files have them, NaN for missing, and
  /// fastest in ranges of whole bands.
  virtual void fetch(Range slots, Value* rows) = 0;
  /// Whether `replace` works. Otherwise every fetch reads the source again.
  [[nodiscard]] virtual bool is_writable() const = 0;
  /// What a fetch reads for each value.
  [[nodiscard]] virtual Index value_size() const { return bytes_of<Value>; }
  /// Starts to bring a band from the disk to the system's cache. It may be called during a fetch.
  virtual void expect(Range /*band*/) {}
  /// Later fetches get these rows. The first time, bands are replaced whole and in order.
  virtual void replace(Range band, const Value* rows) = 0;

 protected:
  struct Placement {
    Index slot;
    Index position;
  };

  /// `placements` ascend by slot.
  virtual void keep(const Piece<Value>& piece, std::span<const Placement> placements) = 0;

 private:
  struct Page {
    std::uint64_t held = 0;
    std::vector<Index> slots;  ///< One for each set bit, in order.
  };

  std::mutex mutex_;
  std::unordered_map<Index, Page> pages_;  ///< By first point.
  std::atomic<Index> size_ = 0;
};

/// Writes the pieces to a file in `folder`. `slabs` are the ranges of columns that they come in. The `code`
/// must hold their values, and those that replace them.
template <class Value>
[[nodiscard]] std::unique_ptr<Overflow<Value>> overflow_to_scratch(const std::string& folder,
                                                                   std::vector<Range> slabs, Index band_rows,
                                                                   ValueCode code);

/// For pieces that hold whole series. It only notes where in the field they came from.
template <class Value>
[[nodiscard]] std::unique_ptr<Overflow<Value>> overflow_in_source(const dataset::Field& field);

}  // namespace eofkit::load
