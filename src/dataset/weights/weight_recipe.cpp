#include "dataset/weights/weight_recipe.hpp"

#include "core/text.hpp"
#include "dataset/weights/layers.hpp"

namespace eofkit::dataset {
namespace {

using cf::Role;

WeightRecipe from_row_table(const Field& field, Weights wanted) {
  const std::string& path = field.input.row_coordinates;
  if (wanted == Weights::volume && !field.rows.has_thickness)
    throw input_error(
        "{}: <weights volume> needs a column named thickness. Add one, or use <weights coslat>.", path);
  if (wanted == Weights::automatic) wanted = field.rows.has_thickness ? Weights::volume : Weights::coslat;
  const char* name = wanted == Weights::volume ? "volume, as cos(latitude) times thickness"
                     : wanted == Weights::area ? "area, as cos(latitude)"
                                               : "coslat";
  return {wanted, fmt::format("{} from {}", name, path)};
}

WeightRecipe named(Weights kind, const char* name, Sizes sizes) {
  return {kind, fmt::format("{}, from {}", name, join(sizes.sources)), std::move(sizes)};
}

/// Builds a recipe from the field's coordinates and cell measures.
class GeometricRecipe {
 public:
  GeometricRecipe(const Field& field, Journal& journal)
      : field_(field), grid_(field.grid), journal_(journal) {}

  WeightRecipe make(Weights wanted) {
    if (wanted == Weights::coslat) return named(wanted, "coslat", cosines());
    if (wanted == Weights::area) return named(wanted, "area", areas());
    if (wanted == Weights::volume) return named(wanted, "volume", volumes(false));
    const bool has_axes = grid_.axis_for(Role::latitude) || grid_.axis_for(Role::longitude);
    if (!has_axes && cf::holds_stations(field_.schema, field_.variable))
      return {.description = "none, since the points are stations"};
    if (!has_axes && grid_.latitude.empty() && !stated_areas(field_).is_found() &&
        !stated_volumes(field_).is_found() && !areas_from_coordinates(field_, journal_).is_found())
      return without_geography();
    WeightRecipe recipe =
        has_several_levels() ? named(Weights::volume, "volume", volumes(true)) : make(Weights::area);
    note_unweighted_axes(recipe.sizes);
    return recipe;
  }

 private:
  WeightRecipe without_geography() {
    const bool names_a_grid = !cf::measure_name(field_.variable, "area").empty() ||
                              !field_.variable.attributes.text("coordinates").empty() ||
                              field_.variable.attributes.has("number_of_grid_in_reference") ||
                              field_.schema.attributes.has("on_a_sphere");
    if (names_a_grid)
      journal_.notice(
          "The file has no latitudes or cell areas, so all cells weigh the same. If a grid file has them, "
          "give it with <grid>.");
    if (grid_.axis_for(Role::vertical) && has_several_levels())
      return named(Weights::volume, "thickness", thicknesses(true));
    return {.description = "none, since the points have no latitudes"};
  }

  [[nodiscard]] bool has_several_levels() const {
    if (const auto vertical = grid_.axis_for(Role::vertical)) return grid_.axes[*vertical].length > 1;
    // Without a vertical coordinate, a measure may still run along an axis that no latitude does.
    const Sizes stated =
        stated_volumes(field_).is_found() ? stated_volumes(field_) : stated_thicknesses(field_);
    Sizes level = stated_areas(field_);
    level.multiply(cosines_of_latitude(field_));
    for (Index d = 0; d < std::ssize(grid_.axes); ++d) {
      if (grid_.axes[d].role == Role::other && grid_.axes[d].length > 1 && varies_along(stated, d) &&
          !varies_along(level, d))
        return true;
    }
    return false;
  }

  [[nodiscard]] bool varies_along(const Sizes& sizes, Index axis) const {
    const auto has_axis = [&](const std::string& name) {
      return field_.schema.find(name)->axis_of(grid_.axes[axis].dimension).has_value();
    };
    return std::ranges::count(sizes.along_axes, axis, &Sizes::AlongAxis::axis) > 0 ||
           std::ranges::any_of(sizes.factors, [&](const CellFactor& factor) {
             return std::ranges::any_of(factor.variables, has_axis);
           });
  }

