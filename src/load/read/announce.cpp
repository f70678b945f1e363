#include "load/read/announce.hpp"

#include "core/url.hpp"
#include "io/lent/lent_file.hpp"
#include "io/memory_file.hpp"
#include "io/remote/network.hpp"

namespace eofkit::load {
namespace {

/// What each chunk has of the selected points in a brick.
std::vector<Box> selected_parts(const dataset::SelectedVariable& variable, const Shape& unit,
                                const Box& brick) {
  if (variable.points().count_in(brick) == volume(brick)) return {brick};
  const Shape grid = variable.without_time(variable.stored().shape);
  const BlockGrid chunks(grid, unit.empty() ? grid : variable.without_time(unit));
  std::vector<Box> parts;
  for (const Index chunk : chunks.blocks_in(brick)) {
    const Box hull = variable.points().hull(intersect(chunks.box(chunk), brick));
    if (volume(hull) > 0 && variable.points().count_in(hull) > 0) parts.push_back(hull);
  }
  return parts;
}

/// Steps go together unless a whole chunk lies between them.
std::vector<Range> runs_of_steps(std::span<const Index> steps, Index chunk) {
  std::vector<Range> runs;
  for (const Index step : steps) {
    if (runs.empty() || step / chunk > (runs.back().end - 1) / chunk + 1) runs.push_back({step, step});
    runs.back().end = step + 1;
  }
  return runs;
}

}  // namespace

bool announce(OpenVariable& open, const plan::Tile& tile, bool is_early) {
  if (!open.is_remote() && !io::has_computed_arrays()) return true;
  if (open.is_remote() && is_early && io::has_computed_arrays() && !io::remote::has_room()) return false;
  const dataset::SelectedVariable& variable = open.variable();
  std::optional<Shape> unit;
  std::vector<Box> parts;
  for (Index file = variable.file_at(tile.columns.begin); file <= variable.file_at(tile.columns.end - 1);
       ++file) {
    if (const std::string& path = variable.files()[file].path; !is_url(path) && !io::Mount::find(path))
      continue;
    if (is_early && open.is_too_early_for(file)) return false;
    if (const Shape own = units_of(variable.files()[file]); own != unit)
      parts = selected_parts(variable, unit.emplace(own), tile.brick);
    const dataset::SourceFile& timing = variable.timing()[file];
    const Range columns = intersect(tile.columns, timing.columns);
    const auto steps = std::span(timing.steps).subspan(columns.begin - timing.columns.begin, columns.size());
    const std::optional<Index> time = variable.time_axis();
    std::vector<Box> boxes;
    // A lender keeps a chunk until all that was announced is read, so it hears of the selected steps alone.
    const bool joins_steps = open.is_remote() && time && unit && !unit->empty();
    for (const Range run : runs_of_steps(steps, joins_steps ? (*unit)[*time] : 1)) {
      for (const Box& part : parts) boxes.push_back(variable.with_time(part, run));
    }
    try {
      if (!boxes.empty()) open.array(file, is_early)->expect(boxes);
    } catch (const Error&) {
      return false;
    }
  }
  return true;
}

}  // namespace eofkit::load
