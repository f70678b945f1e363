#include "regrid/rows.hpp"

#include <atomic>
#include <numeric>

#include "core/stop.hpp"

namespace eofkit::regrid {
namespace {

/// Ranks exchange so many rows at a time, which bounds their buffers and evens out their work.
constexpr Index rows_in_round = Index{1} << 17;

/// Frees each part once it is copied.
SparseRows joined(std::vector<SparseRows> parts) {
  std::size_t rows = 0;
  std::size_t entries = 0;
  for (const SparseRows& part : parts) {
    rows += part.starts.size() - 1;
    entries += part.values.size();
  }
  SparseRows all;
  all.starts.reserve(rows + 1);
  all.sources.reserve(entries);
  all.values.reserve(entries);
  for (SparseRows& part : parts) {
    const Index offset = all.starts.back();
    for (const Index end : std::span(part.starts).subspan(1)) all.starts.push_back(offset + end);
    append(all.sources, part.sources);
    append(all.values, part.values);
    part = {};
  }
  return all;
}

SparseRows rows_in_threads(parallel::ThreadPool& pool, Range numbers, const RowMaker& maker) {
  std::vector<SparseRows> blocks(std::min(numbers.size(), Index{64} * pool.size()));
  std::atomic<Index> next = 0;
  pool.run([&](int /*worker*/) {
    const RowMaker own = maker;
    Row row;
    for (Index block = next++; block < std::ssize(blocks); block = next++) {
      throw_if_stopped();
      const Range share = even_share(numbers.size(), std::ssize(blocks), block);
      SparseRows rows;
      for (Index i = share.begin; i < share.end; ++i) {
        row.clear();
        own(numbers.begin + i, row);
        append_row(rows, row);
      }
      blocks[block] = std::move(rows);
    }
  });
  return joined(std::move(blocks));
}

}  // namespace

void merge_entries(Row& row) {
  std::ranges::sort(row, {}, &Entry::cell);
  auto kept = row.begin();
  for (auto entry = row.begin(); entry != row.end();) {
    Entry sum = *entry;
    while (++entry != row.end() && entry->cell == sum.cell) sum.value += entry->value;
    if (sum.value > 0) *kept++ = sum;
  }
  row.erase(kept, row.end());
}

void append_row(SparseRows& rows, Row& row) {
  merge_entries(row);
  for (const Entry& entry : row) {
    rows.sources.push_back(static_cast<std::int32_t>(entry.cell));
    rows.values.push_back(entry.value);
  }
  rows.starts.push_back(std::ssize(rows.values));
}

SparseRows make_rows(const parallel::Communicator& comm, parallel::ThreadPool& pool, Index count,
                     const RowMaker& maker) {
  std::vector<SparseRows> parts;
  for (Index first = 0; first < count; first += rows_in_round) {
    const Range share = even_share(std::min(rows_in_round, count - first), comm.size(), comm.rank());
    const SparseRows own = comm.agree([&] {
      return rows_in_threads(pool, {first + share.begin, first + share.end}, maker);
    });
    for (SparseRows& part : comm.all_gather(own)) parts.push_back(std::move(part));
  }
  return comm.agree([&] { return joined(std::move(parts)); });
}

SparseRows transposed(const SparseRows& rows, Index columns) {
  SparseRows result;
  result.sources.resize(rows.sources.size());
  result.values.resize(rows.values.size());
  // Counted one place late, so that filling a row moves its start to where its end belongs.
  result.starts.assign(columns + 2, 0);
  for (const Index column : rows.sources) ++result.starts[column + 2];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  for (Index row = 0; row + 1 < std::ssize(rows.starts); ++row) {
    for (Index k = rows.starts[row]; k < rows.starts[row + 1]; ++k) {
      const Index place = result.starts[rows.sources[k] + 1]++;
      result.sources[place] = static_cast<std::int32_t>(row);
      result.values[place] = rows.values[k];
    }
  }
  result.starts.pop_back();
  return result;
}

}  // namespace eofkit::regrid
