#include "analysis/open_transformed.hpp"

#include <set>

#include "cf/extremes.hpp"
#include "cf/time/months.hpp"
#include "cf/units.hpp"
#include "core/text.hpp"
#include "dataset/catalog/variable_files.hpp"
#include "dataset/grid/cell_values.hpp"

namespace eofkit::analysis {
namespace {

using dataset::Field;
using transform::TransformedField;

/// The variable that --multiply names.
struct FactorSource {
  std::string name;  ///< Empty for none.
  dataset::VariableFiles location;

  [[nodiscard]] bool varies() const { return location.steps > 1; }
};

/// Whether they are the same in the same order, to within round-off.
bool are_same_axes(std::span<const dataset::Axis> a, std::span<const dataset::Axis> b) {
  const auto are_near = [](double x, double y) { return !(std::abs(x - y) > 1e-4 + 1.2e-7 * std::abs(x)); };
  return std::ranges::equal(a, b, [&](const dataset::Axis& x, const dataset::Axis& y) {
    return x.length == y.length && x.role == y.role && std::ranges::equal(x.centres, y.centres, are_near);
  });
}

/// A factor without time passes no reader's screen, so it is looked at here for an undeclared marker.
void screen_factor(const Field& source, const std::string& name) {
  const dataset::View view = source.open_grid();
  cf::Extremes extremes;
  dataset::for_each_cell(dataset::cell_values(source.grid, view, view[dataset::factor_alias]),
                         [&](Index /*cell*/, double value) {
                           extremes.high.add({value, 1});
                           extremes.low.add({-value, 1});
                         });
  for (const cf::Tail::Entry& marker : cf::undeclared_markers(extremes, ValueType::float64, {}).markers) {
    if (marker.number == 0) continue;  // It leaves the point out, as a marker would.
    throw input_error(
        "<multiply>: {} holds {:g}, far from its other values, which looks like a fill value that is not "
        "declared. Give it that _FillValue, or if it is data, add <trust-values true>.",
        name, marker.number);
  }
}

class Opener {
 public:
  Opener(runtime::RunContext& context, const spec::Input& input, const spec::Preparation& preparation,
         Journal& journal)
      : context_(context),
        comm_(context.comm()),
        input_(input),
        preparation_(preparation),
        journal_(journal) {}

  TransformedFields run(dataset::Purpose purpose) {
    const std::vector<dataset::VariableFiles> locations = find_files();
    if (!factor_.name.empty() && !factor_.varies())
      (purpose.factor_variable = preparation_.factor).value().path = factor_.location.paths[0];
    std::vector<dataset::FieldRequest> requests;
    for (std::size_t i = 0; i < locations.size(); ++i) {
      spec::Input& input =
          requests.emplace_back(dataset::FieldRequest{locations[i].paths, input_, purpose}).input;
      if (!input.variables.empty()) input.variables = std::vector{input_.variables[i]};
      // A layer that the range cuts counts in part, wherever its centre is.
      if (preparation_.vertical != Vertical::none) input.level.reset();
    }
    TransformedFields fields;
    for (Field& source : context_.open(requests, journal_))
      fields.boxes.push_back(transform_of(std::move(source), locations[fields.boxes.size()].paths, journal_));
    if (preparation_.remove_mean) {
      for (std::size_t i = 0; i < requests.size(); ++i)
        requests[i].input = in_band(requests[i].input, fields.boxes[i].source);
      Journal silent;
      for (Field& source : context_.open(requests, silent))
        fields.bands.push_back(transform_of(std::move(source), locations[fields.bands.size()].paths, silent));
    }
    if (locations.size() > 1) comm_.agree([&] { check_together(fields.boxes); });
    return fields;
  }

 private:
  /// Those of each variable. It also finds the factor's.
  std::vector<dataset::VariableFiles> find_files() {
    const std::vector<std::string>& paths = context_.paths();
    const std::string multiply = preparation_.factor ? preparation_.factor->variable : "";
    std::vector<std::string> names = input_.variables;
    if (const std::string file = spec::file_of(preparation_.factor); !file.empty()) {
      const std::vector<std::string> files =
          comm_.from_root([&] { return dataset::expand_inputs({file}, journal_).data; });
      factor_ = {multiply, dataset::find_variables(comm_, files, std::array{multiply})[0]};
    } else if (preparation_.factor) {
      names.push_back(multiply);
    }
    const bool seeks_factor = names.size() > input_.variables.size();
    std::vector<dataset::VariableFiles> locations = {{paths}};
    if (names.size() > 1 || seeks_factor) locations = dataset::find_variables(comm_, paths, names);
    if (seeks_factor) {
      factor_ = {multiply, std::move(locations.back())};
      locations.pop_back();
      if (factor_.location.paths.empty())
        factor_.location = {dataset::find_variables(comm_, input_.grids, std::array{multiply})[0].paths};
    }
    if (locations.empty()) locations = {{without_factor(paths)}};
    comm_.agree([&] { check_files(locations); });
    return locations;
  }

