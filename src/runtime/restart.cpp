#include "runtime/restart.hpp"

#include "core/stop.hpp"
#include "io/bytes/paths.hpp"
#include "io/bytes/stamp.hpp"
#include "io/formats/hdf5/links.hpp"
#include "io/lent/lent_file.hpp"
#include "io/stores/references.hpp"

namespace eofkit::runtime {
namespace {

constexpr std::string_view input_prefix = "the input ";

/// The first in words, or nothing.
std::string first_difference(const Traits& saved, const Traits& own) {
  std::map<std::string, std::array<std::string, 2>> values;
  for (const auto& [name, value] : saved) values[name][0] = value;
  for (const auto& [name, value] : own) values[name][1] = value;
  values.erase("--tol");  // The solver sees for itself how far the saved work goes.
  for (const auto& [name, both] : values) {
    const auto& [then, now] = both;
    if (then == now) continue;
    if (name.starts_with(input_prefix))
      return name + (then.empty()  ? " was not among its inputs"
                     : now.empty() ? " is no longer given"
                                   : " has changed since");
    return fmt::format("{} was {}, and is now {}", name, then.empty() ? "not given" : then,
                       now.empty() ? "not given" : now);
  }
  return {};
}

/// A lent file lies in another folder in each run, and is known by its values.
io::Checkpoint::Trait trait_of_input(const std::string& path) {
  if (const auto lent = io::LentFile::at(path))
    return {std::string(input_prefix) + std::filesystem::path(path).filename().string(),
            lent->lender().identity()};
  return {std::string(input_prefix) + path, io::lasting_stamp_of(path)};
}

void check_place(const std::string& folder, const RunContext& context) {
  for (const std::string& path : context.sources()) {
    if (io::lies_inside(folder + "/any", path))
      throw input_error("{}: this folder is inside the input {}. Choose another for <checkpoint>.", folder,
                        path);
  }
  const auto resolved = [](const std::string& path) {
    return io::resolved(path + "/any").parent_path().string() + "/";
  };
  if (context.output() != nullptr && resolved(folder).starts_with(resolved(context.output()->path())))
    throw input_error("{}: the output {} would replace this folder. Choose another for <checkpoint>.", folder,
                      context.output()->path());
}

}  // namespace

std::set<std::string> files_behind(const RunContext& context) {
  std::set<std::string> paths;
  for (const std::string& source : context.sources()) {
    paths.merge(io::files_linked_from(source));
    for (const std::string& target : io::files_referenced_by(source)) paths.insert(target);
    paths.insert(is_url(source) ? source : std::filesystem::path(source).lexically_normal().string());
  }
  return paths;
}

void run_restartable(RunContext& context, Traits traits,
                     const std::function<void(parallel::Progress&, const io::CheckpointFolder*)>& work) {
  const Checkpoints& checkpoints = context.run().checkpoints;
  Journal& journal = context.journal();
  parallel::Progress progress;
  if (checkpoints.folder.empty()) return work(progress, nullptr);

  const parallel::Communicator& comm = context.comm();
  std::unique_ptr<io::CheckpointFolder> folder;
  std::optional<io::Checkpoint> earlier;
  comm.from_root([&] {
    check_place(checkpoints.folder, context);
    for (const std::string& path : files_behind(context))
      traits.push_back(about(path, [&] { return trait_of_input(path); }));
    folder = std::make_unique<io::CheckpointFolder>(checkpoints.folder);
    earlier = folder->load(journal);
    if (!earlier) return folder->clear();
    if (const std::string difference = first_difference(earlier->identity, traits); !difference.empty())
      throw input_error(
          "{} holds the checkpoint of another run: {}. Repeat that run's command, or name another folder, or "
          "empty this one.",
          checkpoints.folder, difference);
    std::ranges::for_each(earlier->staging_paths, io::StagedFile::remove_leftover);
    journal.info("Resuming from the checkpoint in {}.", checkpoints.folder);
  });
  progress = parallel::Progress(
      comm, earlier ? std::move(earlier->entries) : std::vector<parallel::Progress::Entry>(),
      [&](const auto& entries) { folder->save(traits, context.staging_paths(), entries); },
      checkpoints.interval);
  progress.save();

  try {
    const StopListener listener;
    work(progress, folder.get());
  } catch (const parallel::SharedError& error) {
    // A command that was wrong from the start must not stand in the way of the corrected one.
    if (error.kind() == ErrorKind::input && folder && !earlier && folder->logs().empty()) folder->clear();
    if (error.kind() != ErrorKind::stopped) throw;
    progress.save();
    throw parallel::SharedError(
        {ErrorKind::stopped,
         fmt::format("stopped, with the progress saved in {}. Run the same command to resume.",
                     checkpoints.folder)});
  }
  comm.from_root([&] { folder->clear(); });
}

}  // namespace eofkit::runtime
