// A pass over a prepared variable in sheets.
//
// Its rows are read and held as for an analysis. If they do not fit, and the chunks are so narrow that a
// sheet spans whole ones, each rank reads and prepares one sheet after another instead, and no scratch is
// needed.
#pragma once

#include "analysis/prepared/held_rows.hpp"
#include "analysis/prepared/series_reader.hpp"

namespace eofkit::analysis {

/// What is done with the sheets.
struct SheetUse {
  double thread_bytes = 0;
  Footprints parts;               ///< What else it holds.
  bool has_fixed_blocks = false;  ///< Whether they must be `fixed_blocks`.
  bool keeps_repeats = true;      ///< The copies of a cell that the grid holds more than once.
};

inline constexpr Index largest_sheet_block = 16 * kibibyte;

/// Blocks of a grid that do not depend on ranks or memory.
[[nodiscard]] BlockGrid fixed_blocks(const Shape& grid, Index samples);

/// All members are collective.
class SheetPass {
 public:
  /// It reads no field data.
  SheetPass(PreparedField& field, Index variable, SheetUse use);

  [[nodiscard]] std::string explain() const;
  /// Once it runs. It holds the parts of the use.
  [[nodiscard]] const runtime::MemoryPlan& memory() const { return memory_.value(); }
  /// Each place comes once, to one of the ranks `takers`, or without those to any. Every rank calls `take` in
  /// each round, with the threads that it may use. It can be run again.
  void run(std::vector<Index> takers, const std::function<void(const Sheet&, int threads)>& take);
  /// In place of that, for those who want only what was fitted. Each place with a value comes once.
  void fit(FitVisitor visit);

 private:
  void consider_reading_sheets();
  [[nodiscard]] Sheet make_sheet(double bytes, Index columns, Index value_size, Index takers) const;
  template <class Value>
  void read_sheets(Sheet& sheet, std::span<const Index> takers, const std::function<void()>& take);

  PreparedField& field_;
  Index variable_;
  SheetUse use_;
  Shape grid_;
  Workload workload_;
  Footprint workers_;
  Footprint sheet_;
  std::optional<runtime::MemoryPlan> memory_;
  std::optional<SeriesReader> reader_;  ///< If sheets are read one by one.
  Index chunk_span_ = 1;                ///< Then, the places from the first of a chunk to its last.
  FitVisitor visit_fits_;               ///< Then, if they are wanted.
  std::optional<HeldRows> rows_;        ///< Otherwise, once it has run.
};

}  // namespace eofkit::analysis
