#include "load/reduce/column_source.hpp"

#include <map>
#include <numeric>

#include "load/read/screen.hpp"
#include "load/read/tile_reader.hpp"
#include "load/reduce/layer_census.hpp"
#include "load/reduce/regrid_stage.hpp"

namespace eofkit::load {
namespace {

/// A read of the source has about this many values, unless its chunks are larger, so that it stays in cache.
constexpr Index values_per_read = 256 * kibibyte;
constexpr Index largest_plain_block = 16 * kibibyte;
/// A chunk that straddles two layers of parts is decoded twice. Layers this long bound the waste.
constexpr Index chunks_per_layer = 4;

}  // namespace

Parts::Parts(const transform::Sampling& sampling, bool may_pool) : Parts(std::ssize(sampling.roles())) {
  if (!may_pool || !sampling.has_seasons()) return;
  // A step outside all seasons joins the base of its year, so that no pool spans much of the record.
  std::map<std::tuple<Index, Index, bool, Index>, Index> numbers;
  std::vector<Index> pools;
  Index last_season = 0;
  for (const transform::StepRole& role : sampling.roles()) {
    last_season = std::max(last_season, role.sample);
    const auto key = std::tuple(role.sample, role.group, role.in_base, last_season);
    pools.push_back(numbers.try_emplace(key, std::ssize(numbers)).first->second);
  }
  const Index pool_width = sampling.cycle().is_harmonic() ? cf::pool::harmonic_width : cf::pool::plain_width;
  if (std::ssize(numbers) * pool_width >= count) return;
  count = std::ssize(numbers);
  width = pool_width;
  of_step = std::move(pools);
  whole.resize(count);
  const bool is_guarded = sampling.guarded_periods() != nullptr;
  for (std::size_t step = 0; step < of_step.size() && is_guarded; ++step)
    whole[of_step[step]] +=
        sampling.roles()[step].sample == transform::StepRole::unused ? 0 : 1 - dataset::negligible_gaps;
}

ColumnSource::ColumnSource(const dataset::Field& field)
    : source_(&field), layout_(layout_of(field)), points_(field.selected_points) {}

ColumnSource::ColumnSource(const transform::TransformedField& transformed, const transform::Steps& steps,
                           const Parts& parts, Index value_size)
    : ColumnSource(transformed.source) {
  layout_.value_size = value_size;
  transformed_ = &transformed;
  if (transformed.keeps_maps() && steps.size() == source_->columns() && !parts.are_pooled()) return;
  reduction_ = &transformed;
  steps_ = &steps;
  parts_ = &parts;
  step_of_column_.resize(source_->columns());
  for (Index step = 0; step < steps.size(); ++step) {
    for (Index i = steps.sources[step].begin; i < steps.sources[step].end; ++i)
      step_of_column_[source_->timeline.samples[i].column] = step;
  }
  const plan::SourceLayout stored = std::exchange(layout_, {});
  find_chunk_layers(stored);
  choose_block(stored);
  Shape brick = transformed.layers ? without(block_, transformed.layers->axis) : block_;
  if (transformed.regridding) brick = regridded_brick(brick);

  const dataset::Field& field = transformed.field();
  points_ = field.selected_points;
  layout_ = {.grid = field.grid.shape(),
             .value_size = stored.value_size,
             .points = field.selection.points,
             .has_fixed_bricks = true};
  lay_out_parts(brick);
}

Index ColumnSource::first_column_of(Index part) const {
  return reduction_ == nullptr ? source_->timeline.samples[part].column
                               : place_of_part_[part] * parts_->width;
}

std::vector<Index> ColumnSource::by_step(std::vector<Index> flags) const {
  return std::ssize(flags) == transformed_->steps.size() ? flags : transformed_->steps.with_values(flags);
}

void ColumnSource::find_chunk_layers(const plan::SourceLayout& stored) {
  const bool steps_first = stored.points_per_line() == volume(stored.grid);
  Index chunk = -1;
  for (const plan::FileLayout& file : stored.files) {
    // Series that are contiguous in the file are best read whole.
    const Index unit = !file.chunk.empty() ? file.chunk[stored.sample_axis]
                       : steps_first       ? 1
                                           : file.stored_steps.back() + 1;
    for (Index i = 0, length = 0; i < file.steps; ++i) {
      const bool is_new = i == 0 || file.stored_steps[i] / unit != file.stored_steps[i - 1] / unit;
      chunk_of_column_.push_back(is_new ? ++chunk : chunk);
      length = is_new ? 1 : length + 1;
      longest_chunk_ = std::max(longest_chunk_, length);
    }
  }
}

void ColumnSource::choose_block(const plan::SourceLayout& stored) {
  const Shape& chunk = stored.files[0].chunk;
  const Shape unit = chunk.empty() ? Shape(stored.grid.size(), 1) : without(chunk, stored.sample_axis);
  block_ =
      BlockGrid::of_size(stored.grid, unit, std::min(largest_plain_block, values_per_read / longest_chunk_))
          .block();
  read_points_ = volume(block_);
}

Shape ColumnSource::regridded_brick(const Shape& source_brick) {
  const dataset::Regridding& regridding = reduction_->regridding.value();
  const auto source_length = [](const dataset::Regridding::TargetAxis& axis, Range entries) {
    Index length = 0;
    for (const Range range : source_ranges(axis, entries)) length += range.size();
    return std::max<Index>(1, length);
  };
  // As much as one brick of the source gives, but not so much as to be far larger than that.
  Shape brick;
  for (const auto& axis : regridding.axes) {
    const Index length = std::ssize(axis.stencils);
    brick.push_back(length == 0 ? 1
                                : std::min(length, ceil_div(source_brick[axis.source] * length,
                                                            source_length(axis, {0, length}))));
  }
  brick = BlockGrid::of_size(brick, std::max(4 * volume(source_brick), largest_plain_block)).block();

  Index gathered = 1;
  for (std::size_t d = 0; d < brick.size(); ++d) {
    const Index length = std::ssize(regridding.axes[d].stencils);
    Index longest = 1;
    for (Index first = 0; first < length; first += brick[d])
      longest =
          std::max(longest, source_length(regridding.axes[d], {first, std::min(length, first + brick[d])}));
    gathered *= longest;
  }
  read_points_ = gathered * (read_points_ / volume(source_brick));
  return brick;
}

void ColumnSource::lay_out_parts(const Shape& brick) {
  place_of_part_.assign(parts_->count, -1);
  std::vector<Index> places;
  Index next_place = 0;
  for (const Index step : step_of_column_) {
    Index& place = place_of_part_[parts_->of_step[step]];
    if (place < 0) place = next_place++;
    places.push_back(place);
  }
  columns_by_place_ = offsets_of({0, std::ssize(places)});
  std::ranges::stable_sort(columns_by_place_, {}, [&](Index column) { return places[column]; });
  starts_.assign(parts_->count + 1, 0);
  for (const Index place : places) ++starts_[place + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  // To the tiling, parts that share chunks of the source are one layer of chunks.
  std::vector<Index> layers;
  Range chunks;
  Index longest_layer = 0;
  for (Index place = 0, layer = -1, length = 0; place < parts_->count; ++place) {
    const Index first = chunk_of_column_[columns_by_place_[starts_[place]]];
    if (longest_chunk_ == 1 || first >= chunks.end || first - chunks.begin >= chunks_per_layer) {
      chunks = {first, first};
      length = 0;
      ++layer;
    }
    chunks.end = std::max(chunks.end, chunk_of_column_[columns_by_place_[starts_[place + 1] - 1]] + 1);
    layers.insert(layers.end(), parts_->width, layer);
    longest_layer = std::max(longest_layer, length += parts_->width);
  }
  for (Index& layer : layers) layer *= longest_layer;
  layout_.files = {{std::ssize(layers), with(brick, 0, longest_layer), layers}};
}

bool ColumnSource::continues_run(Range run) const {
  const Index next = run.end;
  const dataset::SourceFile& file = source_->file_at(run.begin);
  if (next == file.columns.end) return false;
  for (const transform::Factor* factor : factors_of(*reduction_)) {
    if (!factor->varying) continue;
    const Index own = factor->columns[next - 1];
    if (factor->columns[next] != own + 1 || own + 1 == factor->varying->file_at(own).columns.end)
      return false;
  }
  if (chunk_of_column_[next] == chunk_of_column_[next - 1]) return true;
  const Index step = next - file.columns.begin;
  return file.steps[step] == file.steps[step - 1] + 1 &&
         (run.size() + longest_chunk_) * read_points_ <= values_per_read;
}

std::vector<Range> ColumnSource::runs_for(Range columns) const {
  std::vector<Index> needed(columns_by_place_.begin() + starts_[columns.begin / parts_->width],
                            columns_by_place_.begin() + starts_[columns.end / parts_->width]);
  std::ranges::sort(needed);
  std::vector<Range> runs;
  for (const Index column : needed) {
    if (runs.empty() || runs.back().end != column || !continues_run(runs.back()))
      runs.push_back({column, column});
    ++runs.back().end;
  }
  return runs;
}

double ColumnSource::reader_bytes(Index tile_bytes) const {
  // A tile, a second to reorder it, and the chunk being decoded.
  const double decoding =
      decoding_bytes(source_->files) + Screen::bytes_per_file * real(std::ssize(source_->files));
  if (reduction_ == nullptr) return 2 * real(tile_bytes) + decoding;
  const double run = real(std::max(values_per_read, longest_chunk_ * read_points_));
  const double map = 8 * real(read_points_);
  double bytes = 2 * run * real(layout_.value_size) + map + decoding;
  for (const transform::Factor* factor : factors_of(*reduction_)) {
    bytes += factor->varying ? 16 * run + map + decoding_bytes(factor->varying->files)
                             : 3 * map + 17 * real(volume(source_->schema.find(factor->constant)->chunks));
  }
  if (reduction_->layers) bytes += 2 * map + 24 * run / real(block_[reduction_->layers->axis]);
  if (reduction_->regridding) bytes += 8 * run;
  // The tile; its sums in float64; and the sum and the count of the periods that are under way.
  const double brick = real(volume(without(layout_.files[0].chunk, 0)));
  const double values = real(tile_bytes / layout_.value_size);
  const double periods =
      steps_->size() == source_->columns() ? 0 : real(std::ssize(source_->timeline.members) + 1);
  return bytes + real(tile_bytes) + (parts_->are_pooled() ? 8 * values : 0) + (8 + 16 * periods) * brick;
}

double ColumnSource::open_bytes() const {
  double bytes = open_files_bytes(std::ssize(source_->files));
  if (reduction_ == nullptr) return bytes;
  if (reduction_->columns)
    bytes += LayerCensus::bytes_per_column * real(volume(reduction_->columns->grid.shape()) + 2 * mebibyte);
  for (const transform::Factor* factor : factors_of(*reduction_))
    bytes += open_files_bytes(factor->varying ? std::ssize(factor->varying->files) : 1);
  return bytes;
}

}  // namespace eofkit::load
