// The progress of `rechunk`: encoded chunks, which each rank appends to a log in the checkpoint folder. The
// output is put together from the logs at the end, so no crash can leave it half written.
#pragma once

#include <chrono>
#include <mutex>

#include "core/journal.hpp"
#include "core/schema.hpp"
#include "io/bytes/checkpoint_folder.hpp"
#include "io/bytes/record_file.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::results {

class ChunkLogs {
 public:
  using Visitor = std::function<void(Index variable, Index chunk, std::span<const std::byte> encoded)>;

  /// Collective. The ranks share out the logs of earlier runs, and check every chunk in them. `earlier` is
  /// null except on rank 0.
  ChunkLogs(const parallel::Communicator& comm, const Checkpoints& checkpoints,
            const io::CheckpointFolder* earlier, const Schema& schema, Journal& journal);

  /// Whether an earlier run has left this chunk.
  [[nodiscard]] bool has(Index variable, Index chunk) const {
    const Index bit = first_chunks_[variable] + chunk;
    return (static_cast<std::uint64_t>(done_[bit / 64]) >> bit % 64 & 1U) != 0;
  }

  /// Threads may call this at once.
  void append(Index variable, Index chunk, std::span<const std::byte> encoded);
  /// Returns once this rank's chunks are on the disk.
  void sync() const;

  /// How many logs this rank has to put in the output.
  [[nodiscard]] Index size() const { return std::ssize(own_); }
  /// Throws if the log is no longer what it was.
  void replay(Index log, const Visitor& visit) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Log {
    std::string path;
    Index chunks = 0;
  };

  void take_over(const std::string& path);

  std::vector<Index> first_chunks_;  ///< Of each variable among all, and their end.
  std::vector<Index> done_;          ///< A bit for each of those.
  std::vector<Log> own_;             ///< The last is that of this run.
  std::unique_ptr<io::RecordWriter> writer_;
  double interval_;
  std::mutex mutex_;
  Clock::time_point last_sync_ = Clock::now();
};

}  // namespace eofkit::results
