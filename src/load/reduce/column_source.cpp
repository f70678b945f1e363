#include "load/reduce/column_source.hpp"

#include <map>
#include <numeric>

#include "load/read/computed.hpp"
#include "load/read/tile_reader.hpp"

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
    last_season = std::max(last_season, role.unfiltered);
    const auto key = std::tuple(role.unfiltered, role.group, role.in_base, last_season);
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
        sampling.roles()[step].unfiltered == transform::StepRole::unused ? 0 : 1 - dataset::negligible_gaps;
}

ColumnSource::ColumnSource(const dataset::Field& field)
    : source_(&field), layout_(layout_of(dataset::SelectedVariable(field))) {}

ColumnSource::ColumnSource(const transform::TransformedField& transformed, const transform::Steps& steps,
                           const Parts& parts, Index value_size)
    : ColumnSource(transformed.source) {
  layout_.value_size = value_size;
  transformed_ = &transformed;
  if (transformed.transforms.empty() && transformed.grids.empty() && steps.size() == source_->columns() &&
      !parts.are_pooled())
    return;
  reduction_ = &transformed;
  steps_ = &steps;
  parts_ = &parts;
  step_of_column_.resize(source_->columns());
  for (Index step = 0; step < steps.size(); ++step) {
    for (Index i = steps.sources[step].begin; i < steps.sources[step].end; ++i)
      step_of_column_[source_->timeline.samples[i].column] = step;
  }
  for (const transform::TransformedField& chain : transformed.chains()) add_chain(chain);
  layout_ = {.grid = field().grid.shape(),
             .value_size = value_size,
             .points = field().selection.points,
             .has_fixed_bricks = true};
  lay_out_parts();
}

Index ColumnSource::first_column_of(Index part) const {
  return reduction_ == nullptr ? source_->timeline.samples[part].column
                               : place_of_part_[part] * parts_->width;
}

std::vector<Index> ColumnSource::by_step(std::vector<Index> flags) const {
  return std::ssize(flags) == transformed_->steps.size() ? flags : transformed_->steps.with_values(flags);
}

Index ColumnSource::add_chunk_layers(const plan::SourceLayout& stored) {
  const bool steps_first = stored.points_per_line() == volume(stored.grid);
  Index chunk = chunk_of_column_.empty() ? -1 : chunk_of_column_.back();
  Index longest = 1;
  for (const plan::FileLayout& file : stored.files) {
    // Series that are contiguous in the file are best read whole.
    const Index unit = !file.chunk.empty() ? file.chunk[stored.sample_axis]
                       : steps_first       ? 1
                                           : file.stored_steps.back() + 1;
    for (Index i = 0, length = 0; i < file.steps; ++i) {
      const bool is_new = i == 0 || file.stored_steps[i] / unit != file.stored_steps[i - 1] / unit;
      chunk_of_column_.push_back(is_new ? ++chunk : chunk);
      length = is_new ? 1 : length + 1;
      longest = std::max(longest, length);
    }
  }
  return longest;
}

void ColumnSource::add_chain(const transform::TransformedField& transformed) {
  const plan::SourceLayout stored = layout_of(dataset::SelectedVariable(transformed.source));
  const Index first = std::ssize(chunk_of_column_);
  const Index steps = add_chunk_layers(stored);
  const Shape& chunk = stored.files[0].chunk;
  const Shape unit = chunk.empty() ? Shape(stored.grid.size(), 1) : without(chunk, stored.sample_axis);
  const Shape block =
      BlockGrid::of_size(stored.grid, unit, std::min(largest_plain_block, values_per_read / steps)).block();
  std::vector<transform::Reach> reaches = {{block, volume(block), steps}};
  for (const auto& transform : transformed.transforms) reaches.push_back(transform->reach(reaches.back()));
  chains_.push_back({&transformed, {first, std::ssize(chunk_of_column_)}, std::move(reaches)});
}

const ColumnSource::Chain& ColumnSource::chain_at(Index source_column) const {
  return *std::ranges::upper_bound(chains_, source_column, {},
                                   [](const Chain& chain) { return chain.columns.end; });
}

