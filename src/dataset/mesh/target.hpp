// The grid that --to-grid names, and a field as it would be on that.
#pragma once

#include "dataset/mesh/horizontal.hpp"
#include "regrid/weights.hpp"
#include "spec/preparation.hpp"

namespace eofkit::dataset {

/// The same on every rank, and cheap to copy. One serves any number of fields.
struct Target {
  struct Coordinate {
    Variable variable;
    Opener open;
  };

  std::string name;  ///< For messages: "the grid of a.nc" or "the 2° grid".
  std::shared_ptr<const regrid::Mesh> mesh;
  std::vector<std::string> dimensions;  ///< Of the mesh.
  std::vector<Coordinate> coordinates;  ///< With their bounds, and the grid mapping. All are in memory.
  Attributes ties;                      ///< What a variable on the grid says of those.
  bool holds_stations = false;
  std::string path;  ///< Of its file, if it has one.
};

/// Collective. The file need hold no more than coordinates. If it has several grids, that of one of the
/// user's `variables` is taken. Corners are `if_any` unless `required`.
[[nodiscard]] Target open_target(const parallel::Communicator& comm, const spec::TargetGrid& grid,
                                 const std::vector<std::string>& variables, Corners corners,
                                 Journal& journal);

/// The global attribute in which a `field_on_grid` lists the variables that it has from the target.
inline constexpr const char* target_variables_attribute = "--to-grid";

/// The weights of some of the target's cells, as `regrid::expanded` gives them.
using RowsOf = std::function<regrid::SparseRows(Range cells)>;

/// Collective. The field that `input` becomes, for weights and outputs; it cannot be read, and a copy of it
/// must not outlive the result.
///
/// Its sample axis comes first. Its grid has the axes of `input` that are not horizontal, in their order and
/// with their selection, and then the target's. The latitudes, longitudes and mask of `user`, and the
/// variable of `weights`, apply to the new grid, so `input` is opened without them.
///
/// Layers whose thickness varies from cell to cell get it through `rows_of`. That is called later, by any
/// rank alone, and only when volume weights are evaluated.
[[nodiscard]] std::shared_ptr<const Field> field_on_grid(const parallel::Communicator& comm,
                                                         const Field& input, const Target& target,
                                                         const spec::Input& user,
                                                         const spec::NamedVariable& weights, RowsOf rows_of,
                                                         Journal& journal);

}  // namespace eofkit::dataset
