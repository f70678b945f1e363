// The two passes over a table's rows: one for its distinct keys, and one that files its values under them.
#pragma once

#include "dataset/pivot/cell_store.hpp"
#include "dataset/pivot/table_parts.hpp"

namespace eofkit::dataset {

struct TableKeys {
  Numbering times;
  Numbering points;
};

/// Collective. Reads only the columns of keys. It counts each part's cells, and drops the parts that hold no
/// selected point.
[[nodiscard]] TableKeys scan_keys(TableParts& table, const Assembly& assembly);

/// What each tuple, and each of a wide table's columns, adds to the address of a cell.
struct KeyAddresses {
  std::vector<Index> times;
  std::vector<Index> points;
  std::vector<Index> columns;
};

/// Collective, both. They fill the store and finish it. Each list must be as long as the store's rows.
void scan_values(const TableParts& table, const TableKeys& keys, const KeyAddresses& addresses,
                 CellStore& store, const Assembly& assembly);
void scan_lists(const TableParts& table, CellStore& store, const Assembly& assembly);

/// Collective. That of the first list that has any; 0 if none has.
[[nodiscard]] Index list_length(const TableParts& table, const Assembly& assembly);

}  // namespace eofkit::dataset
