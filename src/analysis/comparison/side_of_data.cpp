#include "analysis/comparison/side_of_data.hpp"

#include "core/text.hpp"
#include "dataset/catalog/variable_files.hpp"

namespace eofkit::analysis {
namespace {

std::vector<std::string> variable_names(const results::SavedModes& saved) {
  std::vector<std::string> names;
  for (const results::SavedVariable& variable : saved.variables()) names.push_back(variable.name);
  return names;
}

/// Collective.
bool has_variables_of(const runtime::RunContext& context, const results::SavedModes& saved) {
  const std::vector<std::string> names = variable_names(saved);
  const std::vector<std::string>& chosen = context.run().input.variables;
  if (!chosen.empty()) return std::ranges::is_permutation(chosen, names);
  return std::ranges::none_of(dataset::find_variables(context.comm(), context.paths(), names),
                              [](const dataset::VariableFiles& files) { return files.paths.empty(); });
}

/// Collective. Data that would be regridded fits any grid.
bool fits_grid_of(runtime::RunContext& context, const ProjectSpec& request,
                  const results::SavedModes& saved) {
  if (request.regrid || saved.schema().attributes.has("to_grid")) return true;
  const SavedAnalysis analysis(context.comm(), request, saved, context.journal());
  TransformedFields fields = open_transformed(context, analysis.input(context), analysis.preparation(),
                                              std::nullopt, true, context.journal(), false);
  try {
    analysis.match(context, fields.boxes);
  } catch (const parallel::SharedError& error) {
    if (error.kind() != ErrorKind::input) throw;
    return false;
  }
  return true;
}

}  // namespace

Side side_of_data(const parallel::Communicator& comm, const ProjectSpec& request, Journal& journal) {
  using results::SavedModes;
  if (request.side != Side::automatic || !SavedModes::holds_coupled_modes(comm, request.modes))
    return request.side;
  const SavedModes left(comm, request.modes, SavedModes::Takes::modes, Side::left);
  const SavedModes right(comm, request.modes, SavedModes::Takes::modes, Side::right);
  Journal silent;
  runtime::RunContext context(
      comm, {.input = request.run.input, .budget = request.run.budget, .threads = request.run.threads},
      silent);
  bool is_left = has_variables_of(context, left);
  bool is_right = has_variables_of(context, right);
  if (is_left && is_right) {
    try {
      is_left = fits_grid_of(context, request, left);
      is_right = fits_grid_of(context, request, right);
    } catch (const parallel::SharedError& error) {  // Which says nothing of the grid.
      if (error.kind() != ErrorKind::input) throw;
      is_left = is_right = true;
    }
  }
  if (is_left == is_right)
    throw parallel::SharedError(input_error(
        "{} holds coupled modes, and the data's variable and grid do not tell which field it stands for. Add "
        "<side left> for {}, or <side right> for {}.",
        request.modes, join(variable_names(left)), join(variable_names(right))));
  journal.info("The data stands for the {} field of the modes.", is_left ? "left" : "right");
  return is_left ? Side::left : Side::right;
}

}  // namespace eofkit::analysis
