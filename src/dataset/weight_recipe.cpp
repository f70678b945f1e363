#include "dataset/weight_recipe.hpp"

#include <cmath>

#include "cf/cell_geometry.hpp"
#include "core/text.hpp"
#include "dataset/row_table.hpp"

namespace eofkit::dataset {
namespace {

using cf::Role;

WeightRecipe from_row_table(const Field& field, Weights wanted, const std::string& path, Journal& journal) {
  const std::vector<Axis>& axes = field.grid.axes;
  if (axes.size() != 1 || axes[0].role != Role::other) {
    throw input_error("{} is not a bare matrix, so --row-coords {} does not apply. Leave the option out.",
                      field.subject(), path);
  }
  const RowTableColumns columns = read_row_table(path, axes[0].length, [](const RowRecord&) {});
  if (!columns.unused.empty())
    journal.notice(fmt::format("{}: these columns are not used: {}.", path, join(columns.unused)));
  if (wanted == Weights::none) return {.description = "none"};
  if (wanted == Weights::volume && !columns.has_thickness) {
    throw input_error(
        "{}: --weights volume needs a column named thickness. Add one, or use --weights coslat.", path);
  }
  if (wanted == Weights::automatic) wanted = columns.has_thickness ? Weights::volume : Weights::coslat;
  const char* name = wanted == Weights::volume ? "volume, as cos(latitude) times thickness"
                     : wanted == Weights::area ? "area, as cos(latitude)"
                                               : "coslat";
  return {.kind = wanted, .description = fmt::format("{} from {}", name, path), .row_table = path};
}

/// Builds a recipe from the field's own coordinates and cell measures.
class GeometricRecipe {
 public:
  GeometricRecipe(const Field& field, Journal& journal) : field_(field), journal_(journal) {}

  WeightRecipe make(Weights wanted) {
    recipe_.kind = wanted == Weights::automatic ? automatic_choice() : wanted;
    switch (recipe_.kind) {
      case Weights::coslat: add_coslat(); break;
      case Weights::area: add_area(); break;
      case Weights::volume: add_volume(); break;
      default: recipe_.description = "none" + reason_for_none_; return recipe_;
    }
    if (wanted == Weights::automatic) note_unweighted_axes();
    const char* name = recipe_.kind == Weights::coslat ? "coslat"
                       : recipe_.kind == Weights::area ? "area"
                                                       : "volume";
    recipe_.description = fmt::format("{}, from {}", name, join(sources_));
    return recipe_;
  }

 private:
  [[nodiscard]] std::optional<Index> axis_for(Role role) const {
    std::optional<Index> found;
    for (Index d = 0; d < std::ssize(field_.grid.axes); ++d) {
      const Axis& axis = field_.grid.axes[d];
      if (axis.role != role || (found && axis.length == 1)) continue;
      if (found && field_.grid.axes[*found].length > 1) {
        throw input_error(
            "the axes {} and {} are of the same kind, so cells have no size. Use --weights none.",
            field_.grid.axes[*found].dimension, axis.dimension);
      }
      found = d;
    }
    return found;
  }

  /// A latitude that is not an axis: one that the field names, or else any that lies on its points.
  [[nodiscard]] const Variable* auxiliary_latitude() const {
    const auto is_latitude = [](const Variable& variable) {
      return variable.rank() > 0 && is_numeric(variable.type) && cf::role_of(variable).role == Role::latitude;
    };
    for (const Variable* named : cf::referenced(field_.schema, field_.variable, "coordinates")) {
      if (is_latitude(*named)) return named;
    }
    for (const Variable& variable : field_.schema.variables) {
      if (is_latitude(variable) && field_.grid.carries(variable)) return &variable;
    }
    return nullptr;
  }

  [[nodiscard]] const Variable* measure(std::string_view kind) const {
    const Variable* variable =
        field_.schema.resolve(cf::measure_name(field_.variable, kind), field_.variable);
    return variable != nullptr && is_numeric(variable->type) ? variable : nullptr;
  }

  Weights automatic_choice() {
    const bool has_axes = axis_for(Role::latitude) || axis_for(Role::longitude);
    if (!has_axes && cf::holds_stations(field_.schema)) {
      reason_for_none_ = ", since the points are stations";
      return Weights::none;
    }
    if (!has_axes && auxiliary_latitude() == nullptr && measure("area") == nullptr &&
        measure("volume") == nullptr) {
      reason_for_none_ = ", since the points have no latitudes";
      return Weights::none;
    }
    const auto vertical = axis_for(Role::vertical);
    return vertical && field_.grid.axes[*vertical].length > 1 ? Weights::volume : Weights::area;
  }

