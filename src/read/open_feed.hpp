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
  /// In this rank's reads for a reduction: the magnitudes of the source's values, and 1 for each step that
  /// had any.
  [[nodiscard]] Magnitudes magnitudes() const;
  [[nodiscard]] std::vector<Index> step_has_value() const { return {has_value_.begin(), has_value_.end()}; }

 private:
  const Feed& feed_;
  OpenArrays arrays_;
  std::optional<OpenSubject> subject_;
  std::deque<Findings> findings_;
  std::vector<std::atomic<std::uint8_t>> has_value_;
};

}  // namespace eofkit::read
