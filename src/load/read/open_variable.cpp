#include "load/read/open_variable.hpp"

#include "core/url.hpp"
#include "io/memory_file.hpp"
#include "io/remote/network.hpp"

namespace eofkit::load {

Shape units_of(const dataset::SourceFile& file) {
  return file.filtered || volume(file.chunks) * size_of(file.type) <= io::largest_plain_chunk ? file.chunks
                                                                                              : Shape();
}

plan::SourceLayout layout_of(const dataset::SelectedVariable& variable) {
  plan::SourceLayout layout{
      .grid = variable.without_time(variable.stored().shape),
      .sample_axis = variable.time_axis().value_or(0),
      .value_size = variable.field().fits_float32() ? bytes_of<float> : bytes_of<double>,
      .points = variable.points()};
  for (const dataset::SourceFile& file : variable.files()) {
    const std::vector<Index>& steps = variable.timing()[layout.files.size()].steps;
    const Shape unit = units_of(file);
    layout.files.push_back(
        {std::ssize(steps), variable.time_axis() || unit.empty() ? unit : with(unit, 0, Index{1}), steps});
  }
  return layout;
}

plan::Cropping cropping_of(const dataset::SelectedVariable& variable, const plan::SourceLayout& layout) {
  constexpr Index longest = 1'000'000'000;  // Cutting a dimension takes a step for each entry.
  for (const Index length : variable.shape()) {
    if (length <= longest) continue;
    throw parallel::SharedError(
        input_error("{}: {} has a dimension of length {}, and the limit for this command is {}. Select less.",
                    variable.field().grid_path, variable.stored().name, length, longest));
  }
  return {layout, variable.without_time(variable.shape()),
          [&variable](Index axis, Index entry) { return variable.stored_index(axis, entry); }};
}

OpenVariable::OpenVariable(dataset::SelectedVariable variable, std::shared_ptr<const io::Array> first)
    : variable_(std::move(variable)),
      is_remote_(std::ranges::any_of(variable_.files(),
                                     [](const dataset::SourceFile& file) {
                                       return std::ranges::any_of(io::Mount::origin_of(file.path).parts,
                                                                  is_url);
                                     })),
      files_ahead_(is_remote_ ? io::remote::files_ahead() : 0),
      most_open_(plan::files_per_slab + 3 + files_ahead_) {
  if (first) recent_.push_back({0, std::move(first)});
  opens_ = std::ssize(recent_);
}

std::shared_ptr<const io::Array> OpenVariable::array(Index file, bool is_early) {
  if (!is_early) in_use_ = file;
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(recent_, file, &Entry::file); found != recent_.end())
    return found->array;
  if (std::ssize(recent_) >= most_open_) recent_.pop_front();
  const std::span<const dataset::SourceFile> rest = variable_.files().subspan(file);
  if (is_remote_) io::remote::expect_headers(0, std::ssize(rest), [&](Index i) { return rest[i].path; });
  recent_.push_back({file, variable_.open(file)});
  ++opens_;
  return recent_.back().array;
}

OpenVariable::Findings OpenVariable::take_findings() {
  Findings all = {Screen(variable_.files())};
  for (Findings& findings : findings_) {
    all.screen.merge(findings.screen.take());
    all.counts += std::exchange(findings.counts, {});
  }
  return all;
}

io::ReadCounts OpenVariable::counts() const {
  io::ReadCounts counts;
  for (const Findings& findings : findings_) counts += findings.counts;
  return counts;
}

bool OpenVariable::check_values(const parallel::Communicator& comm) const {
  Screen all(variable_.files());
  for (const Findings& findings : findings_) all.merge(findings.screen);
  return all.check(comm, variable_.stored().name, variable_.field().input);
}

double open_files_bytes(Index files) {
  return 1.5 * real(mebibyte * std::min(files, plan::files_per_slab + 3));
}

}  // namespace eofkit::load
