// The whole prepared series of a stretch of the cropped grid, on one rank.
#pragma once

#include "core/storage/page_buffer.hpp"
#include "load/queries/survey.hpp"

namespace eofkit::analysis {

/// It holds some consecutive blocks, each a run of places.
class Sheet {
 public:
  /// With room for so many blocks, in rows of `columns` values.
  Sheet(Shape grid, BlockGrid blocks, Index most_blocks, Index columns, Index value_size);

  /// What it holds for each place besides the row, with what goes with reading that.
  static constexpr Index bytes_per_place = 56;
  /// `read` gives all samples of so many places before it moves on.
  static constexpr Index strip_places = 128;

  [[nodiscard]] const BlockGrid& blocks() const { return blocks_; }
  [[nodiscard]] Index most_blocks() const { return most_blocks_; }
  [[nodiscard]] Range own_blocks() const { return own_blocks_; }
  [[nodiscard]] Range places_of(Range some_blocks) const;
  [[nodiscard]] Range places() const { return places_; }
  [[nodiscard]] bool has_value(Index place) const {
    return series_[place - places_.begin] != no_series_.data();
  }
  /// Gives the values of some of its places at these samples. `first` counts from the first of the places.
  void read(Range places, std::span<const Index> samples, const load::Survey::LineVisitor& visit) const;
  /// The leading values of one place's series.
  void copy_series(Index place, std::span<double> values) const;

  /// Moves on to other blocks, or to none. No place has a series yet.
  void start(Range own_blocks);
  /// Its own room for a place's row. Rows follow each other.
  [[nodiscard]] std::byte* room_for(Index place) const {
    return memory_.data<std::byte>() + (place - places_.begin) * std::ssize(no_series_);
  }
  /// The series is in that room, or stays where it is.
  void set(Index place, const std::byte* series) { series_[place - places_.begin] = series; }

 private:
  Shape grid_;
  BlockGrid blocks_;
  Index most_blocks_;
  Index value_size_;
  Range own_blocks_;
  Range places_;
  std::vector<std::byte> no_series_;  ///< A row of NaN.
  std::vector<const std::byte*> series_;
  PageBuffer memory_;
};

}  // namespace eofkit::analysis
