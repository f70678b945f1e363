#include "results/axes/grid_set.hpp"

namespace eofkit::results {
namespace {

/// Whether each name that both have means the same in both. Only axes are compared, so other coordinates have
/// to come from one file.
bool agree(const dataset::Field& a, const dataset::Field& b) {
  if (a.grid_path == b.grid_path && a.variable.has_named_dimensions()) return true;
  const auto is_rectilinear = [](const dataset::Field& field) {
    return field.variable.attributes.find("coordinates") == nullptr &&
           field.variable.attributes.find("grid_mapping") == nullptr &&
           std::ranges::none_of(field.grid.axes,
                                [](const dataset::Axis& axis) { return axis.centres.empty(); });
  };
  if (!is_rectilinear(a) || !is_rectilinear(b)) return false;
  for (Index d = 0; d < std::ssize(a.grid.axes); ++d) {
    const auto same = b.grid.axis_of(a.grid.axes[d].dimension);
    if (same &&
        (kept_labels(a, d) != kept_labels(b, *same) || a.grid.axes[d].bounds != b.grid.axes[*same].bounds))
      return false;
  }
  return true;
}

}  // namespace

const MapAxes& GridSet::add(const dataset::Field& field, const std::string& name) {
  const bool shares =
      std::ranges::all_of(with_own_names_,
                          [&](const dataset::Field* other) { return agree(field, *other); }) &&
      with_own_names_.size() == grids_.size();
  std::vector<std::string> taken = taken_;
  if (!shares) taken.insert(taken.end(), names_.begin(), names_.end());
  MapAxes& grid =
      grids_.emplace_back(field, shares ? naming_ : naming_.avoiding(names_, "_" + name), std::move(taken));
  for (std::size_t i = 0; i + 1 < grids_.size() && shares; ++i) grid.share_with(grids_[i]);
  if (shares) with_own_names_.push_back(&field);

  std::vector<Variable> variables = grid.coordinates();
  for (const Variable& variable : variables) names_.push_back(variable.name);
  variables.push_back(grid.variable(""));
  for (const Variable& variable : variables)
    names_.insert(names_.end(), variable.dimensions.begin(), variable.dimensions.end());
  return grid;
}

std::vector<Variable> GridSet::coordinates() const {
  std::vector<Variable> all;
  for (const MapAxes& grid : grids_) std::ranges::move(grid.coordinates(), std::back_inserter(all));
  return all;
}

void GridSet::write(RootWriter& writer) const {
  for (const MapAxes& grid : grids_) grid.write(writer);
}

}  // namespace eofkit::results
