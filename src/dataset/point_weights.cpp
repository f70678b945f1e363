#include "dataset/point_weights.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "cf/cell_geometry.hpp"
#include "dataset/row_table.hpp"
#include "dataset/values.hpp"

namespace eofkit::dataset {
namespace {

/// Calls `visit(i, value)` with a variable's value at each of `points`, reading only the blocks that hold
/// them.
void sample_variable(const Field& field, const std::string& name, std::span<const Index> points,
                     const std::function<void(Index, double)>& visit) {
  if (points.empty()) return;
  const Variable& variable = *field.schema.find(name);
  const Shape grid_strides = strides_of(field.grid.shape());
  Shape strides;  // Of the grid, along each of the variable's dimensions.
  for (const std::string& dimension : variable.dimensions) {
    strides.push_back(grid_strides[std::ranges::find(field.grid.axes, dimension, &Axis::dimension) -
                                   field.grid.axes.begin()]);
  }
  const auto position_within = [&](const Box& box, Index point) {
    Index position = 0;
    for (Index d = 0; d < variable.rank(); ++d) {
      position = position * box[d].size() + point / strides[d] % variable.shape[d] - box[d].begin;
    }
    return position;
  };

  const BlockGrid blocks = reading_blocks(variable);
  const Box all = whole(variable.shape);
  std::vector<Index> block_of;
  for (const Index point : points) block_of.push_back(blocks.block_at(position_within(all, point)));
  const auto array = storage::open_file(field.grid_path)->open(name);
  for (const Index block : std::set(block_of.begin(), block_of.end())) {
    const Box box = blocks.box(block);
    const std::vector<double> values = read_values(*array, variable, box);
    for (Index i = 0; i < std::ssize(points); ++i) {
      if (block_of[i] == block) visit(i, values[position_within(box, points[i])]);
    }
  }
}

void apply_geometry(const Field& field, const WeightRecipe& recipe, std::span<const Index> points,
                    std::span<double> weights) {
  const Shape strides = strides_of(field.grid.shape());
  for (const auto& [axis, factors] : recipe.along_axes) {
    for (std::size_t i = 0; i < points.size(); ++i)
      weights[i] *= factors[points[i] / strides[axis] % std::ssize(factors)];
  }
  const auto unusable = [&](const std::string& name, Index i, double value) {
    return input_error("{} is {} at {}, where {} has data. Correct it, or choose other --weights.", name,
                       std::isnan(value) ? "missing" : fmt::format("{:g}", value),
                       field.grid.describe_point(points[i]), field.variable.name);
  };
  if (!recipe.measure.empty()) {
    sample_variable(field, recipe.measure, points, [&](Index i, double size) {
      if (!(size >= 0)) throw unusable(recipe.measure, i, size);
      weights[i] *= size;
    });
  }
  if (!recipe.latitude_variable.empty()) {
    sample_variable(field, recipe.latitude_variable, points, [&](Index i, double latitude) {
      if (!cf::is_latitude(latitude)) throw unusable(recipe.latitude_variable, i, latitude);
      weights[i] *= cf::cos_latitude(latitude);
    });
  }
}

/// Rank 0 reads the table and broadcasts it in batches. An empty batch ends the stream, even after a fault.
void apply_row_table(const parallel::Communicator& comm, const WeightRecipe& recipe, Index rows,
                     std::span<const Index> points, std::span<double> weights) {
  constexpr Index batch_size = 64 * kibibyte;
  std::vector<RowRecord> batch;
  const auto share_batch = [&] {
    comm.broadcast(batch);
    for (const RowRecord& record : batch) {
      const auto found = std::ranges::lower_bound(points, record.row);
      if (found == points.end() || *found != record.row) continue;
      weights[found - points.begin()] =
          cf::cos_latitude(record.latitude) * (recipe.kind == Weights::volume ? record.thickness : 1);
    }
    return !std::exchange(batch, {}).empty();
  };
  std::exception_ptr fault;
  if (comm.is_root()) {
    try {
      read_row_table(recipe.row_table, rows, [&](const RowRecord& record) {
        batch.push_back(record);
        if (std::ssize(batch) == batch_size) share_batch();
      });
    } catch (const Error&) {
      fault = std::current_exception();
    }
  }
  while (share_batch()) {
  }
  comm.share_fault(fault);
}

}  // namespace

std::vector<double> weights_at(const parallel::Communicator& comm, const Field& field,
                               const WeightRecipe& recipe, std::span<const Index> points) {
  std::vector<double> weights(points.size(), 1.0);
  if (recipe.kind == Weights::none) return weights;
  if (recipe.row_table.empty()) {
    comm.agree([&] { about(field.grid_path, [&] { apply_geometry(field, recipe, points, weights); }); });
  } else {
    apply_row_table(comm, recipe, field.grid.axes[0].length, points, weights);
  }
  const double total = comm.sum(std::reduce(weights.begin(), weights.end()));
  comm.agree([&] {
    if (total > 0 && std::isfinite(total)) return;
    throw input_error("{}: the weights ({}) of the valid points sum to {:g}. Use --weights none.",
                      field.subject(), recipe.description, total);
  });
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace eofkit::dataset
