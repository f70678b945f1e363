// Steps are reduced by the rank that reads them, so only the reduced field is exchanged, held or spilled.

#include "load/reduce/column_reader.hpp"

#include "core/vectorised.hpp"

namespace eofkit::load {
namespace {

namespace pool = cf::pool;

/// sums += factor × values and weights += factor, where the values are valid. `sums` may be null.
EOFKIT_VECTORISED void add_valid(std::span<const double> values, double factor, double* sums,
                                 double* weights) {
  if (sums != nullptr) {
#pragma omp simd
    for (std::size_t i = 0; i < values.size(); ++i)
      sums[i] += std::isnan(values[i]) ? 0.0 : factor * values[i];
  }
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) weights[i] += std::isnan(values[i]) ? 0.0 : factor;
}

template <class Value>
class ReducingReader final : public TileSource<Value> {
 public:
  ReducingReader(const ColumnSource& column_source, std::unique_ptr<MapStage> maps, Findings& findings,
                 std::span<std::atomic<std::uint8_t>> has_value)
      : column_source_(column_source),
        steps_(column_source.steps()),
        parts_(column_source.parts()),
        maps_(std::move(maps)),
        findings_(findings),
        has_value_(has_value) {}

  Piece<Value> read(const plan::Tile& tile) override {
    first_column_ = tile.columns.begin;
    points_ = volume(tile.brick);
    const Index size = tile.columns.size() * points_;
    if (std::ssize(tile_) < size) tile_ = {};  // Frees the old buffer first, and keeps it from doubling.
    tile_.resize(size);
    if (parts_.are_pooled()) sums_.assign(size, 0);
    pools_.resize(parts_.are_pooled() ? tile.columns.size() / parts_.width : 0);
    for (const Range run : column_source_.runs_for(tile.columns)) {
      maps_->load(run, tile.brick);
      for (Index column = run.begin; column < run.end; ++column)
        add_source(column_source_.step_of(column), maps_->map(column));
    }
    for (Index start = 0; start < size && parts_.are_pooled(); start += parts_.width * points_)
      finish_pool(start);
    return {tile.columns, tile.brick, {0, points_}, tile_.data(), 1, points_};
  }

  io::ReadCounts take_counts() override { return std::exchange(findings_.counts, {}); }

 private:
  /// A step that some of its sources have been added to.
  struct Period {
    std::vector<double> sums;
    std::vector<double> counts;
    Index sources = 0;
  };

  void note_partial(std::span<const double> counts, double whole) {
    findings_.has_partial_means |=
        std::ranges::any_of(counts, [&](double count) { return count > 0 && count < whole; });
  }

  void add_source(Index step, std::span<const double> map) {
    const Index sources = steps_.sources[step].size();
    if (sources == 1) return add_step(step, map);
    Period& period = periods_[step];
    period.sums.resize(points_);
    period.counts.resize(points_);
    add_valid(map, 1, period.sums.data(), period.counts.data());
    if (++period.sources < sources) return;
    note_partial(period.counts, (1 - dataset::negligible_gaps) * real(sources));
    std::ranges::transform(period.sums, period.counts, period.sums.begin(), std::divides());  // 0 / 0 is NaN.
    add_step(step, period.sums);
    periods_.erase(step);
  }

  void add_step(Index step, std::span<const double> map) {
    if (has_value_[step].load(std::memory_order_relaxed) == 0 &&
        !std::ranges::all_of(map, [](double value) { return std::isnan(value); }))
      has_value_[step] = 1;
    const Index start = (column_source_.first_column_of(parts_.of_step[step]) - first_column_) * points_;
    if (!parts_.are_pooled()) {
      std::ranges::transform(map, &tile_[start], [](double value) { return static_cast<Value>(value); });
      return;
    }
    pools_[start / (parts_.width * points_)] = parts_.of_step[step];
    const auto sums_of = [&](Index number) { return &sums_[start + number * points_]; };
    add_valid(map, 1, sums_of(pool::mean), sums_of(pool::count));
    if (parts_.width == pool::plain_width) return;
    const dataset::Timeline& timeline = steps_.timeline;
    const cf::Waves waves =
        cf::waves_at(cf::years_at(timeline.calendar.value(), timeline.samples[step].middle));
    for (Index j = 1; j < std::ssize(waves); ++j)
      add_valid(map, waves[j], j < cf::harmonic_terms ? sums_of(pool::covariances + j - 1) : nullptr,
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
  std::unique_ptr<MapStage> maps_;
  Findings& findings_;
  std::span<std::atomic<std::uint8_t>> has_value_;

  Index first_column_ = 0;
  Index points_ = 0;
  std::map<Index, Period> periods_;
  std::vector<Index> pools_;  ///< The parts in the tile.
  std::vector<double> sums_;  ///< Laid out like the tile.
  std::vector<Value> tile_;
};

}  // namespace

OpenColumns::OpenColumns(const ColumnSource& column_source, std::shared_ptr<const io::Array> first)
    : column_source_(column_source),
      arrays_(column_source.source(), std::move(first)),
      has_value_(column_source.reduction() == nullptr ? 0 : column_source.steps().size()) {
  if (column_source.reduction() != nullptr) transformed_.emplace(*column_source.reduction(), arrays_);
}

template <class Value>
std::unique_ptr<TileSource<Value>> OpenColumns::reader() {
  Findings& findings = findings_.emplace_back();
  if (!transformed_)
    return std::make_unique<TileReader<Value>>(arrays_, findings.screen_of(column_source_.source()));
  return std::make_unique<ReducingReader<Value>>(
      column_source_, transformed_->maps<Value>(column_source_.block(), findings), findings, has_value_);
}

void OpenColumns::forget() {
  findings_.clear();
  for (auto& flag : has_value_) flag = 0;
}

void OpenColumns::check_values(const parallel::Communicator& comm) {
  std::vector<const dataset::Field*> fields = {&column_source_.source()};
  for (const transform::Factor* factor :
       transformed_ ? factors_of(*column_source_.reduction()) : std::vector<const transform::Factor*>()) {
    if (factor->varying) fields.push_back(factor->varying.get());
  }
  for (const dataset::Field* field : fields) {
    Screen all(field->files);
    for (Findings& findings : findings_) all.merge(findings.screen_of(*field));
    all.check(comm, field->variable.name, field->input);
  }
}

template std::unique_ptr<TileSource<float>> OpenColumns::reader();
template std::unique_ptr<TileSource<double>> OpenColumns::reader();

}  // namespace eofkit::load
