#include "results/axes/grid_set.hpp"

#include "core/text.hpp"
#include "dataset/mesh/target.hpp"

namespace eofkit::results {
namespace {

bool have_the_same_entries(const dataset::Field& a, Index of_a, const dataset::Field& b, Index of_b) {
  return kept_labels(a, of_a) == kept_labels(b, of_b) && a.grid.axes[of_a].bounds == b.grid.axes[of_b].bounds;
}

/// The fields of a run have one target, so they can differ only in what they kept from their own files.
bool agree_on_target(const dataset::Field& a, const dataset::Field& b) {
  const std::vector<std::string> of_target =
      split(a.schema.attributes.text(dataset::target_variables_attribute), "\n");
  const bool is_one_file = a.files[0].path == b.files[0].path;
  std::vector<std::string> dimensions;  // Of the target.
  for (const std::string& name : of_target) {
    if (const Variable* variable = a.schema.find(name)) append(dimensions, variable->dimensions);
  }
  for (Index d = 0; d < std::ssize(a.grid.axes); ++d) {
    const dataset::Axis& axis = a.grid.axes[d];
    const auto same = b.grid.axis_of(axis.dimension);
    if (!same || is_one_file || std::ranges::count(dimensions, axis.dimension) > 0) continue;
    if (axis.centres.empty() || !have_the_same_entries(a, d, b, *same)) return false;
  }
  const std::vector<std::string> of_b = split(b.variable.attributes.text("coordinates"));
  return std::ranges::all_of(split(a.variable.attributes.text("coordinates")), [&](const std::string& name) {
    const Variable* variable = a.schema.find(name);
    if (variable == nullptr || std::ranges::count(of_b, name) == 0 || std::ranges::count(of_target, name) > 0)
      return true;
    // The thickness of layers is regridded for each field.
    return is_one_file &&
           std::ranges::find_first_of(variable->dimensions, dimensions) == variable->dimensions.end();
  });
}

/// Whether each name that both have means the same in both. Only axes are compared, so other coordinates have
/// to come from one file.
bool agree(const dataset::Field& a, const dataset::Field& b) {
  if (a.grid_path == b.grid_path && a.variable.has_named_dimensions()) return true;
  if (a.schema.attributes.has(dataset::target_variables_attribute) &&
      b.schema.attributes.has(dataset::target_variables_attribute))
    return agree_on_target(a, b);
  const auto is_rectilinear = [](const dataset::Field& field) {
    return field.variable.attributes.find("coordinates") == nullptr &&
           field.variable.attributes.find("grid_mapping") == nullptr &&
           std::ranges::none_of(field.grid.axes,
                                [](const dataset::Axis& axis) { return axis.centres.empty(); });
  };
  if (!is_rectilinear(a) || !is_rectilinear(b)) return false;
  for (Index d = 0; d < std::ssize(a.grid.axes); ++d) {
    const auto same = b.grid.axis_of(a.grid.axes[d].dimension);
    if (same && !have_the_same_entries(a, d, b, *same)) return false;
  }
  return true;
}

}  // namespace

const MapAxes& GridSet::add(const dataset::Field& field, const std::string& name) {
  const bool shares =
      std::ranges::all_of(with_own_names_,
                          [&](const dataset::Field* other) { return agree(field, *other); }) &&
      first_shared_ + with_own_names_.size() == grids_.size();
  std::vector<std::string> taken = taken_;
  if (!shares) taken.insert(taken.end(), names_.begin(), names_.end());
  MapAxes& grid =
      grids_.emplace_back(field, shares ? naming_ : naming_.avoiding(names_, "_" + name), std::move(taken));
  for (std::size_t i = first_shared_; i + 1 < grids_.size() && shares; ++i) grid.share_with(grids_[i]);
  if (shares) with_own_names_.push_back(&field);

  std::vector<Variable> variables = grid.coordinates();
  for (const Variable& variable : variables) names_.push_back(variable.name);
  variables.push_back(grid.variable(""));
  for (const Variable& variable : variables)
    names_.insert(names_.end(), variable.dimensions.begin(), variable.dimensions.end());
  return grid;
}

void GridSet::set_apart(const std::string& suffix) {
  append(taken_, names_);
  naming_ = naming_.avoiding(std::exchange(names_, {}), suffix);
  with_own_names_.clear();
  first_shared_ = grids_.size();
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