  void note_unweighted_axes(const Sizes& sizes) const {
    for (Index d = 0; d < std::ssize(grid_.axes); ++d) {
      const Axis& axis = grid_.axes[d];
      if (axis.role != Role::other || field_.kept_count(d) == 1 || varies_along(sizes, d)) continue;
      journal_.notice(
          "{} is not marked as latitude, longitude or a vertical axis, so its {} entries are points that "
          "weigh the same. If they are members of an ensemble, <sample-dim {}> makes them samples.",
          axis.dimension, axis.length, base_name(axis.dimension));
    }
  }

  [[nodiscard]] Sizes cosines() const {
    Sizes sizes = cosines_of_latitude(field_);
    if (sizes.is_found()) return sizes;
    throw input_error(
        "<weights coslat> needs latitudes, and there are none. Give <grid> or <row-coords>, or use <weights "
        "none>.");
  }

  [[nodiscard]] Sizes areas() const {
    Sizes sizes = stated_areas(field_);
    if (!sizes.is_found()) sizes = areas_from_coordinates(field_, journal_);
    if (sizes.is_found()) return sizes;
    if (!grid_.latitude.empty()) {
      throw input_error(
          "the grid is not rectilinear, and there are no cell areas or corners. Give a file that has them "
          "with <grid>, or choose <weights coslat> or <weights none>.");
    }
    const auto longitude = grid_.axis_for(Role::longitude);
    if (!longitude) {
      throw input_error(
          "cell areas need latitudes and longitudes, and there are none. Give <grid> or <row-coords>, or use "
          "<weights none>.");
    }
    const auto unknown = std::ranges::find_if(
        grid_.axes, [](const Axis& axis) { return axis.role == Role::other && axis.length > 1; });
    if (unknown == grid_.axes.end()) return sizes_along(field_, *longitude, journal_);
    throw input_error(
        "it has longitudes but no latitudes. If {} is latitude, give it values and the units degrees_north; "
        "or use <weights none>.",
        unknown->dimension);
  }

  /// If `is_default`, levels whose true thickness cannot be had are an error. Otherwise their own values
  /// serve.
  [[nodiscard]] Sizes thicknesses(bool is_default) const {
    if (Sizes stated = stated_thicknesses(field_); stated.is_found()) return stated;
    const auto vertical = grid_.axis_for(Role::vertical);
    if (!vertical)
      throw input_error("<weights volume> needs a vertical axis, and there is none. Use <weights area>.");
    const Axis& axis = grid_.axes[*vertical];
    const std::optional<LevelFormula> formula = level_formula(field_);
    if (formula && formula->lacking.empty())
      return {.factors = {{CellFactor::Rule::formula, formula->surfaces, *formula}},
              .sources = {"the formula of " + base_name(axis.coordinate)}};
    if (is_default && field_.kept_count(*vertical) > 1 && (formula || numbers_levels(field_, axis))) {
      throw input_error(
          "{} Give that with <grid>, or weigh by the values of {} with <weights volume>. With <weights "
          "area>, all levels count alike.",
          unknown_thickness(axis, formula), axis.coordinate);
    }
    if (!cf::measures_levels(*field_.schema.find(axis.coordinate))) {
      journal_.notice(
          "{} is not in units of length or pressure, so thickness is taken from its own values. <weights "
          "FILE:VAR> takes true volumes.",
          axis.coordinate);
    }
    return sizes_along(field_, *vertical, journal_);
  }

  [[nodiscard]] Sizes volumes(bool is_default) const {
    if (Sizes stated = stated_volumes(field_); stated.is_found()) return stated;
    const Sizes layers = thicknesses(is_default);
    Sizes sizes = areas();
    sizes.multiply(layers);
    return sizes;
  }

  const Field& field_;
  const Grid& grid_;
  Journal& journal_;
};

}  // namespace

Weights weights_of_an_index(const Field& field) {
  const bool has_no_cells =
      !field.input.row_coordinates.empty() || cf::holds_stations(field.schema, field.variable);
  return has_no_cells || is_regular(field.grid) ? Weights::coslat : Weights::area;
}

WeightRecipe choose_weights(const Field& field, Weights wanted, Journal& journal) {
  if (wanted == Weights::none) return {.description = "none"};
  if (wanted == Weights::variable)
    return {wanted,
            field.options.weight_variable.value().text,
            {.factors = {{CellFactor::Rule::value, {weights_alias}}},
             .sources = {field.options.weight_variable.value().text}}};
  if (!field.input.row_coordinates.empty()) return from_row_table(field, wanted);
  return about(field.subject(), [&] { return GeometricRecipe(field, journal).make(wanted); });
}

}  // namespace eofkit::dataset
