// Passes over a field that keep no rows: every rank and thread takes some parts, and nothing is exchanged.
#pragma once

#include "load/read/part_reader.hpp"
#include "parallel/tasks.hpp"

namespace eofkit::load {

/// Places are row-major numbers in the cropped grid. Values are decoded.
class Survey {
 public:
  /// `threads` is the same on every rank.
  Survey(const parallel::Communicator& comm, parallel::ThreadPool& pool, int threads,
         const dataset::SelectedVariable& selected, const Journal& journal);

  [[nodiscard]] const parallel::Communicator& comm() const { return comm_; }
  [[nodiscard]] const dataset::SelectedVariable& selected() const { return selected_; }
  [[nodiscard]] const Shape& grid() const { return grid_; }
  [[nodiscard]] Index samples() const { return selected_.shape()[time_]; }
  [[nodiscard]] int threads() const { return static_cast<int>(readers_.size()); }
  [[nodiscard]] Index workers() const { return Index{comm_.size()} * threads(); }
  [[nodiscard]] io::ReadCounts counts() const;

  /// Whether a step cannot be read without its neighbours.
  [[nodiscard]] bool steps_share_chunks() const { return selected_.grain()[time_] > 1; }
  /// Some samples in stretches that are read cheaply.
  [[nodiscard]] std::vector<Range> stretches(Range samples) const;

  /// Calls `visit(sample, first_point, values)` for the lines of a block, in a stretch. Points count within
  /// the block.
  template <class Visit>
  void read(int worker, const Box& block, Range stretch, Visit&& visit) {
    const Box part = with(block, time_, stretch);
    PartLayout(part, time_).for_each_line(std::span<const double>(readers_[worker].read(part)), visit);
  }

  /// Collective. Judges the values read so far, as `Screen::check` does.
  bool check_values() const;

  /// Collective. Runs this rank's tasks on its threads.
  void run(parallel::Tasks tasks) const;

  /// Collective. On some rank and thread, calls `visit(i, sample, value)` for each of `places` at each of
  /// `samples`. Only the chunks that hold them are read.
  void read_at(std::span<const Index> places, Range samples,
               const std::function<void(Index i, Index sample, double value)>& visit);

 private:
  const parallel::Communicator& comm_;
  parallel::ThreadPool& pool_;
  const dataset::SelectedVariable& selected_;
  const Journal& journal_;
  Index time_;
  Shape grid_;
  OpenArrays arrays_;
  std::vector<PartReader<double>> readers_;
};

/// A field's cropped grid in blocks that are read cheaply.
[[nodiscard]] Cuts blocks_of(const dataset::SelectedVariable& selected);

}  // namespace eofkit::load
