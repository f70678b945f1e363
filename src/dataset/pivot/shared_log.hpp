#pragma once

#include "core/storage/page_buffer.hpp"
#include "core/storage/scratch_file.hpp"
#include "dataset/catalog/assembly.hpp"

namespace eofkit::dataset {

/// Bytes that a team of ranks writes, each its own stretch, and that all of them then read. A small log is
/// copied into every rank's memory, and a large one is a scratch file. The team is all ranks, unless only
/// those of one node can write that file together: then each node has its own, and does all the work.
class SharedLog {
 public:
  /// Collective. Throws an input error if there is no room.
  SharedLog(const Assembly& assembly, Index bytes);

  [[nodiscard]] int team_rank() const { return team_rank_; }
  [[nodiscard]] int team_size() const { return team_size_; }
  /// What it takes of a rank's memory, at most.
  [[nodiscard]] Index held_bytes() const { return held_bytes_; }

  /// For any thread, both.
  void write(Index position, std::span<const std::byte> bytes) const;
  void read(Index position, std::span<std::byte> bytes) const;

  /// Collective, both. After the first, the team can read what this rank has written. `work` must not throw.
  void share(const parallel::Communicator& comm, Range written) const;
  void among_team(const parallel::Communicator& comm,
                  const std::function<void(const parallel::Communicator&)>& work) const;

 private:
  void open_file(const Assembly& assembly, Index bytes);

  Index held_bytes_ = 0;
  bool is_by_node_ = false;
  int team_rank_;
  int team_size_;
  std::optional<PageBuffer> memory_;
  std::optional<ScratchFile> file_;
};

}  // namespace eofkit::dataset
