#include "linalg/tall_matrix.hpp"

#include "core/box.hpp"

namespace eofkit::linalg {

TallMatrix::TallMatrix(Index rows, Index cols, const std::string& scratch)
    : rows_(rows), cols_(cols), stride_(round_up(std::max<Index>(rows, 1), 8)) {
  if (cols == 0) return;
  if (scratch.empty()) {
    memory_.emplace(stride_ * cols * bytes_of<double>);
  } else {
    file_.emplace(scratch);
  }
}

View TallMatrix::held() {
  require(!file_, "a matrix in memory");
  return in_memory();
}

void TallMatrix::for_each_block(Range rows, bool loads, const Writer& visit) const {
  const Index height = ceil_div(block_bytes, bytes_of<double> * std::max<Index>(1, cols_));
  Dense buffer(std::min(height, rows.size()), cols_);
  for (Index first = rows.begin; first < rows.end; first += height) {
    const Range block = intersect({first, first + height}, rows);
    for (Index j = 0; j < cols_ && loads; ++j) load(block, j, buffer.col(j));
    visit(block, buffer.view().row_block({0, block.size()}));
  }
}

void TallMatrix::load(Range rows, Index column, std::span<double> values) const {
  file_.value().read(offset_of(rows.begin, column), std::as_writable_bytes(values.first(rows.size())));
}

void TallMatrix::save(Range rows, ConstView block) const {
  for (Index j = 0; j < cols_; ++j)
    file_.value().write(offset_of(rows.begin, j), std::as_bytes(block.col(j)));
}

void TallMatrix::rewrite(Range rows, bool loads, const Writer& write) {
  if (!file_) return write(rows, in_memory().row_block(rows));
  for_each_block(rows, loads, [&](Range part, View block) {
    write(part, block);
    save(part, block);
  });
}

void TallMatrix::read(Range rows, const Reader& visit) const {
  if (!file_) return visit(rows, in_memory().row_block(rows));
  for_each_block(rows, true, visit);
}

void TallMatrix::pick(std::span<const Index> rows, Index column, std::span<double> values) const {
  pick(rows, column, View{values.data(), std::ssize(rows), 1, std::ssize(rows)});
}

void TallMatrix::pick(std::span<const Index> rows, Index first, View values) const {
  if (!file_) {
    for (Index j = 0; j < values.cols; ++j) {
      const std::span<const double> column = in_memory().col(first + j);
      std::ranges::transform(rows, values.col(j).begin(), [&](Index row) { return column[row]; });
    }
    return;
  }
  std::vector<double> window(4 * kibibyte);
  const std::vector<Index> order = ascending_order(rows);
  for (auto next = order.begin(); next != order.end();) {
    const auto end = std::ranges::lower_bound(next, order.end(), rows[*next] + std::ssize(window), {},
                                              [&](Index i) { return rows[i]; });
    const Range loaded = {rows[*next], rows[*(end - 1)] + 1};
    for (Index j = 0; j < values.cols; ++j) {
      load(loaded, first + j, window);
      for (auto i = next; i != end; ++i) values(*i, j) = window[rows[*i] - loaded.begin];
    }
    next = end;
  }
}

void TallMatrix::keep_rows(const std::vector<bool>& is_kept) {
  if (std::ranges::find(is_kept, false) == is_kept.end()) return;
  Index kept = 0;
  const auto compact = [&](Range rows, View block) {
    const std::vector<bool> flags(is_kept.begin() + rows.begin, is_kept.begin() + rows.end);
    const Index count = std::count(flags.begin(), flags.end(), true);
    for (Index j = 0; j < cols_; ++j) {
      for (Index from = 0, to = 0; from < block.rows; ++from) {
        if (flags[from]) block(to++, j) = block(from, j);
      }
    }
    if (file_) save({kept, kept + count}, block.row_block({0, count}));
    kept += count;
  };
  if (file_) {
    for_each_block({0, rows_}, true, compact);
  } else {
    compact({0, rows_}, held());
  }
  rows_ = kept;
}

}  // namespace eofkit::linalg
