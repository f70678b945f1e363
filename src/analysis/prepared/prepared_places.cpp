#include "analysis/prepared/prepared_places.hpp"

#include <cstring>

#include "analysis/explain.hpp"
#include "load/queries/nearest.hpp"

namespace eofkit::analysis {
namespace {

/// Each round of a search looks at this many times the cells.
constexpr Index widening = 16;
/// A series has its cell, and its entries in the lists of what to read.
constexpr double bytes_per_candidate = 300;
constexpr double usual_batch_bytes = 256.0 * mebibyte;

/// Each batch of cells is a pass over their chunks. With many, it is cheaper to prepare the whole field.
bool are_too_many(Index cells, Index batch) { return cells > std::max(4 * batch, widening * widening); }

}  // namespace

PreparedPlaces::PreparedPlaces(PreparedField& field, std::span<const dataset::Site> sites, Footprints output)
    : field_(field),
      comm_(field.context().comm()),
      sites_(sites),
      output_(std::move(output)),
      selected_(field.source(0).field()),
      layers_(comm_.agree([&] { return dataset::HorizontalCells::layer_offsets(selected_); })),
      samples_(std::ssize(field.written(0).timeline.samples)) {
  plan(field.pipeline().preparation().gaps == Gaps::iterate);
}

void PreparedPlaces::plan(bool takes_whole_field) {
  reader_.reset();
  values_ = std::vector<double>();
  parallel::release_free_memory();
  const load::ColumnSource& source = field_.source(0);
  if (!takes_whole_field && source.reduction() != nullptr && source.parts().are_pooled())
    field_.pipeline().hold_source_steps(comm_);
  const double series = real(std::ssize(sites_) * std::ssize(layers_));
  // Rows are held as they are read, and as they are summed over the ranks.
  const double cell = real(std::ssize(layers_)) * (bytes_per_candidate + 16 * real(source.columns()));
  candidates_ = {"candidates",     cell, std::max(usual_batch_bytes, cell * real(std::ssize(sites_))),
                 phase::with_rows, 0.8,  cell};
  kept_ = {"series", 0, 8 * series * real(samples_), phase::always, 0.25};
  // An ensemble's samples are written all at once.
  const double all = 24 * series * real(samples_);
  batch_ = {"batch",
            selected_.field().member_dimensions.empty() ? 24 * series : all,
            std::min(all, usual_batch_bytes),
            phase::writing,
            0.25,
            24 * series};
  Footprints parts = output_;
  parts.push_back({"search", dataset::HorizontalCells::bytes(selected_) + load::search_bytes + 64 * series});
  append(parts, {kept_, batch_});
  if (!takes_whole_field) append(parts, with(reader_.emplace(field_, 0).footprints(), 0, candidates_));
  const runtime::MemoryPlan& memory = memory_.emplace(field_.context().plan_memory(parts));
  if (!takes_whole_field) {
    if (are_too_many(std::ssize(sites_), memory.units(candidates_))) plan(true);
    return;
  }
  if (memory.bytes(kept_) < kept_.useful)
    std::erase_if(parts, [&](const Footprint& part) { return part.name == kept_.name; });
  for (Footprint& part : parts) part = {part.name, memory.bytes(part), 0, part.phases};
  pass_.emplace(field_, 0, SheetUse{.thread_bytes = 24 * real(samples_), .parts = parts});
}

std::string PreparedPlaces::explain() const {
  return pass_ ? pass_->explain()
               : explain_query(field_.context().machine(), field_.source(0), memory_.value());
}

std::vector<PreparedPlaces::Cell> PreparedPlaces::find_cells() {
  if (pass_ || !field_.pipeline().bands().empty())
    comm_.from_root([&] { (void)make_surface(); });  // It refuses sites before the long read.
  if (reader_ && !field_.pipeline().bands().empty()) {
    reader_.reset();
    field_.read_bands();
    plan(false);
  }
  while (reader_) {
    const Outcome outcome = search_nearby();
    if (outcome == Outcome::done) break;
    plan(outcome == Outcome::too_many);
  }
  if (!reader_) search_whole_field();
  std::vector<Cell> cells = comm_.from_root([&] {
    std::vector<Cell> found;
    for (const std::optional<Cell>& cell : cells_) {
      if (!cell)
        throw input_error("{}: no point has a value once it is prepared. Check the data and the selection.",
                          field_.source(0).source().subject());
      found.push_back(*cell);
    }
    return found;
  });
  if (pass_) gather_series();
  reader_.reset();
  pass_.reset();
  parallel::release_free_memory();
  return cells;
}

std::unique_ptr<dataset::HorizontalCells> PreparedPlaces::make_surface() const {
  auto surface = std::make_unique<dataset::HorizontalCells>(selected_, std::ssize(sites_));
  about(field_.source(0).source().subject(), [&] {
    for (const dataset::Site& site : sites_) surface->require_near(site);
  });
  return surface;
}

void PreparedPlaces::start_search() {
  comm_.from_root([&] {
    cells_.assign(sites_.size(), std::nullopt);
    if (memory_.value().bytes(kept_) < kept_.useful)
      return (void)spilled_.emplace(field_.context().machine().scratch());
    values_.resize(sites_.size() * layers_.size() * samples_);
  });
}

PreparedPlaces::Outcome PreparedPlaces::search_nearby() {
  start_search();
  SeriesReader& reader = reader_.value();
  reader.open(memory_.value());
  const Index most = memory_.value().units(candidates_);
  std::vector<Candidate> candidates;
  for (const Cell& cell : load::nearest_valid_cells(reader.survey(), sites_))
    candidates.push_back({std::ssize(candidates), cell});
  const auto try_all = [&] {
    for (std::span<const Candidate> rest = candidates; !rest.empty();) {
      const Index count = std::min(most, std::ssize(rest));
      if (!try_cells(std::exchange(rest, rest.subspan(count)).first(count))) return false;
    }
    return true;
  };
  if (!try_all()) return Outcome::changed;
  std::unique_ptr<dataset::HorizontalCells> surface;
  for (Range ranks = {0, widening};; ranks = {ranks.end, widening * ranks.end}) {
    const Index wanted = comm_.from_root([&] {
      const Index open = std::ranges::count_if(cells_, [](const std::optional<Cell>& cell) { return !cell; });
      if (open > 0 && !surface) surface = make_surface();
      return open == 0 ? 0 : open * intersect(ranks, {0, surface->size()}).size();
    });
    if (wanted == 0) break;
    if (are_too_many(wanted, most)) {
      field_.finish(reader.survey());
      return Outcome::too_many;
    }
    candidates = comm_.from_root([&] {
      std::vector<Candidate> near;
      for (Index site = 0; site < std::ssize(sites_); ++site) {
        if (cells_[site]) continue;
        for (const Cell* cell : surface->nearest(sites_[site], ranks)) near.push_back({site, *cell});
      }
      return near;
    });
    if (!try_all()) return Outcome::changed;
  }
  reader.finish();
  return Outcome::done;
}

bool PreparedPlaces::try_cells(std::span<const Candidate> candidates) {
  SeriesReader& reader = reader_.value();
  std::vector<Index> places;
  for (const Candidate& candidate : candidates) {
    for (const Index layer : layers_) places.push_back(candidate.cell.place + layer);
  }
  std::optional<std::vector<double>> rows = reader.read_at(places);
  if (!rows) return false;
  comm_.from_root([&] {
    const std::vector<bool> has_value = reader.prepare(places, rows->data());
    const Index layers = std::ssize(layers_);
    for (Index i = 0; i < std::ssize(candidates); ++i) {
      const Index site = candidates[i].site;
      const auto flags = has_value.begin() + i * layers;
      if (cells_[site] || std::count(flags, flags + layers, true) == 0) continue;
      cells_[site] = candidates[i].cell;
      for (Index layer = 0; layer < layers; ++layer) {
        const std::span<double> values =
            std::span(*rows).subspan((i * layers + layer) * reader.columns(), samples_);
        if (!flags[layer]) std::ranges::fill(values, NAN);
        keep(site * layers + layer, values);
      }
    }
  });
  return true;
}

void PreparedPlaces::search_whole_field() {
  start_search();
  std::vector<Index> valid(
      ceil_div(volume(selected_.without_time(selected_.shape())), 32));  // A bit for each place.
  pass_.value().run({}, [&](const Sheet& sheet, int /*threads*/) {
    for (Index place = sheet.places().begin; place < sheet.places().end; ++place)
      valid[place / 32] |= Index{sheet.has_value(place) ? 1 : 0} << place % 32;
  });
  comm_.all_reduce(valid, parallel::Reduce::any_bits);
  const auto is_valid = [&](const Cell* cell) {
    return std::ranges::any_of(layers_, [&](Index layer) {
      return (valid[(cell->place + layer) / 32] >> (cell->place + layer) % 32 & 1) != 0;
    });
  };
  comm_.from_root([&] {
    const auto surface = make_surface();
    for (std::size_t site = 0; site < sites_.size(); ++site) {
      for (Range ranks = {0, 1}; !cells_[site] && ranks.begin < surface->size();
           ranks = {ranks.end, widening * ranks.end}) {
        const std::vector<const Cell*> near = surface->nearest(sites_[site], ranks);
        if (const auto first = std::ranges::find_if(near, is_valid); first != near.end())
          cells_[site] = **first;
      }
    }
  });
}

/// A message is the number of a series, and its values.
void PreparedPlaces::gather_series() {
  const std::vector<Index> places = comm_.from_root([&] {
    std::vector<Index> all;
    for (const std::optional<Cell>& cell : cells_) {
      for (const Index layer : layers_) all.push_back(cell.value().place + layer);
    }
    return all;
  });
  const std::vector<Index> order = ascending_order(places);
  const std::vector<Index> samples = offsets_of({0, samples_});
  const auto receive = [&](std::span<const std::byte> message) {
    std::vector<double> numbers(1 + samples_);
    std::memcpy(numbers.data(), message.data(), message.size());
    keep(static_cast<Index>(numbers[0]), std::span(numbers).subspan(1));
  };
  pass_.value().run({}, [&](const Sheet& sheet, int threads) {
    const auto place_at = [&](Index series) { return places[series]; };
    const std::span<const Index> own = {std::ranges::lower_bound(order, sheet.places().begin, {}, place_at),
                                        std::ranges::lower_bound(order, sheet.places().end, {}, place_at)};
    const auto send = [&](Index task, int /*worker*/, parallel::Mailbox& mailbox) {
      std::vector<double> numbers(1 + samples_, real(own[task]));
      sheet.read({places[own[task]], places[own[task]] + 1}, samples,
                 [&](Index sample, Index /*first*/, auto values) { numbers[1 + sample] = values[0]; });
      const std::span<const std::byte> bytes = std::as_bytes(std::span(numbers));
      comm_.is_root() ? receive(bytes) : mailbox.post(0, std::ssize(bytes), [&](auto message) {
        std::ranges::copy(bytes, message.begin());
      });
    };
    parallel::run_tasks(comm_, field_.context().machine().pool(),
                        {std::ssize(own), threads, "", send, receive}, Journal());
  });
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
