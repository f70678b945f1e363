// Where the rows of a bare matrix lie, by the table of --row-coords.
#pragma once

#include <span>

#include "core/journal.hpp"
#include "core/point_set.hpp"
#include "dataset/tables/row_table.hpp"
#include "parallel/communicator.hpp"
#include "spec/input.hpp"

namespace eofkit::dataset {

struct RowCoordinates {
  bool has_thickness = false;
  bool has_longitudes = false;
  /// The distinct coordinates of the selected rows, ascending, if the rows are different cells of the grid
  /// that they span and fill a fair part of it. Otherwise all are empty.
  std::vector<double> levels;
  std::vector<double> latitudes;
  std::vector<double> longitudes;

  [[nodiscard]] bool form_a_grid() const { return !longitudes.empty(); }
  /// The row-major number of a row's cell in that grid.
  [[nodiscard]] Index cell_of(const RowRecord& record) const;
  void serialize(auto& archive) { archive(has_thickness, has_longitudes, levels, latitudes, longitudes); }
};

/// Checks the whole table, and narrows `selected` by the input's latitudes, longitudes and levels.
[[nodiscard]] RowCoordinates survey_rows(const spec::Input& input, Index rows, PointSet& selected,
                                         Journal& journal);

/// Collective. Calls `visit(i, record)` for each of this rank's `points`. Rank 0 streams the table.
void for_each_own_row(const parallel::Communicator& comm, const std::string& path, Index rows,
                      std::span<const Index> points,
                      const std::function<void(Index, const RowRecord&)>& visit);

}  // namespace eofkit::dataset
