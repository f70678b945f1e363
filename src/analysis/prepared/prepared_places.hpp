// The prepared series of the cells nearest to some places, for `extract --at` with steps of preparation.
//
// Only the nearest cells that have values are read and prepared. Where preparation leaves one without any,
// ever more cells around the site are tried. The whole field is prepared only if those, or the sites, are too
// many, or if gaps are filled from the modes.
#pragma once

#include "analysis/prepared/sheet_pass.hpp"
#include "core/storage/scratch_file.hpp"
#include "dataset/grid/horizontal_cells.hpp"

namespace eofkit::analysis {

/// Each site has a series for each layer. All members are collective.
class PreparedPlaces {
 public:
  using Cell = dataset::HorizontalCells::Cell;

  /// `output` is what the writing of the series holds.
  PreparedPlaces(PreparedField& field, std::span<const dataset::Site> sites, Footprints output);

  [[nodiscard]] std::string explain() const;
  /// Returns the nearest valid cell for each site, whose series it keeps.
  [[nodiscard]] std::vector<Cell> find_cells();
  /// Calls `write(samples, rows)` for one batch of samples after another. Only rank 0's rows hold the values.
  void read(const std::function<void(Range, std::span<const double>)>& write) const;

 private:
  struct Candidate {
    Index site = 0;
    Cell cell;
  };
  /// `changed` is as `PreparedField::read` says of the source.
  enum class Outcome : std::uint8_t { done, changed, too_many };

  void plan(bool takes_whole_field);
  void start_search();
  [[nodiscard]] Outcome search_nearby();
  /// Each open site takes the first of its candidates that is valid. False if the source has changed.
  [[nodiscard]] bool try_cells(std::span<const Candidate> candidates);
  void search_whole_field();
  void gather_series();
  /// On rank 0, both. Threads may keep series at once.
  [[nodiscard]] std::unique_ptr<dataset::HorizontalCells> make_surface() const;
  void keep(Index series, std::span<const double> values);

  PreparedField& field_;
  const parallel::Communicator& comm_;
  std::span<const dataset::Site> sites_;
  Footprints output_;
  dataset::SelectedVariable selected_;
  std::vector<Index> layers_;  ///< What each adds to a cell's place.
  Index samples_;
  std::optional<SeriesReader> reader_;
  std::optional<SheetPass> pass_;  ///< In place of that.
  std::optional<runtime::MemoryPlan> memory_;
  Footprint candidates_;
  Footprint kept_;
  Footprint batch_;

  // On rank 0.
  std::vector<std::optional<Cell>> cells_;
  std::vector<double> values_;          ///< Series after series.
  std::optional<ScratchFile> spilled_;  ///< The same, if they do not fit.
};

}  // namespace eofkit::analysis
