// Carrying out a plan: every rank reads its tiles and sends each owner its piece.
#pragma once

#include <vector>

#include "core/journal.hpp"
#include "load/plan/ownership.hpp"
#include "load/reduce/column_reader.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::load {

struct Delivery {
  std::vector<Index> column_has_value;  ///< 1 or 0 for each column, over all ranks.
  io::ReadCounts counts;                ///< This rank's.
  Index bytes_sent = 0;                 ///< This rank's.
};

/// Collective. Reading, decoding, exchange and storing overlap, and ranks never wait for a common round.
/// Besides the sink, a rank holds one tile for each of the `threads` that read, and the buffers of an
/// exchange.
template <class Value>
[[nodiscard]] Delivery distribute(const parallel::Communicator& comm, parallel::ThreadPool& pool, int threads,
                                  OpenColumns& column_source, const plan::Tiling& tiling,
                                  const plan::Ownership& ownership, Sink<Value>& sink, const Journal& journal,
                                  const std::function<void()>& after_reads = {});

}  // namespace eofkit::load