  void note_unweighted_axes() const {
    const Variable* cells = field_.schema.find(recipe_.measure);
    for (const Axis& axis : field_.grid.axes) {
      if (axis.role != Role::other || axis.length == 1 ||
          (cells != nullptr && cells->axis_of(axis.dimension)))
        continue;
      journal_.notice(fmt::format(
          "{} is not marked as latitude, longitude or a vertical axis, so its {} entries weigh the same.",
          axis.dimension, axis.length));
    }
  }

  [[nodiscard]] const Axis& checked_axis(Index position) const {
    const Axis& axis = field_.grid.axes[position];
    for (const double centre : axis.centres) {
      if (!std::isfinite(centre) || (axis.role == Role::latitude && !cf::is_latitude(centre))) {
        throw input_error(
            "the coordinate {} holds {:g}, so cells have no size. Correct it, or use --weights none.",
            axis.dimension, centre);
      }
    }
    return axis;
  }

  void add_cell_sizes(Index position) {
    const Axis& axis = checked_axis(position);
    cf::CellSizes cells = cf::cell_sizes(axis.role, axis.centres, axis.bounds);
    if (cells.source == cf::CellSizes::Source::midpoints_despite_bounds) {
      journal_.notice(fmt::format("{}: the bounds of {} do not enclose its values, and are ignored.",
                                  field_.grid_path, axis.dimension));
    }
    if (axis.role == Role::longitude && axis.length > 2 &&
        std::abs(std::remainder(axis.centres.back() - axis.centres.front(), 360.0)) < 1e-4) {
      journal_.notice(fmt::format("{}: the first and last {} are the same meridian, which counts twice.",
                                  field_.grid_path, axis.dimension));
    }
    sources_.push_back(fmt::format("{} {}", base_name(axis.dimension),
                                   cells.source == cf::CellSizes::Source::bounds ? "bounds" : "midpoints"));
    recipe_.along_axes.push_back({position, std::move(cells.sizes)});
  }

  std::string usable(const Variable& variable) {
    if (!field_.grid.carries(variable)) {
      throw input_error(
          "{} varies in time or lies on other points, so it cannot give weights. Choose other --weights.",
          variable.name);
    }
    sources_.push_back(variable.name);
    return variable.name;
  }

  void add_coslat() {
    if (const auto position = axis_for(Role::latitude)) {
      const Axis& axis = checked_axis(*position);
      std::vector<double> cosines(axis.length);
      std::ranges::transform(axis.centres, cosines.begin(), cf::cos_latitude);
      recipe_.along_axes.push_back({*position, std::move(cosines)});
      sources_.push_back(base_name(axis.dimension));
    } else if (const Variable* latitude = auxiliary_latitude()) {
      recipe_.latitude_variable = usable(*latitude);
    } else {
      throw input_error(
          "--weights coslat needs latitudes, and there are none. Give --row-coords, or use --weights none.");
    }
  }

  void add_area() {
    if (const Variable* areas = measure("area")) {
      recipe_.measure = usable(*areas);
      return;
    }
    const auto latitude = axis_for(Role::latitude);
    const auto longitude = axis_for(Role::longitude);
    if (!latitude && auxiliary_latitude() != nullptr) {
      throw input_error(
          "the grid is not rectilinear and the file has no cell areas. Choose --weights coslat or --weights "
          "none.");
    }
    if (!latitude && !longitude) {
      throw input_error(
          "cell areas need latitudes and longitudes, and there are none. Give --row-coords, or use --weights "
          "none.");
    }
    const auto unknown = std::ranges::find_if(
        field_.grid.axes, [](const Axis& axis) { return axis.role == Role::other && axis.length > 1; });
    if (!latitude && unknown != field_.grid.axes.end()) {
      throw input_error(
          "it has longitudes but no latitudes. If {} is latitude, give it values and the units "
          "degrees_north; or use --weights none.",
          unknown->dimension);
    }
    if (latitude) add_cell_sizes(*latitude);
    if (longitude) add_cell_sizes(*longitude);
  }

  void add_volume() {
    if (const Variable* volumes = measure("volume")) {
      recipe_.measure = usable(*volumes);
      return;
    }
    const auto vertical = axis_for(Role::vertical);
    if (!vertical)
      throw input_error("--weights volume needs a vertical axis, and there is none. Use --weights area.");
    add_area();
    add_cell_sizes(*vertical);
  }

  const Field& field_;
  Journal& journal_;
  WeightRecipe recipe_;
  std::vector<std::string> sources_;
  std::string reason_for_none_;
};

}  // namespace

WeightRecipe choose_weights(const Field& field, Weights wanted, const std::string& row_table,
                            Journal& journal) {
  if (!row_table.empty()) return from_row_table(field, wanted, row_table, journal);
  return about(field.subject(), [&] { return GeometricRecipe(field, journal).make(wanted); });
}

}  // namespace eofkit::dataset
