#include "eofkit/info.hpp"

#include <array>

#include "analysis/matrix_plan.hpp"
#include "core/text.hpp"
#include "dataset/catalog/assembly.hpp"
#include "dataset/weights/weight_recipe.hpp"
#include "io/catalog/saved_file.hpp"
#include "io/formats/formats.hpp"
#include "results/description.hpp"
#include "runtime/command.hpp"
#include "runtime/machine.hpp"

namespace eofkit {
namespace {

/// Lists the first file's variables, and returns the field to describe: the one named, or else the largest. A
/// file that has none, such as a mesh, is still worth listing.
std::string survey(const std::vector<std::string>& paths, const spec::Input& input,
                   results::Description& description, Journal& journal) {
  const std::string& path = dataset::first_data_file(paths, input);
  const dataset::View view = about(path, [&] { return dataset::View(path); });
  const auto saved = io::catalog::SavedFile::find(path);
  for (const std::string& one : paths) append(description.files, io::Mount::origin_of(one).parts);
  description.format =
      saved ? saved->contents().form(saved->entry().form)->format : io::Mount::origin_of(path).format;
  if (description.format.empty())  // It has one, since it opened.
    description.format = io::Mount::find(path) ? "array in memory" : io::format_of(path)->name;
  description.schema = view.schema();
  if (!input.variables.empty()) return input.variables.front();

  const std::vector<const Variable*> fields = cf::candidate_fields(view.schema());
  const auto largest =
      std::ranges::max_element(fields, {}, [](const Variable* field) { return volume(field->shape); });
  try {
    std::string name = dataset::present(view, largest == fields.end() ? "" : (*largest)->name, input).field;
    if (fields.size() > 1)
      journal.info("Of {}, {} is described. <var> chooses another.", counted(std::ssize(fields), "field"),
                   name);
    return name;
  } catch (const Error& error) {
    description.problem = error.what();
    return {};
  }
}

void assess(const dataset::Field& field, double base_memory, results::Description& description,
            Journal& journal) {
  description.field = &field;
  const std::array column_sources = {load::ColumnSource(field)};
  description.memory =
      base_memory +
      analysis::plan_for_ranks({std::span<const load::ColumnSource>(column_sources), field.columns()}, 1, 1,
                               Index{1} << 60)
          .resident;
  try {
    description.weights = dataset::choose_weights(field, Weights::automatic, journal).description;
    description.has_weights = true;
  } catch (const Error& error) {
    description.weights = error.what();
  }
}

struct InfoSpec {
  spec::Input input;
  Budget budget;
  bool json = false;
};

InfoSpec parse_info(const InfoRequest& request) {
  return {spec::parse(request.input), request.budget, request.json};
}

InfoResult run_info(const parallel::Communicator& comm, const InfoSpec& request, Journal& journal) {
  runtime::Machine machine(comm, 1, request.budget);
  const runtime::MemoryPlan memory = machine.plan_memory({{"headers", 8.0 * mebibyte}});
  results::Description description;
  dataset::InputFiles inputs = dataset::expand_inputs(comm, request.input.paths, journal);
  dataset::assemble(inputs,
                    {comm, request.input, machine.pool(), machine.spare(), machine.scratch(), journal});
  const std::string name =
      comm.from_root([&] { return survey(inputs.data, request.input, description, journal); });

  spec::Input input = request.input;
  if (input.variables.empty()) input.variables = {name};
  std::optional<dataset::Field> field;
  if (!name.empty())
    field = dataset::open_field(comm, inputs.data, input, {.tolerates_overlap = true}, journal);
  return {comm.from_root([&] {
    if (field) assess(*field, real(machine.cap()) - memory.spare(), description, journal);
    description.notices = journal.notices();
    return request.json ? results::as_json(description) : results::as_text(description);
  })};
}

}  // namespace

InfoResult info(MPI_Comm comm, const InfoRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_info, run_info);
}

}  // namespace eofkit
