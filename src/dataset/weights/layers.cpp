#include "dataset/weights/layers.hpp"

#include "cf/cell_geometry.hpp"
#include "cf/units.hpp"
#include "core/text.hpp"
#include "dataset/weights/cell_sizes.hpp"

namespace eofkit::dataset {
namespace {

/// As CMIP gives them, in cubic and square metres.
bool has_volumes_and_areas(const Field& field) {
  const auto is_in = [&](const Sizes& sizes, const char* units) {
    return sizes.factors.size() == 1 &&
           cf::are_same_units(field.schema.find(sizes.factors[0].variables[0])->attributes.text("units"),
                              units);
  };
  return is_in(stated_volumes(field), "m3") && is_in(stated_areas(field), "m2");
}

/// If cells have a thickness of their own, a layer's is the share of it that counts, and `parts` is the same
/// in the axis's units.
Layers from_axis(const Field& field, Index position, const spec::Levels& range, bool has_own_thickness,
                 Journal& journal) {
  const Axis& axis = field.grid.axes[position];
  (void)sizes_along(field, position, journal);  // Checks the coordinate and its bounds.
  const cf::CellSizes sizes = cf::cell_sizes(cf::Role::vertical, axis.centres, axis.bounds);
  if (axis.length == 1 && !has_own_thickness && sizes.source != cf::CellSizes::Source::bounds)
    throw input_error("it has one level and no bounds, so that has no thickness. Leave <vertical> out.");
  const cf::Interval wanted = range ? cf::Interval(*range) : cf::Interval();
  const std::string words = range ? range->words : "";
  Layers layers{position, std::vector<double>(axis.length), axis.levels.units};
  layers.parts.resize(axis.length);
  cf::Interval whole = {HUGE_VAL, -HUGE_VAL};
  cf::Interval kept = whole;
  Index count = 0;
  for (const Index level : field.kept_indices(position)) {
    const auto [low, high] = std::minmax({axis.levels.factor * sizes.cells[level].low + 0.0,
                                          axis.levels.factor * sizes.cells[level].high + 0.0});
    whole = {std::min(whole.low, low), std::max(whole.high, high)};
    const cf::Interval part = {std::max(low, wanted.low), std::min(high, wanted.high)};
    if (part.high - part.low <= 1e-5 * (high - low)) continue;  // At most the rounding of an edge.
    layers.thicknesses[level] = (part.high - part.low) / (has_own_thickness ? high - low : 1);
    layers.parts[level] = {part.low - low,
                           high - part.high > 1e-5 * (high - low) ? part.high - low : HUGE_VAL};
    kept = {std::min(kept.low, part.low), std::max(kept.high, part.high)};
    ++count;
  }
  if (count == 0) {
    throw input_error(
        "{} holds no part of its layers, which run from {:g} to {:g} {}. Give a range within that.", words,
        whole.low, whole.high, layers.units);
  }
  const auto beyond = [](double distance) { return std::isfinite(distance) ? distance : 0; };
  if (beyond(kept.low - wanted.low) + beyond(wanted.high - kept.high) > 0.01 * (kept.high - kept.low))
    journal.notice("{} reaches beyond the layers of {}, which give only {:g} to {:g} {}.", words,
                   field.variable.name, kept.low, kept.high, layers.units);
  layers.range = kept;
  layers.description =
      fmt::format("{}, from {:g} to {:g} {}", counted(count, "layer"), kept.low, kept.high, layers.units);
  return layers;
}

}  // namespace

bool is_physical_range(const spec::Levels& range, const Axis& axis) {
  if (!range || is_one_of(axis.levels.units, {"m", "hPa", "dbar"})) return false;
  const auto is_large = [](double value) { return std::isfinite(value) && std::abs(value) > 1.5; };
  return std::ranges::none_of(axis.centres, is_large) && (is_large(range->low) || is_large(range->high));
}

std::string unknown_thickness(const Axis& axis, const std::optional<LevelFormula>& formula) {
  return formula
             ? fmt::format("the thickness of its layers follows from the formula_terms of {}, and needs {}.",
                           axis.coordinate, formula->lacking)
             : fmt::format("{} only numbers its levels, so they need depths or a thickness such as thkcello.",
                           axis.coordinate);
}

std::optional<Index> level_axis(const Field& field) {
  const std::vector<Axis>& axes = field.grid.axes;
  if (const auto is_stack =
          [](const Axis& axis) { return axis.role == cf::Role::vertical && axis.length > 1; };
      std::ranges::count_if(axes, is_stack) > 1)
    return std::nullopt;
  if (const auto vertical = field.grid.axis_for(cf::Role::vertical)) return vertical;
  const Sizes stated = stated_thicknesses(field);
  const Variable* thickness = stated.is_found() ? field.schema.find(stated.factors[0].variables[0]) : nullptr;
  const Variable* latitude = field.schema.find(field.grid.latitude);
  for (Index d = 0; d < std::ssize(axes) && thickness != nullptr; ++d) {
    const bool is_horizontal = axes[d].role != cf::Role::other ||
                               (latitude == nullptr ? !field.grid.axis_for(cf::Role::latitude)
                                                    : latitude->axis_of(axes[d].dimension).has_value());
    if (!is_horizontal && thickness->axis_of(axes[d].dimension)) return d;
  }
  return std::nullopt;
}

Layers layers_within(const Field& field, const spec::Levels& range, Journal& journal) {
  const auto position = level_axis(field);
  if (!position) {
    throw input_error(
        "<vertical> needs levels along an axis of their own, with a coordinate or with thicknesses, and "
        "there are none. Give them with <grid>, or leave the option out.");
  }
  const Axis& axis = field.grid.axes[*position];
  const bool has_coordinate = axis.role == cf::Role::vertical;
  Sizes stated = stated_thicknesses(field);
  const bool is_volume_over_area = !stated.is_found() && has_volumes_and_areas(field);
  if (is_volume_over_area) (stated = stated_volumes(field)).multiply(stated_areas(field));
  const std::optional<LevelFormula> formula = stated.is_found() ? std::nullopt : level_formula(field);
  if (!stated.is_found() && (formula ? !formula->lacking.empty() : numbers_levels(field, axis)))
    throw input_error("{} Give that with <grid>.", unknown_thickness(axis, formula));
  if (!stated.is_found() && !formula) return from_axis(field, *position, range, false, journal);
  // Without bounds in metres or hPa, the levels' own values say little of where their faces are.
  const bool is_measured = has_coordinate && is_one_of(axis.levels.units, {"m", "hPa", "dbar"});
  const bool cuts_by_sum = range && !formula && !(is_measured && !axis.bounds.empty()) && axis.length > 1 &&
                           field.kept_count(*position) == axis.length &&
                           (!has_coordinate || std::abs(axis.centres[0]) < std::abs(axis.centres[1]));
  if (range && !cuts_by_sum &&
      (!has_coordinate || (!formula && (is_physical_range(range, axis) || numbers_levels(field, axis)))))
    throw input_error("<level> needs depths or pressures, and {} has none. Select with <isel>.",
                      axis.dimension);

  // A formula cuts each column at the range itself.
  const bool cuts_columns =
      formula && (is_physical_range(range, axis) || is_one_of(axis.levels.units, {"m", "hPa"}) ||
                  std::ranges::max(axis.centres) > 1.5);
  Layers layers{*position, std::vector<double>(axis.length, 1.0)};
  layers.parts.assign(axis.length, {0});
  layers.description = counted(field.kept_count(*position), "layer");
  if (has_coordinate && !cuts_columns && !cuts_by_sum)
    layers = from_axis(field, *position, range, true, journal);
  if (formula) {
    layers.range = cuts_columns && range ? cf::Interval(*range) : cf::Interval();
    layers.variables = formula->surfaces;
    layers.formula = formula;
    layers.units = formula->units;
    layers.parts.assign(axis.length, {0});
    layers.description += ", by the formula of " + axis.coordinate;
    return layers;
  }
  for (const CellFactor& factor : stated.factors) layers.variables.push_back(factor.variables[0]);
  const Variable& thickness = *field.schema.find(layers.variables[0]);
  const cf::LevelScale scale =
      is_volume_over_area ? cf::LevelScale{1, "m"} : cf::level_scale(thickness, std::array{1.0});
  layers.is_volume_over_area = is_volume_over_area;
  layers.cuts_by_sum = cuts_by_sum;
  if (cuts_by_sum) {
    layers.range = range.value();
    if (is_measured) layers.units = axis.levels.units;
    // No layer strays this far from its level, so the rest need not be read.
    for (Index k = 1; k < axis.length && is_measured; ++k)
      layers.thicknesses[k] =
          std::abs(axis.levels.factor * axis.centres[k - 1]) < 4 * layers.range.high ? 1 : 0;
    layers.description = fmt::format("{:g} to {:g}", std::max(0.0, layers.range.low), layers.range.high);
  }
  // A partial cell is the top of its layer.
  const bool is_comparable = has_coordinate && (scale.units == layers.units || scale.units.empty());
  if (!is_comparable) layers.parts.assign(axis.length, {0});
  for (double& share : layers.thicknesses) share = scale.factor * (is_comparable && share > 0 ? 1 : share);
  if (!scale.units.empty()) layers.units = scale.units;
  layers.description += ", by " + join(stated.sources, " and ");
  return layers;
}

Field collapse(Field& field, const Layers& layers) {
  const Index axis = layers.axis;
  field.selection.points.keep_along(axis, field.grid.axes[axis].length,
                                    [&](Index level) { return layers.thicknesses[level] > 0; });
  field.selected_points = field.selection.points.count_in(whole(field.grid.shape()));

  Field columns = field;
  const bool is_before_time = axis < field.sample_axis.position;
  columns.variable = without_axis(field.variable, is_before_time ? axis : axis + 1);
  columns.sample_axis.position -= is_before_time ? 1 : 0;
  columns.grid.axes = without(field.grid.axes, axis);
  columns.selection.points.remove_axis(axis);
  columns.selection.turned_axis -= columns.selection.turned_axis > axis ? 1 : 0;
  columns.halos.remove_axis(axis);
  columns.selected_points = columns.selection.points.count_in(whole(columns.grid.shape()));
  columns.variable.attributes.set("cell_measures", "area: " + cf::measure_name(field.variable, "area"));
  if (const Variable* weights = field.schema.find(weights_alias);
      weights != nullptr && !columns.grid.carries(*weights))
    throw input_error("{} has levels, and under <vertical> the field has none. Give areas.",
                      field.options.weight_variable.value().words);
  if (field.selected_points == 0)
    throw input_error("the mask has no point in those layers. Widen the selection.");
  return columns;
}

}  // namespace eofkit::dataset
