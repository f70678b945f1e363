#include "load/rows/row_store.hpp"

#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "core/vectorised.hpp"

namespace eofkit::load {
namespace {

constexpr Index cache_line = 64;
constexpr Index buffer_bytes = 64 * mebibyte;

/// Rows start on cache lines, unless they are so short that the padding would cost over 3%.
Index row_stride(Index columns, Index value_size) {
  const Index padded = round_up(columns, cache_line / value_size);
  return 100 * padded <= 103 * columns ? padded : columns;
}

constexpr std::uint64_t low_bits(Index count) {
  return count == 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

/// A bit for each of up to 64 points that lie side by side, set if the point has a value at any step.
template <class Value>
EOFKIT_VECTORISED std::uint64_t with_values(const Value* first, Index points, Index steps,
                                            Index step_stride) {
  std::array<std::int32_t, 64> found{};
  for (Index step = 0; step < steps; ++step) {
    const Value* line = first + step * step_stride;
#pragma omp simd
    for (Index i = 0; i < points; ++i) found[i] |= std::isnan(line[i]) ? 0 : 1;
  }
  std::uint64_t bits = 0;
  for (Index i = 0; i < points; ++i) bits |= static_cast<std::uint64_t>(found[i]) << i;
  return bits;
}

/// Which of the `candidates` among the points at `positions` have a value.
template <class Value>
std::uint64_t with_values(const Piece<Value>& piece, Range positions, std::uint64_t candidates) {
  if (candidates == 0) return 0;
  if (piece.point_stride == 1) {
    return candidates & with_values(piece.series(positions.begin), positions.size(), piece.columns.size(),
                                    piece.step_stride);
  }
  std::uint64_t bits = 0;
  for (; candidates != 0; candidates &= candidates - 1) {
    const int i = std::countr_zero(candidates);
    bits |= std::uint64_t{piece.has_value(positions.begin + i)} << i;
  }
  return bits;
}

/// The side of the squares that are transposed in registers.
constexpr Index square = 4;

/// Copies the series of `square` points that lie side by side to these columns of their rows.
template <class Value>
EOFKIT_VECTORISED void transpose_into(Value* const* rows, Range columns, const Value* from,
                                      Index step_stride) {
  using Line [[gnu::vector_size(square * sizeof(Value))]] = Value;
  const std::array<Value*, square> to = {rows[0], rows[1], rows[2], rows[3]};
  Index column = columns.begin;
  for (; column + square <= columns.end; column += square) {
    Line lines[square];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attribute.
    for (Line& line : lines) std::memcpy(&line, std::exchange(from, from + step_stride), sizeof line);
    for (int round = 0; round < 2; ++round) {
      const Line low = __builtin_shufflevector(lines[1], lines[3], 0, 4, 1, 5);
      const Line high = __builtin_shufflevector(lines[1], lines[3], 2, 6, 3, 7);
      lines[1] = __builtin_shufflevector(lines[0], lines[2], 2, 6, 3, 7);
      lines[0] = __builtin_shufflevector(lines[0], lines[2], 0, 4, 1, 5);
      lines[2] = low;
      lines[3] = high;
    }
    for (Index i = 0; i < square; ++i) std::memcpy(to[i] + column, &lines[i], sizeof(Line));
  }
  for (Index i = 0; i < square; ++i) copy_series(to[i] + column, columns.end - column, from + i, step_stride);
}

}  // namespace

template <class Value>
RowStore<Value>::RowStore(const Shape& grid, Index columns, Index memory_limit, Overflow<Value>& overflow)
    : grid_(whole(grid)),
      columns_(columns),
      stride_(row_stride(columns, bytes_of<Value>)),
      overflow_(&overflow),
      rows_left_(memory_limit / (stride_ * bytes_of<Value>)) {}

template <class Value>
RowStore<Value>::RowStore(const Shape& grid, Index columns)
    : grid_(whole(grid)),
      columns_(columns),
      stride_(row_stride(columns, bytes_of<Value>)),
      rows_left_(std::numeric_limits<Index>::max()) {}

template <class Value>
void RowStore<Value>::accept(const Piece<Value>& piece) {
  const Index run = run_length(grid_, piece.brick);
  std::vector<Leftovers> leftovers;
  for (Index position = piece.positions.begin; position < piece.positions.end;) {
    const Index run_end = std::min(piece.positions.end, (position / run + 1) * run);
    for (Index point = position_in(grid_, piece.brick, position); position < run_end;) {
      const Index count = std::min(run_end - position, page_points - point % page_points);
      const Leftovers left = store(piece, {position, position + count}, point);
      if (left.points != 0) leftovers.push_back(left);
      position += count;
      point += count;
    }
  }
  if (!leftovers.empty()) overflow_->accept(piece, leftovers);
}

template <class Value>
Leftovers RowStore<Value>::store(const Piece<Value>& piece, Range positions, Index first_point) {
  const Index number = first_point / page_points;
  const Index offset = first_point % page_points;
  const Index steps = piece.columns.size();
  const std::uint64_t present = low_bits(positions.size());

  Shard& shard = shards_[number % shards_.size()];
  const std::scoped_lock lock(shard.mutex);
  auto entry = shard.pages.find(number);
  const std::uint64_t held = entry == shard.pages.end() ? 0 : entry->second.held >> offset & present;
  const std::uint64_t homeless = with_values(piece, positions, present & ~held);
  const std::uint64_t appearing = claim_rows(homeless);
  const Leftovers left = {first_point - offset, positions.begin - offset,
                          rows_left_ > 0 ? 0 : (present & ~(held | appearing)) << offset,
                          (homeless & ~appearing) << offset};
  if ((held | appearing) == 0) return left;
  Page& page = entry == shard.pages.end() ? shard.pages[number] : entry->second;
  if (appearing != 0) add_rows(page, appearing << offset, steps == columns_);

  Value* const* rows = &page.rows[std::popcount(page.held & low_bits(offset))];
  const int count = std::popcount(held | appearing);
  // Each row is a cache miss. Asking for all of them first lets the misses overlap.
  const Index prefetched = std::min(steps, 4 * cache_line / bytes_of<Value>);
  for (int i = 0; i < count; ++i) {
    for (Index step = 0; step < prefetched; step += cache_line / bytes_of<Value>) {
      __builtin_prefetch(rows[i] + piece.columns.begin + step, 1);
    }
  }
  for (std::uint64_t bits = held | appearing; bits != 0;) {
    const int point = std::countr_zero(bits);
    const Value* from = piece.series(positions.begin + point);
    if (piece.point_stride == 1 && std::countr_one(bits >> point) >= square) {
      transpose_into(rows, piece.columns, from, piece.step_stride);
      rows += square;
      bits &= ~(low_bits(square) << point);
    } else {
      copy_series(*rows++ + piece.columns.begin, steps, from, piece.step_stride);
      bits &= bits - 1;
    }
  }
  return left;
}

template <class Value>
std::uint64_t RowStore<Value>::claim_rows(std::uint64_t points) {
  if (points == 0) return 0;
  const Index left = rows_left_.fetch_sub(std::popcount(points));
  if (left <= 0) return 0;
  while (std::popcount(points) > left) points &= points - 1;
  return points;
}

template <class Value>
void RowStore<Value>::add_rows(Page& page, std::uint64_t points, bool will_be_filled) {
  std::vector<Value*> rows;
  rows.reserve(std::popcount(page.held | points));
  {
    const std::scoped_lock lock(memory_mutex_);
    auto old = page.rows.begin();
    for (std::uint64_t bits = page.held | points; bits != 0; bits &= bits - 1) {
      rows.push_back((points >> std::countr_zero(bits) & 1U) != 0 ? allocate_row() : *old++);
    }
  }
  page.held |= points;
  page.rows = std::move(rows);
  // Steps that were delivered before had no value at these points.
  for (; points != 0 && !will_be_filled; points &= points - 1) {
    Value* row = page.rows[std::popcount(page.held & low_bits(std::countr_zero(points)))];
    std::fill_n(row, columns_, std::numeric_limits<Value>::quiet_NaN());
  }
}

template <class Value>
Value* RowStore<Value>::allocate_row() {
  if (free_rows_.empty()) {
    const Index rows = std::clamp<Index>(buffer_bytes / (stride_ * bytes_of<Value>), 1, volume(grid_));
    memory_.emplace_back(rows * stride_ * bytes_of<Value>);
    free_rows_ = {0, rows};
  }
  return memory_.back().template data<Value>() + stride_ * free_rows_.begin++;
}

template <class Value>
Piece<Value> RowStore<Value>::gather(Range columns, const Box& brick, std::vector<Value>& values) const {
  const Index points = volume(brick);
  const Index run = run_length(grid_, brick);
  values.assign(points * columns.size(), std::numeric_limits<Value>::quiet_NaN());
  for (Index position = 0, point = 0; position < points; ++position, ++point) {
    if (position % run == 0) point = position_in(grid_, brick, position);
    const auto& pages = shards_[point / page_points % shards_.size()].pages;
    const auto entry = pages.find(point / page_points);
    if (entry == pages.end() || (entry->second.held >> point % page_points & 1U) == 0) continue;
    const Value* row = entry->second.rows[std::popcount(entry->second.held & low_bits(point % page_points))];
    std::copy_n(row + columns.begin, columns.size(), &values[position * columns.size()]);
  }
  return {columns, brick, {0, points}, values.data(), columns.size(), 1};
}

template <class Value>
Rows<Value> RowStore<Value>::finish() && {
  std::vector<Index> numbers;
  std::size_t count = 0;
  for (const Shard& shard : shards_) {
    for (const auto& [number, page] : shard.pages) {
      numbers.push_back(number);
      count += page.rows.size();
    }
  }
  std::ranges::sort(numbers);
  Rows<Value> rows{.memory = std::move(memory_)};
  const Index overflowed = overflow_ == nullptr ? 0 : overflow_->size();
  rows.points.reserve(count + overflowed);
  rows.series.reserve(count);
  for (const Index number : numbers) {
    const Page page = std::move(shards_[number % shards_.size()].pages.extract(number).mapped());
    rows.series.insert(rows.series.end(), page.rows.begin(), page.rows.end());
    for (std::uint64_t bits = page.held; bits != 0; bits &= bits - 1) {
      rows.points.push_back(number * page_points + std::countr_zero(bits));
    }
  }
  rows.points.resize(count + overflowed);
  if (overflowed > 0) overflow_->move_points_to(std::span(rows.points).subspan(count));
  return rows;
}

template class RowStore<float>;
template class RowStore<double>;

}  // namespace eofkit::load
