#pragma once

#include <atomic>
#include <deque>

#include "read/feed.hpp"
#include "read/maps.hpp"
#include "read/tile_reader.hpp"

namespace eofkit::read {

/// The files of a feed, and what its readers have found in them.
class OpenFeed {
 public:
  /// `first`, if given, is the first file's array, already open.
  explicit OpenFeed(const Feed& feed, std::shared_ptr<const storage::Array> first = nullptr);

  /// For one thread. Readers are made one at a time, and do not outlive this.
  template <class Value>
  [[nodiscard]] std::unique_ptr<TileSource<Value>> reader();

  [[nodiscard]] Index opens() const { return arrays_.opens(); }
  /// Forgets what the readers so far have found, so that values that are read again count once. They must be
  /// gone.
  void forget();
  /// Collective, as in `OpenSubject`.
  [[nodiscard]] bool lacked_layers(const parallel::Communicator& comm) {
    return subject_ && subject_->lacked_layers(comm);
  }
  /// In this rank's reads.
  [[nodiscard]] bool has_partial_means() const {
    return std::ranges::any_of(findings_, &Findings::has_partial_means);
  }
  /// Collective. Judges the values of the source and of its factors, as `Screen::check` does.
  void check_values(const parallel::Communicator& comm);
  /// In this rank's reads for a reduction, 1 for each step that had any value.
  [[nodiscard]] std::vector<Index> step_has_value() const { return {has_value_.begin(), has_value_.end()}; }

 private:
  const Feed& feed_;
  OpenArrays arrays_;
  std::optional<OpenSubject> subject_;
  std::deque<Findings> findings_;
  std::vector<std::atomic<std::uint8_t>> has_value_;
};

}  // namespace eofkit::read
