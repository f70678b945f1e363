#include "load/reduce/reader_findings.hpp"

namespace eofkit::load {
namespace {

std::vector<Range> runs_of_steps(const StepFindings& steps) {
  std::vector<Range> runs;
  for (Index step = 0; step < std::ssize(steps.has_value); ++step) {
    if (steps.has_value[step].load(std::memory_order_relaxed) == 0) continue;
    if (runs.empty() || runs.back().end != step) runs.push_back({step, step});
    ++runs.back().end;
  }
  return runs;
}

}  // namespace

std::vector<std::byte> ReaderFindings::of(const std::function<void()>& read) const {
  std::vector<Screen> earlier;
  for (Screen* screen : screens) earlier.push_back(screen->take());
  std::vector<std::vector<Index>> notes(stages.size());
  for (std::size_t i = 0; i < stages.size(); ++i) stages[i]->note_in(&notes[i]);
  read();
  for (transform::MapStage* stage : stages) stage->note_in(nullptr);
  const std::vector<Range> runs = runs_of_steps(*steps);
  const bool has_partial_means = steps->has_partial_means;
  std::vector<std::byte> bytes = parallel::write_archive([&](auto& archive) {
    for (Screen* screen : screens) archive(*screen);
    archive(notes, runs, has_partial_means);
  });
  for (std::size_t i = 0; i < screens.size(); ++i) {
    earlier[i].merge(*screens[i]);
    *screens[i] = std::move(earlier[i]);
  }
  return bytes;
}

void ReaderFindings::add(std::span<const std::byte>& record) const {
  std::vector<std::vector<Index>> notes;
  std::vector<Range> runs;
  bool has_partial_means = false;
  parallel::read_archive(record, [&](auto& archive) {
    for (Screen* screen : screens) {
      Screen all = screen->take();
      archive(*screen);
      all.merge(*screen);
      *screen = std::move(all);
    }
    archive(notes, runs, has_partial_means);
  });
  for (std::size_t i = 0; i < stages.size(); ++i) stages[i]->recall(notes.at(i));
  for (const Range run : runs) {
    for (Index step = run.begin; step < run.end; ++step)
      steps->has_value.at(step).store(1, std::memory_order_relaxed);
  }
  if (has_partial_means) steps->has_partial_means = true;
}

}  // namespace eofkit::load
