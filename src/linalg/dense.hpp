// Small and tall dense matrices of doubles, column-major as BLAS has them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <boost/align/aligned_allocator.hpp>

#include "core/index.hpp"

namespace eofkit::linalg {

template <class Number>
struct BasicView {
  Number* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = 1;  ///< Elements from one column to the next.

  [[nodiscard]] Number& operator()(Index row, Index col) const { return data[col * stride + row]; }
  [[nodiscard]] std::span<Number> col(Index j) const {
    return {data + j * stride, static_cast<std::size_t>(rows)};
  }
  [[nodiscard]] BasicView block(Range row_range, Range col_range) const {
    return {data + col_range.begin * stride + row_range.begin, row_range.size(), col_range.size(), stride};
  }
  [[nodiscard]] BasicView columns(Range range) const { return block({0, rows}, range); }
  [[nodiscard]] BasicView row_block(Range range) const { return block(range, {0, cols}); }
  /// The columns `first`, `first + step` and so on.
  [[nodiscard]] BasicView every(Index step, Index first = 0) const {
    return {data + first * stride, rows, ceil_div(cols - first, step), step * stride};
  }
  operator BasicView<const Number>() const { return {data, rows, cols, stride}; }  // NOLINT(*-explicit-*)
};

using View = BasicView<double>;
using ConstView = BasicView<const double>;

template <class Item>
using CacheLineAllocator = boost::alignment::aligned_allocator<Item, 64>;

/// Starts as zeros. Every column starts on a cache line.
class Dense {
 public:
  Dense() = default;
  Dense(Index rows, Index cols)
      : rows_(rows), cols_(cols), stride_(round_up(std::max<Index>(rows, 1), 8)), values_(stride_ * cols) {}
  explicit Dense(ConstView source);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }

  [[nodiscard]] View view() { return {values_.data(), rows_, cols_, stride_}; }
  [[nodiscard]] ConstView view() const { return {values_.data(), rows_, cols_, stride_}; }
  operator View() & { return view(); }           // NOLINT(*-explicit-*)
  operator ConstView() const { return view(); }  // NOLINT(*-explicit-*)

  [[nodiscard]] double& operator()(Index row, Index col) { return values_[col * stride_ + row]; }
  [[nodiscard]] double operator()(Index row, Index col) const { return values_[col * stride_ + row]; }
  [[nodiscard]] std::span<double> col(Index j) { return view().col(j); }
  [[nodiscard]] std::span<const double> col(Index j) const { return view().col(j); }

  /// All elements with the padding between columns, which is the same on every rank: what MPI sends.
  [[nodiscard]] std::span<double> storage() { return values_; }

  /// Drops columns from the right, or adds zero ones.
  void resize_cols(Index cols);
  void append(ConstView columns);

  void serialize(auto& archive) { archive(rows_, cols_, stride_, values_); }

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  Index stride_ = 8;
  std::vector<double, CacheLineAllocator<double>> values_;
};

void copy(ConstView from, View to);
void scale(std::span<double> values, double factor);
[[nodiscard]] std::vector<double> row_major(ConstView matrix);
[[nodiscard]] Dense transposed(ConstView matrix);
[[nodiscard]] Dense identity(Index order);

/// Standard normal entries that depend only on the seed and the position. `first_row` says where these rows
/// stand in a taller matrix.
[[nodiscard]] Dense random_matrix(Index rows, Index cols, std::uint64_t seed, Index first_row = 0);

}  // namespace eofkit::linalg
