#include "output/coordinates.hpp"

#include "cf/time_units.hpp"
#include "core/text.hpp"
#include "dataset/values.hpp"

namespace eofkit::output {

Coordinates::Coordinates(const dataset::Field& field, std::span<const dataset::Sample> samples,
                         std::vector<std::string> reserved)
    : field_(field), samples_(samples), reserved_(std::move(reserved)) {
  const std::string& time = field.variable.dimensions[field.sample_axis];
  time_dimension_ = time.empty() ? "time" : output_name(time);
  const std::vector<dataset::Axis>& axes = field.grid.axes;
  for (std::size_t d = 0; d < axes.size(); ++d) {
    std::string name = !axes[d].dimension.empty() ? output_name(axes[d].dimension)
                       : axes.size() == 1         ? "row"
                                                  : fmt::format("dim_{}", d);
    while (name == time_dimension_ || std::ranges::count(grid_dimensions_, name) > 0) name += "_2";
    grid_dimensions_.push_back(std::move(name));
  }
  add_time();
  add_grid();
}

std::string Coordinates::output_name(const std::string& name) const {
  const std::string base = base_name(name);
  return std::ranges::count(reserved_, base) > 0 ? base + "_input" : base;
}

/// Attributes that name other variables are dropped here, and set again for those that are copied.
Variable Coordinates::translated(const Variable& source) const {
  Variable target{.name = output_name(source.name),
                  .type = source.type,
                  .shape = source.shape,
                  .attributes = source.attributes};
  for (Index d = 0; d < source.rank(); ++d) {
    const std::string& dimension = source.dimensions[d];
    target.dimensions.push_back(dimension.empty() ? fmt::format("size_{}", source.shape[d])
                                                  : output_name(dimension));
  }
  for (const char* name : {"bounds", "climatology", "edges", "coordinates", "cell_measures", "formula_terms",
                           "ancillary_variables", "grid_mapping", "nodes", "_ChunkSizes"}) {
    target.attributes.erase(name);
  }
  return target;
}

std::string Coordinates::add_copy(const Variable& source) {
  if (const auto known = std::ranges::find(copies_, &source, &Copy::source); known != copies_.end())
    return known->target.name;
  Variable target = translated(source);
  // Numbers are copied as stored, so their markers and packing still apply. netCDF insists on the marker's
  // type.
  const std::vector<double> fill = source.attributes.numbers("_FillValue");
  target.attributes.erase("_FillValue");
  const bool is_axis = field_.schema.coordinate(source.name) == &source;
  if (fill.size() == 1 && !is_axis && is_numeric(source.type) && source.type != ValueType::int64 &&
      source.type != ValueType::uint64 && source.attributes.find("_FillValue")->type == source.type) {
    target.attributes.set("_FillValue", source.type, fill);
  }
  const Variable* bounds = cf::bounds_of(field_.schema, source);
  if (bounds != nullptr) target.attributes.set("bounds", output_name(bounds->name));
  copies_.push_back({&source, target});
  if (bounds != nullptr) add_copy(*bounds);
  return target.name;
}

void Coordinates::add_grid() {
  const Schema& schema = field_.schema;
  for (const dataset::Axis& axis : field_.grid.axes) {
    const Variable* coordinate = schema.coordinate(axis.dimension);
    if (coordinate != nullptr && field_.grid.carries(*coordinate)) add_copy(*coordinate);
  }

  std::vector<std::string> auxiliaries;
  const auto add_auxiliary = [&](const Variable& variable) {
    Variable points = variable;
    if (variable.type == ValueType::character && variable.rank() > 0) {  // Its last dimension spells a name.
      points.dimensions.pop_back();
      points.shape.pop_back();
    }
    const bool is_new = std::ranges::count(copies_, &variable, &Copy::source) == 0 &&
                        output_name(variable.name) != time_dimension_;
    // A lone label, such as an area type, would be taken by CDO for the coordinate of the modes.
    const bool is_lone_label = variable.type == ValueType::character && points.rank() == 0;
    if (is_new && !is_lone_label && variable.type != ValueType::other && field_.grid.carries(points))
      auxiliaries.push_back(add_copy(variable));
  };
  for (const Variable* named : cf::referenced(schema, field_.variable, "coordinates")) add_auxiliary(*named);
  for (const Variable& variable : schema.variables) {
    const cf::Role role = cf::role_of(variable).role;
    const bool is_geographic =
        (role == cf::Role::latitude || role == cf::Role::longitude) && variable.rank() > 0;
    if (is_geographic || variable.attributes.text("cf_role") == "timeseries_id") add_auxiliary(variable);
  }
  if (!auxiliaries.empty()) grid_attributes_.set("coordinates", join(auxiliaries, " "));

  const std::vector<const Variable*> mapping = cf::referenced(schema, field_.variable, "grid_mapping");
  if (!mapping.empty() && mapping[0]->type != ValueType::other && volume(mapping[0]->shape) <= 1024) {
    grid_attributes_.set("grid_mapping", add_copy(*mapping[0]));
  }
}

void Coordinates::add_time() {
  const dataset::Timeline& timeline = field_.timeline;
  const Variable* source = cf::time_coordinate(field_.schema, field_.variable, field_.sample_axis);
  if (source == nullptr || !timeline.has_values) return;
  Variable& time = time_.emplace(translated(*source));
  time.type = ValueType::float64;
  time.shape = {std::ssize(samples_)};
  cf::erase_encoding(time.attributes);
  for (const char* stale : {"units", "calendar", "actual_range", "time_origin"}) time.attributes.erase(stale);
  // Readers refuse a whole file over time units that they cannot decode.
  const bool is_misleading = !timeline.calendar && cf::TimeUnits::resembles(timeline.units);
  if (!timeline.units.empty())
    time.attributes.set(is_misleading ? "undecoded_units" : "units", timeline.units);
  if (!timeline.calendar_name.empty())
    time.attributes.set(is_misleading ? "undecoded_calendar" : "calendar", timeline.calendar_name);

  const Variable* bounds = cf::bounds_of(field_.schema, *source);
  if (bounds == nullptr || !timeline.has_bounds) return;
  time_bounds_ = Variable{.name = output_name(bounds->name),
                          .dimensions = translated(*bounds).dimensions,
                          .shape = {std::ssize(samples_), 2}};
  time.attributes.set("bounds", time_bounds_->name);
}

std::vector<Variable> Coordinates::variables() const {
  std::vector<Variable> all;
  if (time_) all.push_back(*time_);
  if (time_bounds_) all.push_back(*time_bounds_);
  for (const Copy& copy : copies_) all.push_back(copy.target);
  return all;
}

Variable Coordinates::on_grid(const std::string& name) const {
  Variable variable{.name = name,
                    .dimensions = grid_dimensions_,
                    .shape = field_.grid.shape(),
                    .attributes = grid_attributes_};
  variable.attributes.set("_FillValue", ValueType::float64, {cf::default_real_fill});
  return variable;
}

Variable Coordinates::along_time(const std::string& name) const {
  Variable variable{.name = name, .dimensions = {time_dimension_}, .shape = {std::ssize(samples_)}};
  if (time_ && time_->name != time_dimension_) variable.attributes.set("coordinates", time_->name);
  return variable;
}

void Coordinates::write(RootWriter& writer) const {
  std::vector<double> values;
  std::vector<double> bounds;
  for (const dataset::Sample& sample : samples_) {
    values.push_back(sample.value);
    bounds.insert(bounds.end(), {sample.lower_bound, sample.upper_bound});
  }
  if (time_) writer.write(time_->name, values);
  if (time_bounds_) writer.write(time_bounds_->name, bounds);

  const auto copy_all = [&] {
    const auto file = storage::open_file(field_.grid_path);
    storage::Workspace workspace;
    for (const auto& [source, target] : copies_) {
      const auto array = file->open(source->name);
      const BlockGrid blocks = dataset::reading_blocks(*source);
      for (Index block = 0; block < blocks.count(); ++block) {
        values.resize(volume(blocks.box(block)));
        array->read(blocks.box(block), std::span(values), workspace);
        writer.write(target.name, blocks.box(block), values);
      }
    }
  };
  writer.attempt([&] { about(field_.grid_path, copy_all); });
}

}  // namespace eofkit::output
