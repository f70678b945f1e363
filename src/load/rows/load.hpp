// A whole field, as rows partitioned across ranks.
#pragma once

#include <string>

#include "core/journal.hpp"
#include "load/plan/ownership.hpp"
#include "load/reduce/logged_reader.hpp"
#include "load/rows/row_store.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::load {

/// How a read went on this rank.
struct ReadReport {
  std::string driver;  ///< "mpi-io" or "posix".
  bool is_collective = false;
  std::string hints;
  Index tiles = 0;  ///< Over all ranks.
  io::ReadCounts counts;
  io::ReadCounts probed;  ///< Read ahead to find the mask, and then read again.
  Index bytes_sent = 0;
  Index opens = 0;

  ReadReport& operator+=(const ReadReport& other) {
    driver = other.driver;
    is_collective = other.is_collective;
    hints = other.hints;
    tiles += other.tiles;
    counts += other.counts;
    probed += other.probed;
    bytes_sent += other.bytes_sent;
    opens += other.opens;
    return *this;
  }
};

template <class Value>
struct Loaded {
  Rows<Value> rows;
  std::unique_ptr<Overflow<Value>> overflow;  ///< Null if all rows are in memory.
  std::vector<Index> step_has_value;          ///< 1 or 0, over all ranks.
  bool has_partial_means = false;             ///< On any rank, as in `StepFindings`.
  ReadReport report;
};

/// What a rank may use for a read.
struct Allowance {
  int threads = 1;
  Index resident_bytes = 0;           ///< For rows.
  Index most_rows = 0;                ///< In memory or not.
  Index band_rows = 1;                ///< How many of the overflow's rows can be put together at once.
  std::string scratch;                ///< The overflow's folder. Empty leaves its rows in the source.
  TileLog tiles;                      ///< Where they are kept for a later run, if anywhere.
  bool may_put_off_logging = false;   ///< If this is the job's only read, and its rows should all fit.
  bool keeps_stored_numbers = false;  ///< In scratch, which can then be as narrow as the source.
};

/// Collective. Throws an input error for values that `Screen` refuses, and if a rank gets more rows than it
/// is allowed.
template <class Value>
[[nodiscard]] Loaded<Value> load(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                 const ColumnSource& column_source, const plan::Tiling& tiling,
                                 const Allowance& allowance, Journal& journal);

}  // namespace eofkit::load
