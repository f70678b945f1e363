// Parquet stores times in UTC. pandas, polars and R keep a column's zone beside it, in Arrow's schema.
#pragma once

#include <array>

#include <parquet/metadata.h>

#include "io/arrow/table_file.hpp"

namespace eofkit::io::with_arrow {

/// Seconds ahead of UTC, at a second since 1970.
using Zone = std::function<Index(Index)>;

/// For each column. It is empty for UTC, and for a zone that the system does not know.
[[nodiscard]] std::vector<Zone> zones_of(const parquet::FileMetaData& footer);

/// Appends to each entry that starts a day in the zone that day, as an instant. `storage` holds those
/// entries.
void add_local_days(const Zone& zone, Keys& keys, std::vector<std::array<double, 2>>& storage);

}  // namespace eofkit::io::with_arrow
