#include "analysis/prepared/prepared_places.hpp"

#include "analysis/explain.hpp"

namespace eofkit::analysis {
namespace {

/// Each round of the search looks at this many times the cells.
constexpr Index widening = 16;
/// A candidate has its cell, and its entries in the lists of what to read.
constexpr double bytes_per_candidate = 300;
constexpr double usual_batch_bytes = 256.0 * mebibyte;

}  // namespace

PreparedPlaces::PreparedPlaces(PreparedField& field, std::span<const dataset::Site> sites, Footprints output)
    : field_(field),
      comm_(field.context().comm()),
      sites_(sites),
      output_(std::move(output)),
      selected_(field.source(0).field()),
      layers_(comm_.agree([&] { return dataset::HorizontalCells::layer_offsets(selected_); })),
      samples_(std::ssize(field.written(0).timeline.samples)) {
  plan();
}

void PreparedPlaces::plan() {
  const bool needs_all_rows = field_.pipeline().preparation().gaps == Gaps::iterate;
  if (const load::ColumnSource& source = field_.source(0);
      !needs_all_rows && source.reduction() != nullptr && source.parts().are_pooled())
    field_.pipeline().hold_source_steps(comm_);
  const double series = real(std::ssize(sites_) * std::ssize(layers_));
  // Rows are held as they are read, and as they are summed over the ranks.
  const double cell =
      real(std::ssize(layers_)) *
      (bytes_per_candidate + 16 * real(needs_all_rows ? samples_ : field_.source(0).columns()));
  candidates_ = {"candidates",
                 cell,
                 std::max(usual_batch_bytes, cell * real(std::ssize(sites_))),
                 phase::with_rows,
                 needs_all_rows ? 0.1 : 0.7,
                 cell};
  kept_ = {"series", 0, 8 * series * real(samples_), phase::always, needs_all_rows ? 0.1 : 0.5};
  // An ensemble's samples are written all at once.
  const double all = 24 * series * real(samples_);
  batch_ = {"batch",
            selected_.field().member_dimensions.empty() ? 24 * series : all,
            std::min(all, usual_batch_bytes),
            phase::writing,
            0.5,
            24 * series};
  Footprints parts = output_;
  parts.push_back({"search", dataset::HorizontalCells::bytes(selected_) + bytes_per_candidate * series});
  if (!needs_all_rows) append(parts, reader_.emplace(field_, 0).footprints());
  append(parts, {kept_, candidates_, batch_});
  const runtime::MemoryPlan& memory = memory_.emplace(field_.context().plan_memory(parts));
  if (!needs_all_rows) return;
  for (Footprint& part : parts) part = {part.name, memory.bytes(part), 0, part.phases};
  pass_.emplace(field_, 0, SheetUse{.thread_bytes = 8 * real(samples_), .parts = parts});
}

std::string PreparedPlaces::explain() const {
  return pass_ ? pass_->explain()
               : explain_query(field_.context().machine(), field_.source(0).source(), memory_.value());
}

std::vector<PreparedPlaces::Cell> PreparedPlaces::find_cells() {
  if (reader_ && !field_.pipeline().bands().empty()) {
    reader_.reset();
    field_.read_bands();
    plan();
  }
  while (!search()) {
    reader_.reset();
    plan();
  }
  if (reader_) reader_->finish();
  return comm_.from_root([&] {
    std::vector<Cell> cells;
    for (const std::optional<Cell>& cell : cells_) {
      if (!cell)
        throw input_error("{}: no point has a value once it is prepared. Check the data and the selection.",
                          field_.source(0).source().subject());
      cells.push_back(*cell);
    }
    return cells;
  });
}

bool PreparedPlaces::search() {
  std::unique_ptr<dataset::HorizontalCells> surface;
  const Index cells = comm_.from_root([&] {
    surface = std::make_unique<dataset::HorizontalCells>(selected_, std::ssize(sites_));
    about(field_.source(0).source().subject(), [&] {
      for (const dataset::Site& site : sites_) surface->require_near(site);
    });
    cells_.assign(sites_.size(), std::nullopt);
    const bool fits = memory_.value().bytes(kept_) >= kept_.useful;
    values_.resize(fits ? sites_.size() * layers_.size() * samples_ : 0);
    if (!fits) spilled_.emplace(field_.context().machine().scratch());
    return surface->size();
  });
  if (reader_) reader_->open(memory_.value());
  const Index most = memory_.value().units(candidates_);
  // Rank 0 goes through the open sites, each with its cells at `ranks` in order of distance.
  Range ranks = {0, 1};
  Index site = 0;
  Index next = 0;
  const auto next_candidates = [&] {
    std::vector<Candidate> candidates;
    while (ranks.begin < cells && std::ssize(candidates) < most) {
      if (site == std::ssize(sites_)) {
        if (!candidates.empty()) break;
        ranks = {ranks.end, widening * ranks.end};
        site = 0;
      } else if (cells_[site] || next >= std::min(ranks.end, cells)) {
        ++site;
      } else {
        const Range some = {next, std::min(ranks.end, next + most - std::ssize(candidates))};
        for (const Cell* cell : surface->nearest(sites_[site], some)) candidates.push_back({site, *cell});
        next = some.end;
        continue;
      }
      next = ranks.begin;
    }
    return candidates;
  };
  for (std::vector<Candidate> candidates; !(candidates = comm_.from_root(next_candidates)).empty();) {
    if (!try_cells(candidates)) return false;
  }
  return true;
}

bool PreparedPlaces::try_cells(std::span<const Candidate> candidates) {
  std::vector<Index> places;
  for (const Candidate& candidate : candidates) {
    for (const Index layer : layers_) places.push_back(candidate.cell.place + layer);
  }
  std::optional<Series> series = series_at(places);
  if (!series) return false;
  comm_.from_root([&] {
    const Index layers = std::ssize(layers_);
    for (Index i = 0; i < std::ssize(candidates); ++i) {
      const Index site = candidates[i].site;
      const auto flags = series->has_value.begin() + i * layers;
      if (cells_[site] || std::count(flags, flags + layers, true) == 0) continue;
      cells_[site] = candidates[i].cell;
      for (Index layer = 0; layer < layers; ++layer) {
        const std::span<double> values(&series->values[(i * layers + layer) * series->stride], samples_);
        if (!flags[layer]) std::ranges::fill(values, NAN);
        keep(site * layers + layer, values);
      }
    }
  });
  return true;
}

std::optional<PreparedPlaces::Series> PreparedPlaces::series_at(std::span<const Index> places) {
  Series series;
  if (reader_) {
    std::optional<std::vector<double>> rows = reader_->read_at(places);
    if (!rows) return std::nullopt;
    series.values = std::move(*rows);
    series.stride = reader_->columns();
    comm_.from_root([&] { series.has_value = reader_->prepare(places, series.values.data()); });
    return series;
  }
  series.values.resize(places.size() * samples_);
  series.stride = samples_;
  const std::vector<Index> samples = offsets_of({0, samples_});
  pass_.value().run({}, [&](const Sheet& sheet, int /*threads*/) {
    for (Index i = 0; i < std::ssize(places); ++i) {
      if (!sheet.places().contains(places[i])) continue;
      sheet.read({places[i], places[i] + 1}, samples, [&](Index sample, Index /*first*/, auto values) {
        series.values[i * samples_ + sample] = values[0];
      });
    }
  });
  comm_.sum_to_root(series.values);
  // Rows have no gaps left.
  for (std::size_t i = 0; i < places.size(); ++i)
    series.has_value.push_back(!std::isnan(series.values[i * samples_]));
  return series;
}

void PreparedPlaces::keep(Index series, std::span<const double> values) {
  if (values_.empty()) return spilled_.value().write(8 * series * samples_, std::as_bytes(values));
  std::ranges::copy(values, &values_[series * samples_]);
}

void PreparedPlaces::read(const std::function<void(Range, std::span<const double>)>& write) const {
  const Index count = std::ssize(sites_) * std::ssize(layers_);
  const Index batch = memory_.value().units(batch_);
  for (Index first = 0; first < samples_; first += batch) {
    const Range samples = intersect({first, first + batch}, {0, samples_});
    std::vector<double> rows;
    comm_.from_root([&] {
      rows.resize(samples.size() * count);
      std::vector<double> own(samples.size());
      for (Index series = 0; series < count; ++series) {
        const Index start = series * samples_ + first;
        values_.empty() ? spilled_.value().read(8 * start, std::as_writable_bytes(std::span(own)))
                        : (void)std::copy_n(&values_[start], own.size(), own.begin());
        for (Index i = 0; i < samples.size(); ++i) rows[i * count + series] = own[i];
      }
    });
    write(samples, rows);
  }
}

}  // namespace eofkit::analysis
