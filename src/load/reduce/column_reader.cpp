// Steps are reduced by the rank that reads them, so only the reduced field is exchanged, held or spilled.

#include "load/reduce/column_reader.hpp"

#include "load/read/read_ahead.hpp"
#include "load/reduce/read_stages.hpp"
#include "transform/weighted_means.hpp"

namespace eofkit::load {
namespace {

namespace pool = cf::pool;

/// Averages maps into steps, and those into pools.
template <class Value>
class ReducingReader final : public TileSource<Value> {
 public:
  ReducingReader(const ColumnSource& column_source, std::unique_ptr<transform::MapStage> maps,
                 StepFindings& findings)
      : column_source_(column_source),
        steps_(column_source.steps()),
        parts_(column_source.parts()),
        maps_(std::move(maps)),
        findings_(findings) {}

  Piece<Value> read(const plan::Tile& tile) override {
    first_column_ = tile.columns.begin;
    points_ = volume(tile.brick);
    const Index size = tile.columns.size() * points_;
    if (std::ssize(tile_) < size) tile_ = {};  // Frees the old buffer first, and keeps it from doubling.
    tile_.resize(size);
    if (parts_.are_pooled()) sums_.assign(size, 0);
    pools_.resize(parts_.are_pooled() ? tile.columns.size() / parts_.width : 0);
    const std::vector<Range> runs = column_source_.runs_for(tile.columns);
    ReadAhead ahead(std::ssize(runs),
                    [&](Index i, int /*worker*/) { return maps_->expect(runs[i], tile.brick); });
    for (const Range& run : runs) {
      ahead.reach(&run - runs.data());
      maps_->load(run, tile.brick);
      for (Index column = run.begin; column < run.end; ++column)
        add_source(column_source_.step_of(column), maps_->map(column));
    }
    for (Index start = 0; start < size && parts_.are_pooled(); start += parts_.width * points_)
      finish_pool(start);
    return {tile.columns, tile.brick, {0, points_}, tile_.data(), 1, points_};
  }

  /// A tile of many runs announces them to a server as it is read. Sooner, they would crowd out those that
  /// are needed first.
  bool expect(const plan::Tile& tile) override {
    const std::vector<Range> runs = column_source_.runs_for(tile.columns);
    return (runs.size() <= 4 || io::has_computed_arrays()) &&
           std::ranges::all_of(runs, [&](Range run) { return maps_->expect(run, tile.brick); });
  }

 private:
  /// A step that some of its sources have been added to.
  struct Period {
    explicit Period(Index points) : means(points) {}

    transform::WeightedMeans means;
    Index sources = 0;
  };

  void note_partial(std::span<const double> counts, double whole) {
    if (std::ranges::any_of(counts, [&](double count) { return count > 0 && count < whole; }))
      findings_.has_partial_means = true;
  }

  void add_source(Index step, std::span<const double> map) {
    const Index sources = steps_.sources[step].size();
    if (sources == 1) return add_step(step, map);
    Period& period = periods_.try_emplace(step, points_).first->second;
    period.means.add_to_each(0, map, 1);
    if (++period.sources < sources) return;
    note_partial(period.means.weights(), (1 - dataset::negligible_gaps) * real(sources));
    add_step(step, std::move(period.means).means());
    periods_.erase(step);
  }

  void add_step(Index step, std::span<const double> map) {
    if (findings_.has_value[step].load(std::memory_order_relaxed) == 0 &&
        !std::ranges::all_of(map, [](double value) { return std::isnan(value); }))
      findings_.has_value[step] = 1;
    const Index start = (column_source_.first_column_of(parts_.of_step[step]) - first_column_) * points_;
    if (!parts_.are_pooled()) {
      std::ranges::transform(map, &tile_[start], [](double value) { return static_cast<Value>(value); });
      return;
    }
    pools_[start / (parts_.width * points_)] = parts_.of_step[step];
    const auto sums_of = [&](Index number) { return &sums_[start + number * points_]; };
    transform::add_valid(map, 1, sums_of(pool::mean), sums_of(pool::count));
    if (parts_.width == pool::plain_width) return;
    const dataset::Timeline& timeline = steps_.timeline;
    const cf::Waves waves =
        cf::waves_at(cf::years_at(timeline.calendar.value(), timeline.samples[step].middle));
    for (Index j = 1; j < std::ssize(waves); ++j)
      transform::add_valid(map, waves[j],
                           j < cf::harmonic_terms ? sums_of(pool::covariances + j - 1) : nullptr,
                           sums_of(pool::waves + j - 1));
  }

  /// A pool without values is NaN throughout, so that land gets no row.
  void finish_pool(Index start) {
    note_partial(std::span(sums_).subspan(start + pool::count * points_, points_),
                 parts_.whole[pools_[start / (parts_.width * points_)]]);
    const auto sum = [&](Index number, Index point) { return sums_[start + number * points_ + point]; };
    for (Index number = 0; number < parts_.width; ++number) {
      const bool is_covariance = number >= pool::covariances && number < pool::waves;
      for (Index i = 0; i < points_; ++i) {
        const double mean = sum(pool::mean, i) / sum(pool::count, i);
        const double value = number == pool::mean || std::isnan(mean) ? mean
                             : is_covariance
                                 ? sum(number, i) - mean * sum(pool::waves + number - pool::covariances, i)
                                 : sum(number, i);
        tile_[start + number * points_ + i] = static_cast<Value>(value);
      }
    }
  }

