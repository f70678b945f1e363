#include "results/fields/cell_measures.hpp"

#include <cmath>

#include "cf/cell_geometry.hpp"

namespace eofkit::results {
namespace {

using dataset::CellFactor;
using dataset::Field;

/// What a command that weights would refuse is no fault here.
template <class Find>
auto unless_refused(Find find) -> decltype(find()) {
  try {
    return find();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return {};
  }
}

bool is_cropped(const Field& field, Index axis) {
  return field.kept_count(axis) < field.grid.axes[axis].length;
}

bool is_on_grid(const Field& field, const std::string& name) {
  const Variable* variable = field.schema.find(name);
  return variable != nullptr && field.grid.carries(*variable);
}

/// Returns the name of the measure, if it is one variable.
std::string add_stated(const Field& field, dataset::Sizes (*stated)(const Field&),
                       std::vector<std::string>& names) {
  const std::vector<CellFactor> factors = unless_refused([&] { return stated(field); }).factors;
  for (const CellFactor& factor : factors) {
    if (!is_on_grid(field, factor.variables[0])) return "";
  }
  for (const CellFactor& factor : factors) names.push_back(factor.variables[0]);
  return factors.size() == 1 ? names.back() : "";
}

/// None unless the kept centres alone would give the cells other relative sizes.
std::vector<double> needed_edges(const Field& field, Index position) {
  const dataset::Axis& axis = field.grid.axes[position];
  const cf::Role role = axis.role == cf::Role::rotated_latitude    ? cf::Role::latitude
                        : axis.role == cf::Role::rotated_longitude ? cf::Role::longitude
                                                                   : axis.role;
  if (axis.centres.empty() || !axis.bounds.empty() || !is_cropped(field, position) ||
      !std::ranges::all_of(axis.centres, [](double centre) { return std::isfinite(centre); }))
    return {};
  const dataset::Selection& selection = field.selection;
  const cf::CellSizes all = cf::cell_sizes(role, axis.centres, {});
  std::vector<double> centres;
  std::vector<double> sizes;
  std::vector<double> edges;
  for (Index entry = 0; entry < field.kept_count(position); ++entry) {
    const Index index = selection.stored_index(position, axis.length, entry);
    const double shift = position == selection.turned_axis ? selection.longitude_shift(field.grid, index) : 0;
    centres.push_back(axis.centres[index] + shift);
    sizes.push_back(all.sizes[index]);
    edges.insert(edges.end(), {all.cells[index].low + shift, all.cells[index].high + shift});
    if (axis.centres.front() > axis.centres.back()) std::swap(edges.back(), edges.rbegin()[1]);
  }
  const std::vector<double> own = cf::cell_sizes(role, centres, {}).sizes;
  const auto agree = [&](double a, double b) {
    return std::abs(a * own[0] - b * sizes[0]) <= 1e-9 * a * own[0];
  };
  return std::ranges::equal(sizes, own, agree) ? std::vector<double>() : edges;
}

/// Whether coordinates, bounds and copied measures give these sizes again.
bool follow_from_copies(const Field& field, const dataset::Sizes& sizes) {
  const auto follows_along = [&](const dataset::Sizes::AlongAxis& along) {
    return !field.grid.axes[along.axis].centres.empty() || !is_cropped(field, along.axis);
  };
  const auto follows = [&](const CellFactor& factor) {
    if (factor.rule == CellFactor::Rule::corners) return true;
    if (factor.rule == CellFactor::Rule::neighbours)
      return std::ranges::none_of(field.schema.find(factor.variables[0])->dimensions, [&](const auto& name) {
        return is_cropped(field, field.grid.axis_of(name).value());
      });
    return factor.rule <= CellFactor::Rule::cosine && is_on_grid(field, factor.variables[0]);
  };
  return sizes.is_found() && std::ranges::all_of(sizes.along_axes, follows_along) &&
         std::ranges::all_of(sizes.factors, follows);
}

}  // namespace

CellMeasures cell_measures_of(const Field& field) {
  CellMeasures measures;
  measures.area = add_stated(field, dataset::stated_areas, measures.copied);
  measures.volume = add_stated(field, dataset::stated_volumes, measures.copied);
  add_stated(field, dataset::stated_thicknesses, measures.copied);
  for (Index axis = 0; axis < std::ssize(field.grid.axes); ++axis) {
    if (std::vector<double> edges = needed_edges(field, axis); !edges.empty())
      measures.edges.push_back({field.grid.axes[axis].coordinate, std::move(edges)});
  }
  Journal silent;
  dataset::WeightRecipe recipe =
      unless_refused([&] { return dataset::choose_weights(field, Weights::automatic, silent); });
  if (!follow_from_copies(field, recipe.sizes)) measures.weights = std::move(recipe);
  return measures;
}

}  // namespace eofkit::results
