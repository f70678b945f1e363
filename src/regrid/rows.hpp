// Building sparse rows.
#pragma once

#include <functional>

#include "regrid/weights.hpp"

namespace eofkit::regrid {

struct Entry {
  Index cell;
  double value;
};
using Row = std::vector<Entry>;

/// Sorts by cell, sums the entries of each, and drops those that are not positive.
void merge_entries(Row& row);

/// Its entries are merged first.
void append_row(SparseRows& rows, Row& row);

/// Fills an empty row. It may keep a workspace, but its result must depend on the row's number alone.
using RowMaker = std::function<void(Index number, Row& row)>;

/// Collective. Each thread of each rank uses a copy of `maker` on some of the rows, and every rank gets all.
[[nodiscard]] SparseRows make_rows(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                   Index count, const RowMaker& maker);

[[nodiscard]] SparseRows transposed(const SparseRows& rows, Index columns);

}  // namespace eofkit::regrid
