#include "transform/maps/transform_list.hpp"

#include <cmath>

namespace eofkit::transform {
namespace {

/// Whether they are the same in the same order, to within round-off.
bool are_same_axes(std::span<const dataset::Axis> a, std::span<const dataset::Axis> b) {
  const auto are_near = [](double x, double y) { return !(std::abs(x - y) > 1e-4 + 1.2e-7 * std::abs(x)); };
  return std::ranges::equal(a, b, [&](const dataset::Axis& x, const dataset::Axis& y) {
    return x.length == y.length && x.role == y.role && std::ranges::equal(x.centres, y.centres, are_near);
  });
}

}  // namespace

Operand TransformRequest::varying_operand(const dataset::Field& source, const std::vector<std::string>& files,
                                          const std::string& name, std::optional<Index> level_axis) const {
  spec::Input own = source.input;
  own.variables = {name};
  if (level_axis) own.mask.reset();
  auto field = std::make_shared<const dataset::Field>(open({files, own, {.is_one_of_several = true}}));
  if (!are_same_axes(level_axis ? without(source.grid.axes, *level_axis) : source.grid.axes,
                     field->grid.axes))
    throw parallel::SharedError(
        input_error("{}{} varies in time, and is not on the axes of {}{}. Regrid it first.", field->subject(),
                    describe_shape(field->variable), source.variable.name, describe_shape(source.variable)));
  return {.varying = std::move(field)};
}

}  // namespace eofkit::transform
