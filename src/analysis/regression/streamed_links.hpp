// Regression in one pass that holds no series, for a field without gaps whose preparation is linear.
//
// A task holds the sums of one part of the grid over all samples. Where the parts are too few for the
// threads, they are split in time too, and each part's rank adds up the shares.
#pragma once

#include <atomic>

#include "analysis/prepared/prepared_field.hpp"
#include "methods/regression/link_maps.hpp"
#include "methods/regression/sum_weights.hpp"

namespace eofkit::analysis {

class StreamedLinks {
 public:
  /// Null if the preparation, or the order of the steps in the files, needs whole series. It opens no file.
  [[nodiscard]] static std::unique_ptr<StreamedLinks> if_suited(PreparedField& field,
                                                                const methods::Pairing& pairing);

  [[nodiscard]] Footprints footprints() const;
  /// Collective. `restart` gives an empty store before each pass. Returns false if the values turn out to
  /// need whole series.
  [[nodiscard]] bool run(const runtime::MemoryPlan& memory,
                         const std::function<methods::LinkMaps&()>& restart);

 private:
  struct Stretch {
    Range columns;
    Range samples;
  };

  StreamedLinks(PreparedField& field, const methods::Pairing& pairing, Index sums);

  /// Returns false unless each stretch holds consecutive samples.
  bool order_stretches();
  void plan_tasks(const runtime::MemoryPlan& memory);
  void sum(Index task, int worker, parallel::Mailbox& mailbox);
  void receive(std::span<const std::byte> message);
  /// Finishes a part once all its shares are in.
  void collect(Index part, linalg::Dense sums);
  /// Stops the pass on all ranks.
  [[noreturn]] void give_up();

  PreparedField& field_;
  const methods::Pairing& pairing_;
  Index sums_;  ///< For each point.
  load::Survey survey_;
  std::vector<Stretch> stretches_;  ///< In the order of the samples.
  Footprint first_sums_;            ///< Of one thread, up to a whole block.
  Footprint more_threads_;
  Footprint merging_;  ///< All or nothing.

  std::optional<methods::SumWeights> weights_;
  methods::LinkMaps* links_ = nullptr;
  std::vector<Box> parts_;
  Index shares_ = 1;
  std::atomic<bool> has_given_up_ = false;
  std::mutex mutex_;
  std::map<Index, std::pair<Index, linalg::Dense>> waiting_;  ///< By part, with how many shares are in them.
};

}  // namespace eofkit::analysis
