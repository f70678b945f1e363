#include "analysis/streaming/place_series.hpp"

#include "parallel/resources.hpp"

namespace eofkit::analysis {
namespace {

/// A value is held as read, as summed over the ranks, and as written.
constexpr double bytes_per_value = 24;
/// A series has a place, a name, and its entries in the lists of what to read.
constexpr double bytes_per_series = 300;

}  // namespace

PlaceSeries::PlaceSeries(load::Survey& survey, std::span<const dataset::Site> sites, int threads)
    : survey_(survey),
      sites_(sites),
      layers_(
          survey.comm().agree([&] { return dataset::HorizontalCells::layer_offsets(survey.selected()); })),
      series_(std::ssize(sites) * std::ssize(layers_)),
      readers_(survey.readers(threads, 0)) {
  // An ensemble's samples are written all at once.
  const double row = bytes_per_value * real(series_);
  const double all = row * real(survey.samples());
  batch_ = {.name = "series",
            .least = survey.field().member_dimensions.empty() ? row : all,
            .useful = all,
            .phases = phase::writing,
            .unit = row};
}

Footprints PlaceSeries::footprints() const {
  return {
      survey_.open_files(),
      {"sites", bytes_per_series * real(std::ssize(sites_))},
      {"search", dataset::HorizontalCells::bytes(survey_.selected()) + load::search_bytes, 0, phase::reading},
      {"lists of series", bytes_per_series * real(series_), 0, phase::writing},
      readers_,
      batch_};
}

const std::vector<dataset::HorizontalCells::Cell>& PlaceSeries::find_cells(
    const runtime::MemoryPlan& memory) {
  survey_.open(memory.units(readers_));
  cells_ = load::nearest_valid_cells(survey_, sites_);
  parallel::release_free_memory();
  return cells_;
}

void PlaceSeries::read(const runtime::MemoryPlan& memory,
                       const std::function<void(Range, std::span<const double>)>& write) {
  std::vector<Index> places;
  for (const dataset::HorizontalCells::Cell& cell : cells_) {
    for (const Index layer : layers_) places.push_back(cell.place + layer);
  }
  // A batch of whole chunks reads none of them twice.
  const Index grain = survey_.cropping().grain_steps();
  Index batch = memory.units(batch_);
  if (batch > grain && batch < survey_.samples()) batch -= batch % grain;
  for (Index first = 0; first < survey_.samples(); first += batch) {
    const Range samples = intersect({first, first + batch}, {0, survey_.samples()});
    std::vector<double> rows(samples.size() * series_);
    survey_.read_at(places, samples, [&](Index i, Index sample, double value) {
      rows[(sample - first) * series_ + i] = value;
    });
    survey_.comm().sum_to_root(rows);  // Each value was read by one rank, and is 0 on the others.
    write(samples, rows);
  }
}

}  // namespace eofkit::analysis
