#include "analysis/open_transformed.hpp"

#include <set>

#include "analysis/grids/ensemble_of_grids.hpp"
#include "analysis/grids/regridder.hpp"
#include "core/text.hpp"
#include "dataset/weights/layers.hpp"
#include "transform/maps/transform_list.hpp"

namespace eofkit::analysis {
namespace {

using dataset::Field;
using transform::TransformedField;

/// Which files hold what.
struct Locations {
  std::vector<dataset::VariableFiles> variables;
  dataset::VariableFiles factor;  ///< The variable that --multiply names, if it names one.
};

/// Collective. Without a file of its own, the factor is sought among the inputs and then the files of --grid.
Locations locate(const parallel::Communicator& comm, const std::vector<std::string>& paths,
                 const spec::Input& input, const spec::NamedVariable& factor, Journal& journal) {
  const bool seeks_factor = factor && factor->path.empty();
  std::vector<std::string> names = input.variables;
  if (seeks_factor) names.push_back(factor->variable);
  Locations found = {{{paths}}};
  if (factor && !seeks_factor) {
    const std::vector<std::string> files = dataset::expand_inputs(comm, {factor->path}, journal).data;
    found.factor = dataset::find_variables(comm, files, std::array{factor->variable})[0];
  }
  if (names.size() > 1 || seeks_factor) found.variables = dataset::find_variables(comm, paths, names);
  if (!seeks_factor) return found;

  found.factor = std::move(found.variables.back());
  found.variables.pop_back();
  if (found.factor.paths.empty())
    found.factor = {dataset::find_variables(comm, input.grids, std::array{factor->variable})[0].paths};
  if (found.variables.empty()) {
    // With no variable named, it is that of the files that do not hold the factor, if there are any.
    std::vector<std::string> rest = paths;
    const std::set<std::string> factor_paths(found.factor.paths.begin(), found.factor.paths.end());
    std::erase_if(rest, [&](const std::string& path) { return factor_paths.contains(path); });
    found.variables = {{rest.empty() ? paths : rest}};
  }
  return found;
}

/// Throws an input error unless each variable is in some file, and each file is of use.
void check_locations(const Locations& found, const std::vector<std::string>& paths, const spec::Input& input,
                     const spec::NamedVariable& factor) {
  if (factor && found.factor.paths.empty())
    throw input_error(
        "{} is no number, and no input holds a variable '{}'. Add its files, or write FILE:VAR.",
        factor->words, factor->variable);
  std::set<std::string> used(found.factor.paths.begin(), found.factor.paths.end());
  used.insert(input.grids.begin(), input.grids.end());
  for (std::size_t i = 0; i < found.variables.size(); ++i) {
    const std::vector<std::string>& own = found.variables[i].paths;
    if (own.empty())
      throw input_error("no input holds a variable '{}'. Add its files, or see `eofkit info` for the names.",
                        input.variables[i]);
    used.insert(own.begin(), own.end());
  }
  for (const std::string& path : paths) {
    if (!used.contains(path))
      throw input_error(
          "{}: it holds none of {}. Leave the file out, or if it holds the grid, give it with <grid>.", path,
          join(input.variables));
  }
}

void check_together(std::span<const TransformedField> fields, const spec::Input& input,
                    const spec::Preparation& preparation) {
  std::set<std::string> names;
  for (const TransformedField& transformed : fields) {
    if (!names.insert(transformed.name()).second)
      throw input_error("<var> names {} twice. Give each variable once.", transformed.name());
  }
  const auto has_levels = [](const TransformedField& transformed) {
    return dataset::level_axis(transformed.source).has_value();
  };
  if ((input.level || preparation.vertical != Vertical::none) && std::ranges::none_of(fields, has_levels))
    throw input_error("<level> and <vertical> need levels, and none of {} has any. Leave them out.",
                      join(input.variables));
  for (const spec::Given<cf::Slice>& slice : input.slices) {
    const std::string& dimension = slice.dimension;
    const auto has_it = [&](const TransformedField& transformed) {
      return dimension == "time" ||
             std::ranges::count(transformed.source.member_dimensions, dimension, base_name) > 0 ||
             std::ranges::count(transformed.source.variable.dimensions, dimension, base_name) > 0;
    };
    if (std::ranges::none_of(fields, has_it))
      throw input_error("{}: none of {} has that dimension. See `eofkit info` for theirs.", slice.words,
                        join(input.variables));
  }
}

/// The same choices, with the band in place of any box.
spec::Input in_band(spec::Input input, const Field& field, const spec::Preparation& preparation) {
  const dataset::Grid& grid = field.grid;
  if (!grid.axis_for(cf::Role::latitude) && grid.latitude.empty() && input.row_coordinates.empty())
    throw parallel::SharedError(input_error(
        "{} has no latitudes, which <remove-mean> needs. Give them with <grid>.", field.subject()));
  if (field.rows.has_thickness || field.rows.levels.size() > 1)
    throw parallel::SharedError(
        input_error("{}: <remove-mean> works level by level, and needs those on an axis. Leave it out.",
                    field.subject()));
  input.latitude = preparation.remove_mean;
  input.longitude.reset();
  if (preparation.to_grid) return input;
  const Variable* latitude = field.schema.find(grid.latitude);
  std::erase_if(input.slices, [&](const cf::Slice& slice) {
    const auto axis = std::ranges::find(grid.axes, slice.dimension,
                                        [](const dataset::Axis& own) { return base_name(own.dimension); });
    return axis != grid.axes.end() &&
           (cf::is_geographic(axis->role) || (latitude != nullptr && latitude->axis_of(axis->dimension)));
  });
  return input;
}

std::vector<std::string> paths_of(const Field& field) {
  std::vector<std::string> paths;
  for (const dataset::SourceFile& file : field.files) paths.push_back(file.path);
  return paths;
}

/// What is left of a request for the files, once its box, mask and weights are kept for a new grid.
dataset::FieldRequest before_regridding(dataset::FieldRequest request) {
  request.input.latitude.reset();
  request.input.longitude.reset();
  request.input.mask.reset();
  request.options.weight_variable.reset();
  return request;
}

}  // namespace

void TransformedFields::keep_steps(Index variable, const std::vector<bool>& is_kept) {
  for (std::vector<TransformedField>* group : {&boxes, &bands}) {
    if (!group->empty()) (*group)[variable].steps.keep(is_kept, (*group)[variable].source);
  }
}

TransformedFields open_transformed(runtime::RunContext& context, const spec::Input& input,
                                   const spec::Preparation& preparation,
                                   const spec::NamedVariable& weight_variable, bool is_lenient,
                                   Journal& journal, bool will_regrid, FieldScope side) {
  const parallel::Communicator& comm = context.comm();
  const Locations found = locate(comm, context.paths(side), input, preparation.factor, journal);
  comm.agree([&] { check_locations(found, context.paths(side), input, preparation.factor); });

  dataset::OpenOptions options = {.weight_variable = weight_variable,
                                  .is_one_of_several = is_lenient || input.variables.size() > 1};
  options.takes_any_grid = preparation.to_grid || (will_regrid && !preparation.remove_mean);
  if (preparation.factor && found.factor.steps <= 1)
    options.factor_variable.emplace(*preparation.factor).path = found.factor.paths[0];
  std::vector<dataset::FieldRequest> requests;
  for (std::size_t i = 0; i < found.variables.size(); ++i) {
    spec::Input& own =
        requests.emplace_back(dataset::FieldRequest{found.variables[i].paths, input, options}).input;
    if (!input.variables.empty()) own.variables = std::vector{input.variables[i]};
    // A layer that the range cuts counts in part, wherever its centre is.
    if (preparation.vertical != Vertical::none) own.level.reset();
  }

  Journal silent;
  const auto open_operand = [&](const dataset::FieldRequest& request) {
    return context.open(request, silent);
  };
  std::optional<Regridder> regridder;
  if (preparation.to_grid) regridder.emplace(context, preparation.regrid, RegridMethod::conservative);
  const auto open_all = [&](Journal& log) {
    std::vector<dataset::FieldRequest> stored = requests;
    if (regridder) std::ranges::transform(requests, stored.begin(), before_regridding);
    std::vector<TransformedField> all;
    for (Field& source : context.open(stored, log)) {
      const spec::Input& own = requests[all.size()].input;
      const std::vector<std::string>& paths = found.variables[all.size()].paths;
      TransformedField& transformed = all.emplace_back(TransformedField{.source = std::move(source)});
      transformed.source.timeline.adopt_written_calendar();
      for (Field& part : dataset::split_by_grid(transformed.source))
        transformed.grids.push_back({.source = std::move(part)});
      if (preparation.factor && !transformed.grids.empty())
        throw parallel::SharedError(input_error(
            "{} needs all files on one grid. Take each grid's apart first, with `eofkit prepare`.",
            preparation.factor->words));
      for (TransformedField& chain : transformed.chains()) {
        const std::vector<std::string> own_paths = transformed.grids.empty() ? paths : paths_of(chain.source);
        chain.units = chain.source.variable.attributes.text("units");
        for (transform::AddTransform* add : transform::transform_list)
          add(chain, {comm, input, preparation, own_paths, found.factor, open_operand, log});
      }
      if (regridder) regridder->onto_target(transformed, *preparation.to_grid, own, weight_variable, log);
      convert_to_first_units(comm, transformed, log);
      transformed.follow_first_chain();
      transformed.steps =
          comm.agree([&] { return transform::steps_of(transformed.source, preparation.resample, log); });
    }
    return all;
  };
  TransformedFields fields = {.boxes = open_all(journal), .side = side};
  if (preparation.remove_mean) {
    for (std::size_t i = 0; i < requests.size(); ++i)
      requests[i].input = in_band(requests[i].input,
                                  regridder ? fields.boxes[i].field() : fields.boxes[i].source, preparation);
    fields.bands = open_all(silent);
  }
  if (requests.size() > 1) comm.agree([&] { check_together(fields.boxes, input, preparation); });
  return fields;
}

}  // namespace eofkit::analysis
