// Carrying out a plan: every rank reads its tiles and sends each owner its piece.
#pragma once

#include <vector>

#include "core/journal.hpp"
#include "parallel/thread_pool.hpp"
#include "plan/ownership.hpp"
#include "read/open_feed.hpp"

namespace eofkit::read {

struct Delivery {
  std::vector<Index> column_has_value;  ///< 1 or 0 for each column, over all ranks.
  storage::ReadCounts counts;           ///< This rank's.
  Index bytes_sent = 0;                 ///< This rank's.
};

/// Collective. Reading, decoding, exchange and storing overlap, and ranks never wait for a common round.
/// Besides the sink, a rank holds one tile for each of the `threads` that read, and the buffers of an
/// exchange.
template <class Value>
[[nodiscard]] Delivery distribute(const parallel::Communicator& comm, parallel::ThreadPool& pool, int threads,
                                  OpenFeed& feed, const plan::Tiling& tiling,
                                  const plan::Ownership& ownership, Sink<Value>& sink, const Journal& journal,
                                  const std::function<void()>& after_reads = {});

}  // namespace eofkit::read
