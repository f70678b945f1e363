#include "spec/run.hpp"

#include <filesystem>

namespace eofkit::spec {

void Run::require_output(std::string_view example) const {
  if (output.empty() && !explain)
    throw input_error("there is no output. Name one with <output>, as in <output {}>.", example);
}

void Run::refuse_output(std::initializer_list<std::string_view> suffixes, std::string_view advice) const {
  const std::filesystem::path name = output.substr(0, output.find_last_not_of('/') + 1);
  if (is_one_of(lower(name.extension().string()), suffixes)) throw input_error("{}: {}", output, advice);
}

void check(const Run& run) {
  if (is_url(run.checkpoints.folder))
    throw input_error("<checkpoint> takes a folder on a disk, and not {}.", run.checkpoints.folder);
  if (!(run.checkpoints.interval >= 0))
    throw input_error("<checkpoint-interval> takes seconds from 0 up, not {:g}.", run.checkpoints.interval);
  if (run.checkpoints.folder.empty() && run.checkpoints.interval != Checkpoints().interval)
    throw input_error("<checkpoint-interval> goes with <checkpoint DIR>.");
}

}  // namespace eofkit::spec