  /// With no variable named, it is that of the files that do not hold the factor, if there are any.
  [[nodiscard]] std::vector<std::string> without_factor(const std::vector<std::string>& paths) const {
    std::vector<std::string> rest = paths;
    const std::set<std::string> factor_paths(factor_.location.paths.begin(), factor_.location.paths.end());
    std::erase_if(rest, [&](const std::string& path) { return factor_paths.contains(path); });
    return rest.empty() ? paths : rest;
  }

  void check_files(std::span<const dataset::VariableFiles> locations) const {
    if (!factor_.name.empty() && factor_.location.paths.empty())
      throw input_error(
          "{} is no number, and no input holds a variable '{}'. Add its files, or write FILE:VAR.",
          preparation_.factor.value().words, factor_.name);
    std::set<std::string> used(factor_.location.paths.begin(), factor_.location.paths.end());
    used.insert(input_.grids.begin(), input_.grids.end());
    for (std::size_t i = 0; i < locations.size(); ++i) {
      if (locations[i].paths.empty())
        throw input_error(
            "no input holds a variable '{}'. Add its files, or see `eofkit info` for the names.",
            input_.variables[i]);
      used.insert(locations[i].paths.begin(), locations[i].paths.end());
    }
    for (const std::string& path : context_.paths()) {
      if (!used.contains(path))
        throw input_error(
            "{}: it holds none of {}. Leave the file out, or if it holds the grid, give it with <grid>.",
            path, join(input_.variables));
    }
  }

  void check_together(std::span<const TransformedField> fields) const {
    std::set<std::string> names;
    for (const TransformedField& transformed : fields) {
      if (!names.insert(transformed.name()).second)
        throw input_error("<var> names {} twice. Give each variable once.", transformed.name());
    }
    const auto has_levels = [](const TransformedField& transformed) {
      return dataset::level_axis(transformed.source).has_value();
    };
    if ((input_.level || preparation_.vertical != Vertical::none) && std::ranges::none_of(fields, has_levels))
      throw input_error("<level> and <vertical> need levels, and none of {} has any. Leave them out.",
                        join(input_.variables));
    for (const spec::Given<cf::Slice>& slice : input_.slices) {
      const std::string& dimension = slice.dimension;
      const auto has_it = [&](const TransformedField& transformed) {
        return dimension == "time" ||
               std::ranges::count(transformed.source.member_dimensions, dimension, base_name) > 0 ||
               std::ranges::count(transformed.source.variable.dimensions, dimension, base_name) > 0;
      };
      if (std::ranges::none_of(fields, has_it))
        throw input_error("{}: none of {} has that dimension. See `eofkit info` for theirs.", slice.words,
                          join(input_.variables));
    }
  }

  /// The same choices, with the band in place of any box.
  [[nodiscard]] spec::Input in_band(spec::Input input, const Field& field) const {
    const dataset::Grid& grid = field.grid;
    if (!grid.axis_for(cf::Role::latitude) && grid.latitude.empty() && input.row_coordinates.empty())
      throw parallel::SharedError(input_error(
          "{} has no latitudes, which <remove-mean> needs. Give them with <grid>.", field.subject()));
    if (field.rows.has_thickness || field.rows.levels.size() > 1)
      throw parallel::SharedError(
          input_error("{}: <remove-mean> works level by level, and needs those on an axis. Leave it out.",
                      field.subject()));
    input.latitude = preparation_.remove_mean;
    input.longitude.reset();
    const Variable* latitude = field.schema.find(grid.latitude);
    std::erase_if(input.slices, [&](const cf::Slice& slice) {
      const auto axis = std::ranges::find(grid.axes, slice.dimension,
                                          [](const dataset::Axis& own) { return base_name(own.dimension); });
      return axis != grid.axes.end() &&
             (cf::is_geographic(axis->role) || (latitude != nullptr && latitude->axis_of(axis->dimension)));
    });
    return input;
  }

