#pragma once

#include <atomic>
#include <deque>

#include "load/read/tile_reader.hpp"
#include "load/reduce/column_source.hpp"
#include "load/reduce/map_stages.hpp"

namespace eofkit::load {

/// The files of a column source, and what its readers have found in them.
class OpenColumns {
 public:
  /// `first`, if given, is the first file's array, already open.
  explicit OpenColumns(const ColumnSource& column_source, std::shared_ptr<const io::Array> first = nullptr);

  /// For one thread. Readers are made one at a time, and do not outlive this.
  template <class Value>
  [[nodiscard]] std::unique_ptr<TileSource<Value>> reader();

  [[nodiscard]] Index opens() const { return arrays_.opens(); }
  /// Forgets what the readers so far have found, so that values that are read again count once. They must be
  /// gone.
  void forget();
  /// Collective, as in `OpenTransforms`.
  [[nodiscard]] bool lacked_layers(const parallel::Communicator& comm) {
    return transformed_ && transformed_->lacked_layers(comm);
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
  const ColumnSource& column_source_;
  OpenArrays arrays_;
  std::optional<OpenTransforms> transformed_;
  std::deque<Findings> findings_;
  std::vector<std::atomic<std::uint8_t>> has_value_;
};

}  // namespace eofkit::load
