// What every command that reads a field and writes an output does before and after its own work.
#pragma once

#include <array>
#include <map>
#include <set>

#include "dataset/catalog/field.hpp"
#include "dataset/catalog/inputs.hpp"
#include "io/bytes/staged_file.hpp"
#include "load/rows/load.hpp"
#include "results/run_stats.hpp"
#include "runtime/machine.hpp"
#include "spec/run.hpp"

namespace eofkit::runtime {

/// All members but the accessors and `watch` are collective.
class RunContext {
 public:
  /// Whether the inputs go through `dataset::assemble`.
  enum class Inputs : std::uint8_t { assembled, as_named };

  /// Finds the inputs, and makes sure that the outputs can be written and are none of them.
  RunContext(const parallel::Communicator& comm, spec::Run run, Journal& journal,
             Inputs how = Inputs::assembled);

  [[nodiscard]] Machine& machine() { return machine_; }
  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const parallel::Communicator& comm() const { return comm_; }
  [[nodiscard]] Journal& journal() const { return journal_; }
  [[nodiscard]] const spec::Run& run() const { return run_; }
  [[nodiscard]] const std::vector<std::string>& paths(FieldScope side = FieldScope::all) const {
    return inputs_.at(side == FieldScope::right ? 1 : 0).data;
  }
  /// Null except on rank 0.
  [[nodiscard]] const io::StagedFile* output() const { return output_.get(); }

  /// On rank 0: every file that is read, with a catalog for its files, and the hidden files that the outputs
  /// are written to.
  [[nodiscard]] std::vector<std::string> sources() const;
  [[nodiscard]] std::vector<std::string> staging_paths() const;

  /// As the machine does, except that a run which only explains is never refused.
  [[nodiscard]] MemoryPlan plan_memory(Footprints parts) const {
    return run_.explain ? MemoryPlan(real(machine_.spare()), std::move(parts))
                        : machine_.plan_memory(std::move(parts));
  }

  /// Opens one variable, or with an empty name that which the input names.
  [[nodiscard]] dataset::Field open(const spec::NamedVariable& weight_variable = {},
                                    const std::string& variable = {});

  /// Opens variables, each in some of the files.
  [[nodiscard]] std::vector<dataset::Field> open(std::span<const dataset::FieldRequest> requests,
                                                 Journal& journal);
  [[nodiscard]] dataset::Field open(const dataset::FieldRequest& request, Journal& journal) {
    return std::move(open(std::span(&request, 1), journal)[0]);
  }

  /// For a file that is read besides the fields. No output may replace it, and it must not change.
  void add_input(const std::string& path);
  /// One more file that appears if the run succeeds. Null except on rank 0, and if the run only explains.
  [[nodiscard]] const io::StagedFile* add_output(const std::string& path);

  /// Adds the chunks or sources of one more of the variables in a field's files to those that must not
  /// change.
  void watch(const dataset::Field& field, const Variable& variable);
  /// Throws an input error if a file of an opened field has changed or gone since.
  void check_sources() const;

  /// Checks the sources, writes the statistics with the common ones added, and puts the outputs in place.
  void finish(results::Stats stats);

 private:
  /// On rank 0. Throws an input error if an output is one of these, or lies in one.
  void protect(const std::vector<std::string>& sources) const;
  /// On rank 0, the files of catalogs that an output could replace.
  [[nodiscard]] std::vector<std::string> listed_files_near(const std::string& output) const;
  void assemble_inputs();

  const parallel::Communicator& comm_;
  spec::Run run_;
  Journal& journal_;
  Index earlier_peak_ = parallel::peak_memory();  ///< The caller's own, which no cap can undo.
  io::RecentFiles recent_files_;
  Machine machine_;
  std::vector<dataset::InputFiles> inputs_;  ///< Of the only field, or of the left and the right.
  std::unique_ptr<io::StagedFile> output_;   ///< On rank 0, as are the next two.
  std::unique_ptr<io::StagedFile> stats_;
  std::vector<std::unique_ptr<io::StagedFile>> other_outputs_;
  std::map<std::string, std::uint64_t> first_stamps_;              ///< Of this rank's share of the inputs.
  std::map<std::pair<std::string, bool>, std::uint64_t> watched_;  ///< Stamps, by path and depth.
  std::set<std::string> other_sources_;  ///< On rank 0, those of fields that are not in all the inputs.
};

/// The global attributes that say how an output was made.
[[nodiscard]] Attributes provenance(const std::string& command, std::span<const dataset::Field* const> fields,
                                    const Journal& journal);
[[nodiscard]] inline Attributes provenance(const std::string& command, const dataset::Field& field,
                                           const Journal& journal) {
  return provenance(command, std::array{&field}, journal);
}

/// Adds what this rank read.
void add_counts(results::Stats& stats, const io::ReadCounts& counts);
void add_reading(results::Stats& stats, const load::ReadReport& reading);

}  // namespace eofkit::runtime
