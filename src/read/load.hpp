// A whole field into memory, as rows partitioned across ranks.
#pragma once

#include <string>

#include "read/distribute.hpp"
#include "read/row_store.hpp"

namespace eofkit::read {

/// How a read went on this rank.
struct ReadReport {
  std::string driver;  ///< "mpi-io" or "posix".
  Index tiles = 0;     ///< Over all ranks.
  storage::ReadCounts counts;
  storage::ReadCounts probed;  ///< Read ahead to find the mask, and then read again.
  Index bytes_sent = 0;
  Index opens = 0;
};

template <class Value>
struct Loaded {
  Rows<Value> rows;
  std::vector<Index> column_has_value;
  ReadReport report;
};

/// Collective. Plans and reads. Throws an input error if the rows cannot fit in `memory` bytes on each rank.
template <class Value>
[[nodiscard]] Loaded<Value> load(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                 const dataset::Field& field, Index memory, Journal& journal);

}  // namespace eofkit::read
