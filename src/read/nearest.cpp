#include "read/nearest.hpp"

#include <atomic>
#include <cmath>

namespace eofkit::read {
namespace {

using Cell = dataset::Surface::Cell;

/// A site that is still open, and the cells that it looks at now, nearest first. It lives on rank 0.
struct Search {
  Index site = 0;
  std::vector<const Cell*> cells;
};

/// Collective. For each search, the position of the first of its cells that has a value among `samples`, or
/// else the number of its cells.
std::vector<Index> first_valid(Survey& survey, std::span<const Search> searches,
                               std::span<const Index> layers, Range samples) {
  const std::vector<Index> places = survey.comm().from_root([&] {
    std::vector<Index> all;
    for (const Search& search : searches) {
      for (const Cell* cell : search.cells) {
        for (const Index layer : layers) all.push_back(cell->place + layer);
      }
    }
    return all;
  });
  std::vector<std::atomic<bool>> seen(places.size() / layers.size());
  survey.read_at(places, samples, [&](Index i, Index /*sample*/, double value) {
    if (!std::isnan(value)) seen[i / std::ssize(layers)].store(true, std::memory_order_relaxed);
  });
  std::vector<Index> is_valid(seen.begin(), seen.end());
  survey.comm().all_reduce(is_valid, parallel::Reduce::max);

  std::vector<Index> positions;
  auto first = is_valid.begin();
  for (const Search& search : searches) {
    positions.push_back(std::find(first, first + std::ssize(search.cells), 1) - first);
    first += std::ssize(search.cells);
  }
  return positions;
}

/// Collective. Settles those searches that have a valid cell, and returns the sites of the others.
std::vector<Index> settle(Survey& survey, std::vector<Search> searches, std::span<const Index> layers,
                          std::span<Cell> found) {
  const Index middle = survey.samples() / 2;
  const std::vector<Index> at_one_step = first_valid(survey, searches, layers, {middle, middle + 1});
  std::vector<Search> nearer = searches;
  for (std::size_t i = 0; i < nearer.size(); ++i) nearer[i].cells.resize(at_one_step[i]);
  const std::vector<Index> at_any_step = first_valid(survey, nearer, layers, {0, survey.samples()});

  std::vector<Index> open;
  for (std::size_t i = 0; i < searches.size(); ++i) {
    if (at_any_step[i] < std::ssize(searches[i].cells)) {
      found[searches[i].site] = *searches[i].cells[at_any_step[i]];
    } else {
      open.push_back(searches[i].site);
    }
  }
  return open;
}

}  // namespace

std::vector<Cell> nearest_valid_cells(Survey& survey, std::span<const dataset::Site> sites) {
  const parallel::Communicator& comm = survey.comm();
  const std::vector<Index> layers = dataset::Surface::layer_offsets(survey.cutout());
  std::unique_ptr<dataset::Surface> surface;
  const Index cells =
      comm.from_root([&] { return (surface = std::make_unique<dataset::Surface>(survey.cutout()))->size(); });
  const Index most_cells = std::max<Index>(1, most_candidates / std::ssize(layers));

  std::vector<Cell> found(sites.size());
  std::vector<Index> open = offsets_of({0, std::ssize(sites)});
  for (Range ranks = {0, std::min<Index>(16, most_cells)}; !open.empty();
       ranks = {ranks.end, ranks.end + std::min(63 * ranks.end, most_cells)}) {
    if (ranks.begin >= cells)
      throw parallel::SharedError(input_error(
          "{}: every selected value is missing, so no point is valid. Check the data and the selection.",
          survey.cutout().field().subject()));
    std::vector<Index> still_open;
    const Index batch = most_cells / ranks.size();
    for (Index first = 0; first < std::ssize(open); first += batch) {
      std::vector<Search> searches;
      for (Index i = first; i < std::min(first + batch, std::ssize(open)) && surface; ++i)
        searches.push_back({open[i], surface->nearest(sites[open[i]], ranks)});
      std::ranges::copy(settle(survey, std::move(searches), layers, found), std::back_inserter(still_open));
    }
    open = std::move(still_open);
    comm.broadcast(open);
  }
  comm.broadcast(found);
  return found;
}

}  // namespace eofkit::read
