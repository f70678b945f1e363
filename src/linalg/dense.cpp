#include "linalg/dense.hpp"

#include "core/random.hpp"

namespace eofkit::linalg {

Dense::Dense(ConstView source) : Dense(source.rows, source.cols) { copy(source, *this); }

void Dense::resize_cols(Index cols) {
  cols_ = cols;
  values_.reserve(stride_ * cols);  // Exactly, where a vector would double.
  values_.resize(stride_ * cols);
}

void Dense::append(ConstView columns) {
  resize_cols(cols_ + columns.cols);
  copy(columns, view().columns({cols_ - columns.cols, cols_}));
}

void copy(ConstView from, View to) {
  require(from.rows == to.rows && from.cols == to.cols, "matrices of one shape");
  for (Index j = 0; j < from.cols; ++j) std::ranges::copy(from.col(j), to.col(j).begin());
}

void scale(std::span<double> values, double factor) {
  for (double& value : values) value *= factor;
}

namespace {

/// In strips, so that both sides move through whole cache lines.
void transpose(ConstView from, View to) {
  constexpr Index strip = 16;
  for (Index first = 0; first < from.cols; first += strip) {
    for (Index i = 0; i < from.rows; ++i) {
      for (Index j = first; j < std::min(first + strip, from.cols); ++j) to(j, i) = from(i, j);
    }
  }
}

}  // namespace

std::vector<double> row_major(ConstView matrix) {
  std::vector<double> values(matrix.rows * matrix.cols);
  transpose(matrix, {values.data(), matrix.cols, matrix.rows, matrix.cols});
  return values;
}

Dense identity(Index order) {
  Dense matrix(order, order);
  for (Index j = 0; j < order; ++j) matrix(j, j) = 1;
  return matrix;
}

Dense transposed(ConstView matrix) {
  Dense result(matrix.cols, matrix.rows);
  transpose(matrix, result);
  return result;
}

Dense random_matrix(Index rows, Index cols, std::uint64_t seed, Index first_row) {
  Dense matrix(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    const RandomSequence column(RandomSequence(seed).bits(j));
    for (Index i = 0; i < rows; ++i) matrix(i, j) = column.normal(first_row + i);
  }
  return matrix;
}

}  // namespace eofkit::linalg
