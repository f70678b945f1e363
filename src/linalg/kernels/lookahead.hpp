#pragma once

#include <span>
#include <utility>
#include <vector>

#include "core/index.hpp"

namespace eofkit::linalg {

/// Spreads the prefetching of the next band evenly over the tiles of this one. In a burst it would stall
/// them, and then leave the memory idle.
class Lookahead {
 public:
  template <class Value>
  Lookahead(std::span<const Value* const> rows, Index columns, Index requests)
      : row_bytes_(columns * bytes_of<Value>),
        step_(std::min<Index>(64, ceil_div(std::ssize(rows) * row_bytes_, requests))) {
    for (const Value* row : rows) rows_.push_back(reinterpret_cast<const char*>(row));
  }

  /// Bytes from one request to the next.
  [[nodiscard]] Index step() const { return step_; }

  /// Where the next `requests` start. They may run on into whatever follows the row, usually the next one.
  const char* take(Index requests) {
    for (; offset_ >= row_bytes_; offset_ -= row_bytes_) ++row_;
    if (row_ >= rows_.size()) step_ = 0;
    return step_ == 0 ? reinterpret_cast<const char*>(this)
                      : rows_[row_] + std::exchange(offset_, offset_ + requests * step_);
  }

 private:
  std::vector<const char*> rows_;
  std::size_t row_ = 0;
  Index offset_ = 0;
  Index row_bytes_;
  Index step_;
};

}  // namespace eofkit::linalg