void ColumnSource::lay_out_parts() {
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

  // To the tiling, each chain is a file, and parts that share chunks of the source are one layer of chunks.
  const auto first_source_of = [&](Index place) { return columns_by_place_[starts_[place]]; };
  for (Index place = 0; place < parts_->count;) {
    const Chain& chain = chain_at(first_source_of(place));
    std::vector<Index> layers;
    Range chunks;
    Index longest_layer = 0;
    for (Index layer = -1, length = 0;
         place < parts_->count && chain.columns.contains(first_source_of(place)); ++place) {
      const Index first = chunk_of_column_[first_source_of(place)];
      if (chain.reaches[0].steps == 1 || first >= chunks.end || first - chunks.begin >= chunks_per_layer) {
        chunks = {first, first};
        length = 0;
        ++layer;
      }
      chunks.end = std::max(chunks.end, chunk_of_column_[columns_by_place_[starts_[place + 1] - 1]] + 1);
      layers.insert(layers.end(), parts_->width, layer);
      longest_layer = std::max(longest_layer, length += parts_->width);
    }
    for (Index& layer : layers) layer *= longest_layer;
    layout_.files.push_back({std::ssize(layers), with(chain.reaches.back().block, 0, longest_layer), layers});
  }
}

bool ColumnSource::continues_run(Range run) const {
  const Index next = run.end;
  const dataset::SourceFile& file = source_->file_at(run.begin);
  if (next == file.columns.end) return false;
  const Chain& chain = chain_at(run.begin);
  for (const transform::Operand* operand : chain.transformed->operands()) {
    if (!operand->varying) continue;
    const Index own = operand->columns[next - chain.columns.begin - 1];
    if (operand->columns[next - chain.columns.begin] != own + 1 ||
        own + 1 == operand->varying->file_at(own).columns.end)
      return false;
  }
  if (chunk_of_column_[next] == chunk_of_column_[next - 1]) return true;
  const Index step = next - file.columns.begin;
  return file.steps[step] == file.steps[step - 1] + 1 &&
         (run.size() + chain.reaches[0].steps) * chain.reaches.back().source_points <= values_per_read;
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

double ColumnSource::chain_bytes(const Chain& chain) const {
  const transform::TransformedField& transformed = *chain.transformed;
  const double points = real(chain.reaches.back().source_points);
  const double run = std::max(real(values_per_read), real(chain.reaches[0].steps) * points);
  double bytes = 2 * run * real(layout_.value_size) + 8 * points + decoding_bytes(transformed.source.files);
  for (const transform::Operand* operand : transformed.operands()) {
    bytes += operand->varying
                 ? 16 * run + 8 * points + decoding_bytes(operand->varying->files)
                 : 24 * points + 17 * real(volume(transformed.source.schema.find(operand->constant)->chunks));
  }
  for (std::size_t i = 0; i < transformed.transforms.size(); ++i)
    bytes += transformed.transforms[i]->stage_bytes(chain.reaches[i].block, points, run);
  return bytes;
}

double ColumnSource::reader_bytes(Index tile_bytes, bool reorders) const {
  if (reduction_ == nullptr) return (reorders ? 2 : 1) * real(tile_bytes) + decoding_bytes(source_->files);
  double bytes = 0;
  double brick = 0;
  for (const Chain& chain : chains_) {
    bytes = std::max(bytes, chain_bytes(chain));
    brick = std::max(brick, real(volume(chain.reaches.back().block)));
  }
  // The tile; its sums in float64; and the sum and the count of the periods that are under way.
  const double values = real(tile_bytes / layout_.value_size);
  const double periods =
      steps_->size() == source_->columns() ? 0 : real(std::ssize(source_->timeline.members) + 1);
  return bytes + real(tile_bytes) + (parts_->are_pooled() ? 8 * values : 0) + (8 + 16 * periods) * brick;
}

double ColumnSource::open_bytes() const {
  double bytes = open_files_bytes(std::ssize(source_->files)) + computing_bytes(*source_);
  for (const Chain& chain : chains_) {
    for (const auto& transform : chain.transformed->transforms) bytes += transform->open_bytes();
    for (const transform::Operand* operand : chain.transformed->operands())
      bytes += open_files_bytes(operand->varying ? std::ssize(operand->varying->files) : 1);
  }
  return bytes;
}

}  // namespace eofkit::load
