#include "runtime/run_context.hpp"

#include <filesystem>
#include <set>

#include "core/text.hpp"
#include "dataset/catalog/assembly.hpp"
#include "dataset/saved/listed_files.hpp"
#include "io/arrow/arrow.hpp"
#include "io/bytes/names.hpp"
#include "io/bytes/paths.hpp"
#include "io/bytes/stamp.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/hdf5/links.hpp"
#include "io/remote/network.hpp"
#include "io/remote/sightings.hpp"
#include "io/stores/references.hpp"
#include "runtime/sides.hpp"

namespace eofkit::runtime {
namespace {

/// The files that options name.
std::vector<std::string> companions_of(const spec::Run& run) {
  std::vector<std::string> names = run.other_inputs;
  const auto add = [&](const spec::Input& input) {
    append(names, input.grids);
    append(names, {input.row_coordinates, spec::file_of(input.mask)});
  };
  add(run.input);
  if (run.right) add(run.right->input);
  std::erase(names, "");
  return names;
}

/// Those that are read in place of the catalogs among them.
std::vector<std::string> listed_companions_of(const spec::Run& run) {
  std::vector<std::string> names;
  for (const std::string& name : companions_of(run)) {
    if (const auto contents = dataset::open_catalog(name)) names.push_back(contents->file_name(0));
  }
  return names;
}

std::vector<std::string> sources_of(const spec::Run& run, std::span<const dataset::InputFiles> inputs) {
  std::vector<std::string> sources;
  for (const dataset::InputFiles& files : inputs) {
    std::ranges::copy_if(files.data, std::back_inserter(sources),
                         [](const std::string& path) { return io::Mount::origin_of(path).format.empty(); });
    append(sources, files.lists);
    append(sources, files.parts);
  }
  append(sources, companions_of(run));
  return sources;
}

/// Compares files and not names, so that links and other spellings are caught.
void protect_inputs(const std::vector<std::string>& outputs, const std::vector<std::string>& sources) {
  for (const std::string& output : outputs) {
    for (const std::string& input : sources) {
      if (io::lies_inside(output, input))
        throw input_error("{}: this output is inside the input {}. Choose another folder.", output, input);
      if (!output.empty() && io::lies_inside(input, output))
        throw input_error("{}: this output would replace the input {}. Choose another name.", output, input);
    }
    if (std::error_code absent; !is_url(output) && !std::filesystem::exists(output, absent)) continue;
    for (const std::string& source : sources) {
      for (const std::string& target : io::files_referenced_by(source)) {
        if (io::is_same_file(output, target) || io::lies_inside(target, output))
          throw input_error("{}: this output holds data that the input {} refers to. Choose another name.",
                            output, source);
      }
      if (io::is_same_file(output, source)) {
        throw input_error(
            "{}: this output is also the input {}, which is never overwritten. Choose another name, or "
            "another folder if a glob or a folder takes it in.",
            output, source);
      }
    }
  }
}

void check_apart(const std::string& output, const std::string& other) {
  if (!output.empty() && !other.empty() &&
      (io::resolved(output) == io::resolved(other) || io::lies_inside(output, other)))
    throw input_error("{}: it is named for two outputs, or lies in one. Give each its own file.", output);
}

}  // namespace

RunContext::RunContext(const parallel::Communicator& comm, spec::Run run, Journal& journal, Inputs how)
    : comm_(comm),
      run_(std::move(run)),
      journal_(journal),
      machine_(comm, run_.threads, run_.budget,
               run_.output.substr(0, run_.output.find_last_not_of('/') + 1)) {
  using Kind = io::StagedFile::Kind;
  machine_.warn_of_slowness(journal);
  const auto expand = [&](FieldScope side, const spec::Input& input) {
    for_side(side, [&] { inputs_.push_back(dataset::expand_inputs(comm, input.paths, journal)); });
  };
  expand(run_.right ? FieldScope::left : FieldScope::all, run_.input);
  if (run_.right) expand(FieldScope::right, run_.right->input);
  comm.from_root([&] {
    if (run_.explain) return;
    protect(sources_of(run_, inputs_));
    protect(listed_companions_of(run_));
    if (!run_.stats.empty() && !run_.output.empty() && io::resolved(run_.stats) == io::resolved(run_.output))
      throw input_error("{}: it is named by both <output> and <stats>. Give each its own file.", run_.stats);
    // Now, so that it counts as resident when memory is planned.
    if (io::has_parquet_suffix(run_.output)) about(run_.output, [] { (void)io::arrow_for("Parquet"); });
    const bool is_folder = run_.writes_tables || io::output_format(run_.output).is_folder;
    if (!run_.output.empty())
      output_ = std::make_unique<io::StagedFile>(run_.output, is_folder ? Kind::store : Kind::file);
    if (!run_.stats.empty()) stats_ = std::make_unique<io::StagedFile>(run_.stats);
  });
  if (how == Inputs::assembled) assemble_inputs();
}

void RunContext::assemble_inputs() {
  for (const dataset::InputFiles& files : inputs_) {
    const Range share = even_share(std::ssize(files.data), comm_.size(), comm_.rank());
    for (Index i = share.begin; i < share.end; ++i)
      first_stamps_[files.data[i]] = io::stamp_of(files.data[i]);
  }
  for_side(run_.right ? FieldScope::left : FieldScope::all, [&] {
    dataset::assemble(inputs_[0], {comm_, run_.input, machine_.pool(), machine_.spare(), machine_.scratch(),
                                   journal_, run_.keeps_to_box, run_.factor});
  });
  if (run_.right) {
    const spec::Run::RightField& right = *run_.right;
    for_side(FieldScope::right, [&] {
      dataset::assemble(inputs_[1],
                        {comm_, right.input, machine_.pool(), machine_.spare(), machine_.scratch(), journal_,
                         right.keeps_to_box, right.factor, inputs_.data()});
    });
  }
  comm_.from_root([&] {
    if (run_.explain) return;
    for (const std::string& output : {run_.output, run_.stats}) protect(listed_files_near(output));
  });
  for (const dataset::InputFiles& files : inputs_) {
    for (const std::string& part : files.parts) {
      if (const auto first = first_stamps_.find(part); first != first_stamps_.end())
        watched_.insert({{part, false}, first->second});
    }
  }
}

std::vector<std::string> RunContext::listed_files_near(const std::string& output) const {
  std::vector<std::string> near;
  for (const dataset::InputFiles& files : inputs_) append(near, dataset::listed_files_near(files, output));
  return near;
}

void RunContext::protect(const std::vector<std::string>& sources) const {
  std::vector<std::string> outputs = {run_.output, run_.stats};
  for (const auto& staged : other_outputs_) outputs.push_back(staged->path());
  protect_inputs(outputs, sources);
}

void RunContext::add_input(const std::string& path) {
  run_.other_inputs.push_back(path);
  comm_.from_root([&] {
    if (!run_.explain) protect({path});
    watched_.insert({{path, false}, about(path, [&] { return io::stamp_of(path); })});
  });
}

const io::StagedFile* RunContext::add_output(const std::string& path) {
  if (run_.explain) return nullptr;
  comm_.from_root([&] {
    for (const std::string& other : {run_.output, run_.stats}) check_apart(path, other);
    for (const auto& staged : other_outputs_) check_apart(path, staged->path());
    protect_inputs({path}, sources());
    protect_inputs({path}, listed_files_near(path));
    other_outputs_.push_back(std::make_unique<io::StagedFile>(path));
  });
  return comm_.is_root() ? other_outputs_.back().get() : nullptr;
}

dataset::Field RunContext::open(const spec::NamedVariable& weight_variable, const std::string& variable) {
  spec::Input input = run_.input;
  if (!variable.empty()) input.variables = {variable};
  return open(dataset::FieldRequest{paths(), input, {weight_variable}}, journal_);
}

std::vector<dataset::Field> RunContext::open(std::span<const dataset::FieldRequest> requests,
                                             Journal& journal) {
  for (const dataset::FieldRequest& request : requests) {
    if (comm_.is_root() && std::ranges::count(inputs_, request.paths, &dataset::InputFiles::data) == 0)
      other_sources_.insert(request.paths.begin(), request.paths.end());
  }
  std::vector<dataset::Field> fields = dataset::open_fields(comm_, requests, journal);
  comm_.agree([&] {
    for (const dataset::Field& field : fields) watch(field, field.variable);
  });
  return fields;
}

void RunContext::watch(const dataset::Field& field, const Variable& variable) {
  const auto add = [&](const std::string& path, bool deep) {
    if (!watched_.contains({path, deep})) watched_[{path, deep}] = io::stamp_of(path, deep);
  };
  const auto add_file = [&](const dataset::SourceFile& file) {
    const auto first = first_stamps_.find(file.path);
    if (first == first_stamps_.end()) return;
    watched_.insert({{file.path, false}, first->second});
    if (variable.is_virtual) {
      for (const std::string& source : io::files_linked_from(file.path)) add(source, false);
    }
    // A store's own stamp does not follow its chunks. Without the variable's folder, it is one array.
    const std::string chunks = io::joined(file.path, variable.name);
    if (io::stamp_of(chunks) != 0) {
      add(chunks, true);
    } else if (variable.is_in_store) {
      add(file.path, true);
    }
  };
  for (const dataset::SourceFile& file : field.files) about(file.path, [&] { add_file(file); });
}

std::vector<std::string> RunContext::sources() const {
  std::vector<std::string> all = sources_of(run_, inputs_);
  all.insert(all.end(), other_sources_.begin(), other_sources_.end());
  std::erase_if(all, dataset::is_listed);
  return all;
}

std::vector<std::string> RunContext::staging_paths() const {
  std::vector<std::string> paths;
  for (const auto* staged : {output_.get(), stats_.get()}) {
    if (staged != nullptr) paths.push_back(staged->staging_path());
  }
  for (const auto& staged : other_outputs_) paths.push_back(staged->staging_path());
  return paths;
}

void RunContext::check_sources() const {
  comm_.agree([&] {
    std::ranges::for_each(inputs_, dataset::check_listed_files);
    io::remote::rethrow_fault();
    for (const auto& [source, first_stamp] : watched_) {
      const auto stamp = about(source.first, [&key = source] { return io::stamp_of(key.first, key.second); });
      if (stamp == first_stamp) continue;
      throw input_error("{}: it {} while it was being read. Run again when nothing is writing to it.",
                        source.first, stamp == 0 ? "vanished" : "changed");
    }
  });
  io::remote::check_sightings(comm_);
}

void RunContext::finish(results::Stats stats) {
  io::RecentFiles::close_all();  // On every rank, before any returns.
  check_sources();
  journal_.end_phase("write");
  const Index own_peak = parallel::peak_memory();
  const Index peak = comm_.reduced(own_peak > earlier_peak_ ? own_peak : 0, parallel::Reduce::max);
  if (run_.budget.memory > 0 && peak > machine_.cap())
    journal_.notice("A rank's memory peaked at {}, above <memory>.", byte_size(real(peak)));
  stats.add("eofkit_version", std::string(version()));
  stats.add("ranks", Index{comm_.size()});
  stats.add("threads", Index{machine_.pool().size()});
  stats.add("memory_cap_bytes", machine_.cap());
  stats.add("collectives", comm_.collectives());
  const std::string json = run_.stats.empty() ? "" : stats.to_json(comm_, journal_);
  comm_.from_root([&] {
    if (stats_) stats_->write_text(json);
    if (output_) output_->commit();
    if (stats_) stats_->commit();
    for (const auto& staged : other_outputs_) staged->commit();
  });
  io::remote::start_afresh();
}

Attributes provenance(const std::string& command, std::span<const dataset::Field* const> fields,
                      const Journal& journal) {
  std::vector<std::string> paths;
  std::vector<std::string> names;
  std::set<std::string_view> listed;
  for (const dataset::Field* field : fields) {
    names.push_back(field->variable.name);
    for (const dataset::SourceFile& file : field->files) {
      if (listed.insert(file.path).second) append(paths, io::Mount::origin_of(file.path).parts);
    }
  }
  Attributes attributes;
  attributes.set("history", command);
  attributes.set("command", command);
  attributes.set("eofkit_version", std::string(version()));
  attributes.set("inputs", join(paths, "\n"));
  attributes.set("variable", join(names, "\n"));
  if (!journal.notices().empty()) attributes.set("notices", join(journal.notices(), "\n"));
  return attributes;
}

void add_counts(results::Stats& stats, const io::ReadCounts& counts) {
  stats.add_count("bytes_read", counts.bytes_read);
  stats.add_count("bytes_decoded", counts.bytes_decoded);
  stats.add_count("chunks_decoded", counts.chunks);
}

void add_reading(results::Stats& stats, const load::ReadReport& reading) {
  stats.add("io_driver", reading.driver);
  if (reading.driver == "mpi-io") {
    stats.add("io_transfer", reading.is_collective ? "collective" : "independent");
    stats.add("io_hints", reading.hints);
  }
  stats.add("tiles", reading.tiles);
  stats.add_count("data_file_opens", reading.opens);
  add_counts(stats, io::ReadCounts(reading.counts) += reading.probed);
  stats.add_count("bytes_probed", reading.probed.bytes_decoded);
  stats.add_count("chunks_probed", reading.probed.chunks);
  stats.add_count("bytes_exchanged", reading.bytes_sent);
}

}  // namespace eofkit::runtime
