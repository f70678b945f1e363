#include "analysis/prepared/series_reader.hpp"

#include <cmath>

namespace eofkit::analysis {
namespace {

/// A task takes at least so many columns, so that threads seldom write to the same cache line of a row.
constexpr Index columns_per_task = 64;

}  // namespace

SeriesReader::SeriesReader(PreparedField& field, Index variable)
    : field_(field),
      variable_(variable),
      source_(field.source(variable)),
      survey_(field.context().comm(), field.context().machine().pool(), source_, field.context().journal()),
      readers_(survey_.readers(field.context().machine().threads(),
                               8 * real(volume(survey_.blocks().largest())))) {
  readers_.share = 0.25;
}

Index SeriesReader::value_size() const {
  const auto is_packed = [](const dataset::SourceFile& file) {
    return file.encoding.packing != cf::Packing();
  };
  return source_.reduction() == nullptr && std::ranges::any_of(source_.source().files, is_packed)
             ? bytes_of<double>
             : source_.layout().value_size;
}

Footprints SeriesReader::footprints() const {
  const Workload workload = field_.workload(variable_);
  Footprints parts = {survey_.open_files(), recipe_footprint(workload, field_.context().machine().threads()),
                      readers_};
  append(parts, workload.parts);
  return parts;
}

void SeriesReader::open(const runtime::MemoryPlan& memory) {
  recipe_ = field_.recipe(variable_);
  for (transform::ColumnRun& run : recipe_.columns) run.packing = {};  // The survey unpacks.
  survey_.open(memory.units(readers_));
  if (field_.stops_at_empty_steps) empty_steps_ = offsets_of({0, survey_.samples()});
}

std::optional<std::vector<double>> SeriesReader::read_at(std::span<const Index> places) {
  std::vector<double> rows(places.size() * columns());
  const auto pass = [&] {
    survey_.read_at(places, {0, survey_.samples()},
                    [&, width = columns()](Index i, Index step, double value) {
                      rows[i * width + source_.first_column_of(step)] = value;
                    });
  };
  if (!field_.read(survey_, pass)) return std::nullopt;
  survey_.comm().sum_to_root(rows);  // Each value was read by one rank, and is 0 on the others.
  return rows;
}

template <class Value>
void SeriesReader::read_run(Range places, const Box& hull, Value* rows) {
  const Box grid = whole(survey_.grid());
  std::vector<Box> blocks;
  for (const Index number : places.empty() ? std::vector<Index>() : survey_.blocks().blocks_in(hull)) {
    const Box block = intersect(survey_.blocks().box(number), hull);
    if (position_in(grid, block, 0) < places.end &&
        position_in(grid, block, volume(block) - 1) >= places.begin)
      blocks.push_back(block);
  }
  std::vector<std::vector<Range>> times;
  for (const Range stretch : survey_.stretches(Range{0, survey_.samples()})) {
    if (times.empty() || stretch.begin - times.back()[0].begin >= columns_per_task) times.emplace_back();
    times.back().push_back(stretch);
  }
  const Index count = std::ssize(times) * std::ssize(blocks);
  const auto pass = [&] {
    load::ReadAhead ahead(count, [&](Index task, int worker) {
      return std::ranges::all_of(times[task / std::ssize(blocks)], [&](Range stretch) {
        return survey_.expect(worker, blocks[task % std::ssize(blocks)], stretch);
      });
    });
    const auto read_block = [&](Index task, int worker, parallel::Mailbox& /*unused*/) {
      ahead.reach(task, worker);
      const Box& block = blocks[task % std::ssize(blocks)];
      const std::vector<Index> own = sums_of_offsets(box_offsets(block, strides_of(survey_.grid())));
      const auto keep = [&, width = columns()](Index step, Index first, std::span<const double> values) {
        Value* column = rows + source_.first_column_of(step);
        for (Index i = 0; i < std::ssize(values); ++i) {
          if (const Index place = own[first + i]; places.contains(place))
            column[(place - places.begin) * width] = static_cast<Value>(values[i]);
        }
      };
      for (const Range stretch : times[task / std::ssize(blocks)]) survey_.read(worker, block, stretch, keep);
    };
    survey_.run({.count = count, .activity = "reading", .run = read_block});
  };
  require(field_.read(survey_, pass), "a source that takes no means over time");
}

template <class Value>
std::vector<bool> SeriesReader::prepare(std::span<const Index> places, Value* rows, const FitVisitor& visit) {
  std::vector<Index> points;
  std::vector<Value*> series;
  for (const Index place : places) {
    series.push_back(rows + std::ssize(points) * columns());
    points.push_back(survey_.selected().point_at(place));
  }
  std::erase_if(empty_steps_, [&](Index step) {
    const Index column = source_.first_column_of(step);
    return std::ranges::any_of(series, [&](const Value* row) { return !std::isnan(row[column]); });
  });
  std::vector<double> means(places.size());
  std::vector<double> squares(places.size());
  linalg::Dense terms(std::ssize(places), visit ? recipe_.terms() : 0);
  record_.merge(transform::prepare_series<Value>(field_.context().machine().pool(), recipe_,
                                                 {points, series, means, squares, terms}));
  if (visit) visit(places, means, squares, terms);
  std::vector<bool> has_value;
  for (const double sum : squares) has_value.push_back(sum >= 0);
  kept_points_ += std::count(has_value.begin(), has_value.end(), true);
  return has_value;
}

void SeriesReader::finish() {
  if (!field_.finish(survey_)) field_.refuse_empty(variable_);
  std::vector<Index> step_has_value(survey_.samples(), 1);
  for (const Index step : empty_steps_) step_has_value[step] = 0;
  survey_.comm().all_reduce(step_has_value, parallel::Reduce::max);
  field_.judge_steps(variable_, std::move(step_has_value));
  transform::Record all;
  for (const transform::Record& part : survey_.comm().all_gather(record_)) all.merge(part);
  field_.judge(variable_, recipe_, all, survey_.comm().sum(kept_points_));
}

template void SeriesReader::read_run(Range, const Box&, float*);
template void SeriesReader::read_run(Range, const Box&, double*);
template std::vector<bool> SeriesReader::prepare(std::span<const Index>, float*, const FitVisitor&);
template std::vector<bool> SeriesReader::prepare(std::span<const Index>, double*, const FitVisitor&);

}  // namespace eofkit::analysis
