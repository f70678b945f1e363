#include "linalg/tall_matrix.hpp"

#include "core/box.hpp"

namespace eofkit::linalg {

TallMatrix::TallMatrix(Index rows, Index cols, const std::string& scratch) : rows_(rows), cols_(cols) {
  if (scratch.empty()) {
    held_ = Dense(rows, cols);
  } else {
    file_.emplace(scratch);
  }
}

View TallMatrix::held() {
  require(!file_, "a matrix in memory");
  return held_;
}

void TallMatrix::for_each_block(Range rows, const Writer& visit) const {
  const Index height = ceil_div(block_bytes, bytes_of<double> * std::max<Index>(1, cols_));
  Dense buffer(std::min(height, rows.size()), cols_);
  for (Index first = rows.begin; first < rows.end; first += height) {
    const Range block = intersect({first, first + height}, rows);
    visit(block, buffer.view().row_block({0, block.size()}));
  }
}

void TallMatrix::load(Range rows, Index column, std::span<double> values) const {
  file_.value().read((column * rows_ + rows.begin) * bytes_of<double>,
                     std::as_writable_bytes(values.first(rows.size())));
}

void TallMatrix::save(Range rows, ConstView block) const {
  for (Index j = 0; j < cols_; ++j)
    file_.value().write((j * rows_ + rows.begin) * bytes_of<double>, std::as_bytes(block.col(j)));
}

void TallMatrix::fill(Range rows, const Writer& write) {
  if (!file_) return write(rows, held_.view().row_block(rows));
  for_each_block(rows, [&](Range part, View block) {
    write(part, block);
    save(part, block);
  });
}

void TallMatrix::read(const Reader& visit) const {
  if (!file_) return visit({0, rows_}, held_);
  for_each_block({0, rows_}, [&](Range part, View block) {
    for (Index j = 0; j < cols_; ++j) load(part, j, block.col(j));
    visit(part, block);
  });
}

void TallMatrix::change(const Writer& visit) {
  fill({0, rows_}, [&](Range part, View block) {
    for (Index j = 0; j < cols_ && file_; ++j) load(part, j, block.col(j));
    visit(part, block);
  });
}

void TallMatrix::pick(std::span<const Index> rows, Index column, std::span<double> values) const {
  if (!file_) {
    std::ranges::transform(rows, values.begin(), [&](Index row) { return held_(row, column); });
    return;
  }
  std::vector<double> window(4 * kibibyte);
  Range loaded;
  for (const Index i : ascending_order(rows)) {
    if (!loaded.contains(rows[i])) {
      loaded = intersect({rows[i], rows[i] + std::ssize(window)}, {0, rows_});
      load(loaded, column, window);
    }
    values[i] = window[rows[i] - loaded.begin];
  }
}

void TallMatrix::truncate(Index cols) {
  cols_ = cols;
  if (!file_) held_.resize_cols(cols);
}

}  // namespace eofkit::linalg
