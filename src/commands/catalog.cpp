#include "eofkit/catalog.hpp"

#include "core/text.hpp"
#include "dataset/saved/collection.hpp"
#include "dataset/saved/joined_references.hpp"
#include "dataset/saved/listed_files.hpp"
#include "eofkit/options.hpp"
#include "runtime/command.hpp"
#include "runtime/run_context.hpp"

namespace eofkit {
namespace {

spec::Run parse_catalog(const CatalogRequest& request) {
  spec::Run run = spec::parse_run("catalog", catalog_options(), request);
  run.require_output("all.json");
  if (!lower(run.output).ends_with(".json"))
    throw input_error("{}: the name of a catalog ends in .json. Choose another.", run.output);
  return run;
}

/// "a, b, c and 9 more".
std::string first_names(std::vector<std::string> names) {
  constexpr Index most = 8;
  const Index others = std::ssize(names) - most;
  if (others <= 0) return join(names);
  names.resize(most);
  return fmt::format("{} and {} more", join(names), others);
}

/// Returns the names of the joined variables.
std::vector<std::string> write_catalog(std::string index, const io::StagedFile& output, Journal& journal) {
  io::catalog::CatalogWriter writer(output.staging_path(), index);
  dataset::InputFiles files;
  dataset::mount_catalog(std::make_shared<const io::catalog::Contents>(std::move(index)), files);
  dataset::Joining joining = dataset::join_variables(files.data);
  std::vector<std::string> joined = dataset::write_references(joining, writer);
  writer.close();

  std::vector<std::string> names;
  for (const auto& [name, reason] : joining.left_out) names.push_back(name);
  if (names.empty()) return joined;
  const auto& [name, reason] = joining.left_out[0];
  journal.notice(
      phrase("xarray will not find {} in the catalog. {} cannot be one array: ", first_names(names), name) +
      reason + (reason.ends_with('.') ? "" : "."));
  return joined;
}

CatalogResult run_catalog(const parallel::Communicator& comm, const spec::Run& run, Journal& journal) {
  runtime::RunContext context(comm, run, journal, runtime::RunContext::Inputs::as_named);
  runtime::Machine& machine = context.machine();
  if (const auto secret = std::ranges::find_if(context.paths(), has_secrets); secret != context.paths().end())
    throw parallel::SharedError(
        input_error("{}: a catalog saves no query or password, so it could not find this file again. Use a "
                    "name that needs none.",
                    *secret));
  const Index spare = machine.spare();
  dataset::Collection collection = dataset::collect_files(
      context.paths(), run.output, {comm, run.input, machine.pool(), spare, machine.scratch(), journal},
      [&](double bytes) { machine.require_memory(bytes, spare); });
  journal.end_phase("open");

  CatalogResult result{collection.files, collection.files_read};
  result.joined = comm.from_root([&] {
    return about(run.output,
                 [&] { return write_catalog(std::move(collection.index), *context.output(), journal); });
  });
  result.description = fmt::format("{}: {}, {} of them new or changed.\n", run.output,
                                   counted(result.files, "file"), result.files_read);
  if (!result.joined.empty())
    result.description += "Joined for xarray: " + first_names(result.joined) + ".\n";

  results::Stats stats;
  stats.add("files", result.files);
  stats.add("files_read", result.files_read);
  context.finish(std::move(stats));
  return result;
}

}  // namespace

CatalogResult catalog(MPI_Comm comm, const CatalogRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_catalog, run_catalog);
}

}  // namespace eofkit
