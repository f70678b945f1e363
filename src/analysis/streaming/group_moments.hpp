// Each point's moments over groups of samples, for `stats`.
//
// Each task holds the sums of one block of the grid for a batch of groups, over the samples that those have.
// Where such tasks are too few for the threads, they are split in time too, and rank 0 merges the shares.
#pragma once

#include "dataset/time/sample_groups.hpp"
#include "load/queries/survey.hpp"
#include "methods/moments.hpp"
#include "runtime/memory_plan.hpp"

namespace eofkit::analysis {

class GroupMoments {
 public:
  /// Called on rank 0, from one thread at a time.
  using Writer = std::function<void(Index group, const Box& block, const methods::RunningMoments& moments)>;

  GroupMoments(load::Survey& survey, const dataset::SampleGroups& groups, int threads);

  [[nodiscard]] Footprints footprints() const;
  /// Collective. Opens the survey, and hands over the moments of each group in each block.
  void run(const runtime::MemoryPlan& memory, Writer write);

 private:
  using Address = std::array<Index, 2>;  ///< Of some sums: their block and their group.

  /// `room` is how many groups' sums this rank's threads may hold together.
  void plan_tasks(Index room);
  void sum(Index task, int worker, parallel::Mailbox& mailbox);
  void receive(std::span<const std::byte> message);
  /// On rank 0. Writes the sums once all their shares are in.
  void collect(Address address, methods::RunningMoments sums);

  load::Survey& survey_;
  const dataset::SampleGroups& groups_;
  Index largest_batch_;
  Footprint readers_;    ///< With one group's sums for each.
  Footprint more_sums_;  ///< In groups.

  Index batch_size_ = 1;
  std::vector<std::vector<Range>> stretches_;  ///< For each batch.
  Index shares_ = 1;
  Writer write_;
  std::mutex mutex_;
  std::map<Address, std::pair<Index, methods::RunningMoments>>
      waiting_;  ///< With how many shares are in them.
};

}  // namespace eofkit::analysis
