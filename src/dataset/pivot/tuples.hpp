// The cells that say which time or point a row is about. They are numbered as they are stored, and only the
// distinct ones are ever interpreted.
#pragma once

#include "dataset/pivot/numbering.hpp"
#include "io/arrow/table_file.hpp"

namespace eofkit::dataset {

/// A cell of a tuple. A null is an empty text.
class Key {
 public:
  /// The key in one of a tuple's columns.
  Key(std::string_view tuple, Index column);

  [[nodiscard]] io::Column::Kind kind() const { return static_cast<io::Column::Kind>(bytes_[0]); }
  /// These tell keys apart.
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// Of a key that is no text.
  [[nodiscard]] double number() const;
  /// Of an instant that starts a day in its column's zone: that day.
  [[nodiscard]] std::optional<double> local_day() const;
  /// Trimmed, or spelt out.
  [[nodiscard]] std::string text() const;

 private:
  std::string_view bytes_;
};

/// Where a file has a column of keys.
struct KeySource {
  io::Column::Kind kind = io::Column::Kind::text;
  std::optional<Index> position;  ///< Among a batch's keys.
  std::string constant;           ///< Without one, the text of all rows.
};

/// Numbers the tuples that one thread meets in some columns.
class TupleCoder {
 public:
  explicit TupleCoder(Index columns) : columns_(columns) {}

  /// The number of each row's tuple, with a source for each column.
  [[nodiscard]] std::span<const Numbering::Number> code(const io::RowBatch& batch,
                                                        std::span<const KeySource> sources);

  [[nodiscard]] Index size() const { return (columns_.size() == 1 ? columns_[0].keys : tuples_).size(); }
  /// In a form that is the same on any thread or rank.
  [[nodiscard]] std::string tuple(Index number) const;
  [[nodiscard]] Index held_bytes() const;

 private:
  struct Coded {
    Numbering keys;
    std::vector<Numbering::Number> of_entry;  ///< From the null on. Each is found when a row first has it.
    std::vector<Numbering::Number> of_row;

    void code(const io::RowBatch& batch, const KeySource& source);
  };

  /// Shapes `by_cell_` for the keys so far, or empties it if the tuples are too sparse among them.
  void fit_cells();

  std::vector<Coded> columns_;
  Numbering tuples_;  ///< Of the columns' numbers, unless there is just one.
  std::vector<Numbering::Number> of_row_;
  // Where tuples fill a grid, one look-up in an array over it spares the hash table's three misses of cache.
  std::vector<int> bits_;  ///< Of a cell's position, for each column.
  std::vector<Numbering::Number> by_cell_;
};

}  // namespace eofkit::dataset
