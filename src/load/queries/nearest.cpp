#include "load/queries/nearest.hpp"

#include <atomic>
#include <cmath>

namespace eofkit::load {
namespace {

using Cell = dataset::HorizontalCells::Cell;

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

/// Which cells have a value at any time and layer, learnt block by block, so that none is read twice.
class Census {
 public:
  explicit Census(Survey& survey)
      : survey_(survey),
        blocks_(survey.blocks()),
        is_counted_(blocks_.count()),
        strides_(survey.grid().size()) {
    const std::vector<bool> is_horizontal = dataset::HorizontalCells::horizontal_axes(survey.field());
    Index cells = 1;
    for (Index d = std::ssize(strides_) - 1; d >= 0; --d) {
      if (is_horizontal[d]) strides_[d] = std::exchange(cells, cells * survey.grid()[d]);
    }
    has_value_.resize(cells);
    is_wanted_.resize(cells);
  }

  [[nodiscard]] bool has_value(const Cell& cell) const { return has_value_[number_of(cell)] != 0; }
  /// On rank 0.
  void ask_for(const Cell& cell) { is_wanted_[number_of(cell)] = true; }

  /// Collective. Reads the blocks of the cells that were asked for.
  void count() {
    const std::vector<Index> blocks = survey_.comm().from_root([&] {
      std::vector<Index> wanted;
      for (Index block = 0; block < blocks_.count(); ++block) {
        if (is_counted_[block]) continue;
        for_each_offset(cells_in(blocks_.box(block)), [&](Index cell) {
          if (is_wanted_[cell]) is_counted_[block] = true;
        });
        if (is_counted_[block]) wanted.push_back(block);
      }
      return wanted;
    });
    const std::vector<Range> times = survey_.stretches(Range{0, survey_.samples()});
    const Range share =
        even_share(std::ssize(times) * std::ssize(blocks), survey_.comm().size(), survey_.comm().rank());
    ReadAhead ahead(share.size(), [&](Index task, int worker) {
      const auto [stretch, block] = std::div(share.begin + task, std::ssize(blocks));
      return survey_.expect(worker, blocks_.box(blocks[block]), times[stretch]);
    });
    const auto read_part = [&](Index task, int worker, parallel::Mailbox& /*unused*/) {
      ahead.reach(task, worker);
      const Box block = blocks_.box(blocks[(share.begin + task) % std::ssize(blocks)]);
      std::vector<bool> seen(volume(block));
      survey_.read(worker, block, times[(share.begin + task) / std::ssize(blocks)],
                   [&](Index /*sample*/, Index first, std::span<const double> values) {
                     for (Index i = 0; i < std::ssize(values); ++i) {
                       if (!std::isnan(values[i])) seen[first + i] = true;
                     }
                   });
      Index point = 0;
      for_each_offset(cells_in(block), [&](Index cell) {
        if (seen[point++]) std::atomic_ref(has_value_[cell]).store(1, std::memory_order_relaxed);
      });
    };
    survey_.run({.count = share.size(), .activity = "searching", .run = read_part});
    survey_.comm().all_reduce(has_value_, parallel::Reduce::max);
  }

 private:
  [[nodiscard]] Index number_of(const Cell& cell) const {
    Index number = 0;
    for (Index d = std::ssize(strides_) - 1, place = cell.place; d >= 0; place /= survey_.grid()[d--])
      number += place % survey_.grid()[d] * strides_[d];
    return number;
  }

  /// The number of each point's cell.
  [[nodiscard]] Offsets cells_in(const Box& block) const { return box_offsets(block, strides_); }

  Survey& survey_;
  const Cuts& blocks_;
  std::vector<bool> is_counted_;  ///< By block.
  Shape strides_;                 ///< Of the cells' numbers; 0 along layers.
  std::vector<Index> has_value_;
  std::vector<bool> is_wanted_;
};

}  // namespace

std::vector<Cell> nearest_valid_cells(Survey& survey, std::span<const dataset::Site> sites) {
  const parallel::Communicator& comm = survey.comm();
  const std::vector<Index> layers = dataset::HorizontalCells::layer_offsets(survey.selected());
  std::unique_ptr<dataset::HorizontalCells> surface;
  const Index cells = comm.from_root([&] {
    surface = std::make_unique<dataset::HorizontalCells>(survey.selected(), std::ssize(sites));
    about(survey.field().subject(), [&] {
      for (const dataset::Site& site : sites) surface->require_near(site);
    });
    return surface->size();
  });

  // A few sites look at their neighbours alone, which spares most of a large map.
  std::vector<Cell> found(sites.size());
  std::vector<Index> open = offsets_of({0, std::ssize(sites)});
  Range ranks = {0, 16};
  if (std::ssize(sites) * ranks.end * std::ssize(layers) <= most_candidates) {
    std::vector<Search> searches;
    for (Index i = 0; i < std::ssize(sites) && surface; ++i)
      searches.push_back({i, surface->nearest(sites[i], ranks)});
    open = settle(survey, std::move(searches), layers, found);
    comm.broadcast(open);
    ranks = {ranks.end, 8 * ranks.end};
  }
  std::optional<Census> census;
  for (; !open.empty(); ranks = {ranks.end, 8 * ranks.end}) {
    if (ranks.begin >= cells) {
      survey.check_values();  // A valid range may be the cause.
      throw parallel::SharedError(input_error(
          "{}: every selected value is missing, so no point is valid. Check the data and the selection.",
          survey.field().subject()));
    }
    comm.agree([&] {
      if (!census) census.emplace(survey);
      for (const Index site : surface ? open : std::vector<Index>()) {
        for (const Cell* cell : surface->nearest(sites[site], ranks)) census->ask_for(*cell);
      }
    });
    census->count();
    open = comm.from_root([&] {
      std::erase_if(open, [&](Index site) {
        const std::vector<const Cell*> near = surface->nearest(sites[site], ranks);
        const auto first =
            std::ranges::find_if(near, [&](const Cell* cell) { return census->has_value(*cell); });
        if (first != near.end()) found[site] = **first;
        return first != near.end();
      });
      return open;
    });
  }
  comm.broadcast(found);
  return found;
}

}  // namespace eofkit::load