  TransformedField transform_of(Field field, const std::vector<std::string>& paths, Journal& journal) {
    TransformedField transformed{.source = std::move(field)};
    Field& source = transformed.source;
    source.timeline.adopt_written_calendar();
    transformed.units = source.variable.attributes.text("units");
    if (!factor_.name.empty()) {
      const transform::Factor& factor = transformed.factors.emplace_back(
          factor_.varies() ? varying_factor(source, factor_.location.paths, factor_.name)
                           : transform::Factor{dataset::factor_alias});
      const Variable& variable =
          factor.varying ? factor.varying->variable : *source.schema.find(factor.constant);
      transformed.units = cf::product_of(transformed.units, variable.attributes.text("units"));
      if (!factor.varying && !input_.trusts_values)
        comm_.from_root([&] { screen_factor(source, factor_.name); });
    }
    if (preparation_.vertical != Vertical::none &&
        (input_.variables.size() < 2 || dataset::level_axis(source)))
      collapse(transformed, paths, input_.level, journal);
    if (const std::optional<cf::Quantity>& quantity = preparation_.multiplier) {
      transformed.multiplier = quantity->number;
      transformed.units = quantity->units.empty() ? cf::rescaled(transformed.units, quantity->number)
                                                  : cf::product_of(transformed.units, quantity->units);
    }
    transformed.steps =
        comm_.agree([&] { return transform::steps_of(source, preparation_.resample, journal); });
    return transformed;
  }

  /// It has the source's axes, except for any `level_axis`.
  transform::Factor varying_factor(const Field& source, const std::vector<std::string>& paths,
                                   const std::string& name, std::optional<Index> level_axis = {}) {
    spec::Input input = source.input;
    input.variables = {name};
    if (level_axis) input.mask.reset();
    Journal silent;
    auto field = std::make_shared<const Field>(
        context_.open(dataset::FieldRequest{paths, input, {.is_one_of_several = true}}, silent));
    if (!are_same_axes(level_axis ? without(source.grid.axes, *level_axis) : source.grid.axes,
                       field->grid.axes)) {
      throw parallel::SharedError(input_error(
          "{}{} varies in time, and is not on the axes of {}{}. Regrid it first.", field->subject(),
          describe_shape(field->variable), source.variable.name, describe_shape(source.variable)));
    }
    return {.varying = std::move(field)};
  }

  void collapse(TransformedField& transformed, const std::vector<std::string>& paths,
                const spec::Levels& levels, Journal& journal) {
    Field& source = transformed.source;
    const dataset::Layers& layers = transformed.layers.emplace(comm_.from_root([&] {
      return about(source.subject(), [&] { return dataset::layers_within(source, levels, journal); });
    }));
    transformed.averages_layers = preparation_.vertical == Vertical::mean;
    journal.info("Taking the {} of {} over {}.", transformed.averages_layers ? "mean" : "integral",
                 transformed.name(), layers.description);
    if (!transformed.averages_layers) transformed.units = cf::product_of(transformed.units, layers.units);
    for (const std::string& name : layers.variables) {
      const bool varies = source.schema.find(name)
                              ->axis_of(source.variable.dimensions[source.sample_axis.position])
                              .has_value();
      // A file of --grid is averaged over time, unless it has a step for each of the data's.
      const dataset::VariableFiles lent =
          varies ? dataset::VariableFiles()
                 : dataset::find_variables(comm_, input_.grids, std::array{name})[0];
      const bool is_lent =
          lent.steps > 1 && lent.steps * std::ssize(source.timeline.members) >= source.columns();
      transformed.thickness.push_back(
          varies || is_lent ? varying_factor(source, varies ? paths : lent.paths, name,
                                             layers.formula ? std::optional(layers.axis) : std::nullopt)
                            : transform::Factor{name});
    }
    transformed.columns = comm_.agree(
        [&] { return about(source.subject(), [&] { return dataset::collapse(source, layers); }); });
  }

  runtime::RunContext& context_;
  const parallel::Communicator& comm_;
  const spec::Input& input_;
  const spec::Preparation& preparation_;
  Journal& journal_;
  FactorSource factor_;
};

void align(const Field& source, transform::Factor& factor) {
  if (!factor.varying) return;
  const Field& field = *factor.varying;
  const std::vector<Index> matches = about(source.subject() + " and " + field.subject(), [&] {
    return transform::match_times(source.timeline, field.timeline);
  });
  factor.columns.resize(source.columns());
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const dataset::Sample& sample = source.timeline.samples[i];
    if (matches[i] < 0)
      throw input_error("{} has no step on {}, as {} has. Add it, or choose a period with <time>.",
                        field.subject(), source.timeline.describe(sample), source.variable.name);
    factor.columns[sample.column] = field.timeline.samples[matches[i]].column;
  }
}

}  // namespace

TransformedFields open_transformed(runtime::RunContext& context, const spec::Input& input,
                                   const spec::Preparation& preparation,
                                   const spec::NamedVariable& weight_variable, bool is_lenient,
                                   Journal& journal) {
  return Opener(context, input, preparation, journal)
      .run({.weight_variable = weight_variable,
            .is_one_of_several = is_lenient || input.variables.size() > 1});
}

void align_factors(const parallel::Communicator& comm, TransformedField& transformed) {
  comm.agree([&] {
    for (transform::Factor& factor : transformed.factors) align(transformed.source, factor);
    for (transform::Factor& factor : transformed.thickness) align(transformed.source, factor);
  });
}

}  // namespace eofkit::analysis
