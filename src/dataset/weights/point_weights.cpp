#include "dataset/weights/point_weights.hpp"

#include <cmath>
#include <numeric>

#include "cf/cell_geometry.hpp"

namespace eofkit::dataset {
namespace {

void apply_sizes(const Field& field, const Sizes& sizes, std::span<const Index> points,
                 std::span<double> weights, const std::function<bool(Index)>& has_data) {
  const Shape grid = field.grid.shape();
  const Shape strides = strides_of(grid);
  for (const auto& [axis, factors] : sizes.along_axes) {
    for (std::size_t i = 0; i < points.size(); ++i)
      weights[i] *= factors[points[i] / strides[axis] % grid[axis]];
  }
  if (sizes.factors.empty() || points.empty()) return;
  const View view = field.open_grid();
  for (const CellFactor& factor : sizes.factors) {
    const std::string name = factor.variables.empty() ? "its levels" : factor.variables[0];
    for_each_point(evaluate(factor, field, view), grid, points, [&](Index i, double size) {
      const bool is_usable = size >= 0 && std::isfinite(size);
      weights[i] *= is_usable ? size : NAN;
      if (is_usable || !has_data || !has_data(i)) return;
      throw input_error(
          "{}{} is {} at {}, where {} has data. Correct it, give the cells' sizes with <grid>, or choose "
          "other <weights>.",
          factor.rule == CellFactor::Rule::value ? "" : "the weight from ",
          name == weights_alias ? field.options.weight_variable.value().text : name,
          std::isnan(size) ? "missing" : fmt::format("{:g}", size), field.grid.describe_point(points[i]),
          field.variable.name);
    });
  }
}

}  // namespace

std::vector<double> sizes_at(const parallel::Communicator& comm, const Field& field,
                             const WeightRecipe& recipe, std::span<const Index> points,
                             const std::function<bool(Index)>& has_data) {
  std::vector<double> weights(points.size(), 1.0);
  if (recipe.kind == Weights::none) return weights;
  if (recipe.sizes.is_found()) {
    comm.agree([&] {
      about(field.grid_path, [&] { apply_sizes(field, recipe.sizes, points, weights, has_data); });
    });
  } else {
    for_each_own_row(comm, field.input.row_coordinates, field.grid.axes[0].length, points,
                     [&](Index i, const RowRecord& record) {
                       weights[i] = cf::cos_latitude(record.latitude) *
                                    (recipe.kind == Weights::volume ? record.thickness : 1);
                     });
  }
  return weights;
}

std::vector<double> weights_at(const parallel::Communicator& comm, const Field& field,
                               const WeightRecipe& recipe, std::span<const Index> points,
                               std::span<const double> squares) {
  std::vector<double> weights =
      sizes_at(comm, field, recipe, points, [&](Index i) { return squares.empty() || squares[i] > 0; });
  std::ranges::replace_if(
      weights, [](double weight) { return std::isnan(weight); }, 0.0);
  if (recipe.kind == Weights::none) return weights;
  const double total = comm.sum(std::reduce(weights.begin(), weights.end()));
  comm.agree([&] {
    if (total > 0 && std::isfinite(total)) return;
    throw input_error("{}: the weights ({}) of the valid points sum to {:g}. Use <weights none>.",
                      field.subject(), recipe.description, total);
  });
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace eofkit::dataset
