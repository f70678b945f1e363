// Giving fields the transform onto another grid.
#pragma once

#include "dataset/mesh/target.hpp"
#include "runtime/run_context.hpp"
#include "transform/maps/regrid.hpp"

namespace eofkit::analysis {

/// Fields between the same grids share their weights. Members are collective.
class Regridder {
 public:
  /// `usual` is the method unless the options name one, or a file of weights.
  Regridder(runtime::RunContext& context, RegridOptions options, RegridMethod usual);

  /// For --to-grid, on each of the field's chains. The box and the mask of `user`, and `weights`, are on the
  /// new grid.
  void onto_target(transform::TransformedField& transformed, const spec::TargetGrid& grid,
                   const spec::Input& user, const spec::NamedVariable& weights, Journal& journal);
  /// Onto the grid of saved modes. `who` begins the error if their other axes differ.
  void onto_saved(transform::TransformedField& transformed, std::shared_ptr<const dataset::Field> saved,
                  bool may_skip, const std::string& who);

  /// Whether a field that has the points of the new grid may keep their values as they are. Not collective.
  [[nodiscard]] bool may_pick_from(const dataset::Field& field) const;

 private:
  [[nodiscard]] dataset::Corners corners() const;
  [[nodiscard]] std::shared_ptr<const transform::Remap> remap_for(const dataset::Field& field,
                                                                  regrid::Mesh source,
                                                                  std::shared_ptr<const regrid::Mesh> target,
                                                                  const std::string& target_name);
  void find_weights(const dataset::Field& field, transform::Remap& remap) const;
  void append(transform::TransformedField& transformed, transform::Regridding regridding) const;

  runtime::RunContext& context_;
  RegridOptions options_;
  RegridMethod method_;
  const io::StagedFile* saved_weights_ = nullptr;  ///< On rank 0.
  std::optional<dataset::Target> target_;
  std::vector<std::pair<std::uint64_t, std::shared_ptr<const transform::Remap>>>
      remaps_;  ///< By their meshes.
};

/// For a field that has no value once it is regridded.
[[nodiscard]] Error missing_on_new_grid(const dataset::Field& source);

}  // namespace eofkit::analysis
