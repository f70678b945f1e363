#pragma once

#include <functional>
#include <optional>

#include "core/storage/page_buffer.hpp"
#include "core/storage/scratch_file.hpp"
#include "linalg/dense.hpp"

namespace eofkit::linalg {

/// A matrix with a row for each of a rank's points, in memory or in a scratch file, and so reached in blocks
/// of rows. Its members can throw if it is in a file.
class TallMatrix {
 public:
  using Reader = std::function<void(Range rows, ConstView block)>;
  using Writer = std::function<void(Range rows, View block)>;

  /// The size of a block from a file.
  static constexpr Index block_bytes = 2 * mebibyte;

  TallMatrix() = default;
  /// It is held in memory unless a `scratch` folder is given.
  TallMatrix(Index rows, Index cols, const std::string& scratch = {});

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  /// All of a matrix that is in memory.
  [[nodiscard]] View held();

  /// `write` must set every entry of its blocks, which cover `rows`.
  void fill(Range rows, const Writer& write) { rewrite(rows, false, write); }
  void read(const Reader& visit) const { read({0, rows_}, visit); }
  void read(Range rows, const Reader& visit) const;
  void change(const Writer& visit) { change({0, rows_}, visit); }
  void change(Range rows, const Writer& visit) { rewrite(rows, true, visit); }
  /// Some entries of one column.
  void pick(std::span<const Index> rows, Index column, std::span<double> values) const;
  /// The same for as many columns as `values` has, from the `first`.
  void pick(std::span<const Index> rows, Index first, View values) const;
  /// Drops columns from the right.
  void truncate(Index cols) { cols_ = cols; }
  /// Until the next call it consists of these columns, among all that it was made with.
  void focus(Range columns) {
    first_ = columns.begin;
    cols_ = columns.size();
  }
  /// Keeps the rows whose flags are set.
  void keep_rows(const std::vector<bool>& is_kept);

 private:
  /// For a file. Blocks pass through one buffer, which holds their values only if this `loads` them.
  void for_each_block(Range rows, bool loads, const Writer& visit) const;
  [[nodiscard]] View in_memory() const {
    return {memory_ ? memory_->data<double>() + first_ * stride_ : nullptr, rows_, cols_, stride_};
  }
  void rewrite(Range rows, bool loads, const Writer& write);
  void load(Range rows, Index column, std::span<double> values) const;
  void save(Range rows, ConstView block) const;
  [[nodiscard]] Index offset_of(Index row, Index column) const {
    return ((first_ + column) * stride_ + row) * bytes_of<double>;
  }

  Index rows_ = 0;
  Index first_ = 0;  ///< Of the columns in focus.
  Index cols_ = 0;
  Index stride_ = 1;  ///< The rows that a column has room for.
  /// Its pages are first touched by the threads that fill them.
  std::optional<PageBuffer> memory_;
  std::optional<ScratchFile> file_;  ///< Column-major.
};

}  // namespace eofkit::linalg