  const ColumnSource& column_source_;
  const transform::Steps& steps_;
  const Parts& parts_;
  std::unique_ptr<transform::MapStage> maps_;
  StepFindings& findings_;

  Index first_column_ = 0;
  Index points_ = 0;
  std::map<Index, Period> periods_;
  std::vector<Index> pools_;  ///< The parts in the tile.
  std::vector<double> sums_;  ///< Laid out like the tile.
  std::vector<Value> tile_;
};

}  // namespace

OpenColumns::OpenColumns(const ColumnSource& column_source, std::shared_ptr<const io::Array> first)
    : column_source_(column_source) {
  if (column_source.reduction() == nullptr) {
    fields_.emplace_back(dataset::SelectedVariable(column_source.source()), std::move(first));
    return;
  }
  steps_.has_value = std::vector<std::atomic<std::uint8_t>>(column_source.steps().size());
  for (const ColumnSource::Chain& chain : column_source.chains())
    fields_.emplace_back(dataset::SelectedVariable(chain.transformed->source), std::exchange(first, nullptr));
  for (const ColumnSource::Chain& chain : column_source.chains()) {
    const transform::TransformedField& transformed = *chain.transformed;
    for (std::size_t i = 0; i < transformed.transforms.size(); ++i)
      transforms_.push_back(transformed.transforms[i]->open(transformed.after(i), chain.reaches[i].block));
    for (const transform::Operand* operand : transformed.operands()) {
      if (operand->varying) {
        varying_[operand] = &fields_.emplace_back(dataset::SelectedVariable(*operand->varying));
      } else {
        const dataset::View view = transformed.source.open_grid();
        constant_.emplace(operand,
                          dataset::cell_values(transformed.source.grid, view, view[operand->constant]));
      }
    }
  }
}

std::unique_ptr<transform::MapStage> OpenColumns::maps_of(const transform::Operand& operand) {
  if (!operand.varying) return std::make_unique<ConstantStage>(constant_.at(&operand));
  return std::make_unique<ReadStage<double>>(*varying_.at(&operand), operand.columns);
}

template <class Value>
std::unique_ptr<TileSource<Value>> OpenColumns::reader(ReaderFindings* findings) {
  ReaderFindings own = {.steps = &steps_};
  std::unique_ptr<TileSource<Value>> made = make_reader<Value>(own.stages);
  for (OpenVariable& field : fields_) own.screens.push_back(&field.last_reader().screen);
  if (findings != nullptr) *findings = std::move(own);
  return made;
}

template <class Value>
std::unique_ptr<TileSource<Value>> OpenColumns::make_reader(std::vector<transform::MapStage*>& stages) {
  if (column_source_.reduction() == nullptr) return std::make_unique<TileReader<Value>>(fields_[0]);
  std::vector<StageChain> chains;
  auto open = transforms_.begin();
  for (const ColumnSource::Chain& chain : column_source_.chains()) {
    StageChain own = {chain.columns, std::make_unique<ReadStage<Value>>(fields_[chains.size()])};
    own.all.push_back(own.last.get());
    for (const auto& transform : chain.transformed->transforms) {
      transform::MapStages operands;
      for (const transform::Operand& operand : transform->operands)
        own.all.push_back(operands.emplace_back(maps_of(operand)).get());
      own.last = (open++)->stage(std::move(own.last), std::move(operands));
      own.all.push_back(stages.emplace_back(own.last.get()));
    }
    chains.push_back(std::move(own));
  }
  return std::make_unique<ReducingReader<Value>>(column_source_,
                                                 std::make_unique<ChainsStage>(std::move(chains)), steps_);
}

Index OpenColumns::opens() const {
  Index opens = 0;
  for (std::size_t i = 0; i < sources(); ++i) opens += fields_[i].opens();
  return opens;
}

io::ReadCounts OpenColumns::counts() const {
  io::ReadCounts counts;
  for (const OpenVariable& field : fields_) counts += field.counts();
  return counts;
}

void OpenColumns::forget_readers() {
  for (OpenVariable& field : fields_) field.forget_readers();
  for (auto& flag : steps_.has_value) flag = 0;
  steps_.has_partial_means = false;
}

bool OpenColumns::check_values(const parallel::Communicator& comm) const {
  bool has_value = false;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (fields_[i].check_values(comm) && i < sources()) has_value = true;
  }
  return has_value;
}

std::vector<std::string> OpenColumns::reasons_to_reread(const parallel::Communicator& comm) const {
  std::vector<std::string> reasons;
  for (const transform::OpenTransform& transform : transforms_) {
    if (transform.reason_to_reread) reasons.push_back(transform.reason_to_reread(comm));
  }
  std::erase(reasons, "");
  return reasons;
}

template std::unique_ptr<TileSource<float>> OpenColumns::reader(ReaderFindings*);
template std::unique_ptr<TileSource<double>> OpenColumns::reader(ReaderFindings*);

}  // namespace eofkit::load
