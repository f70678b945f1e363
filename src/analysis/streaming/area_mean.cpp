#include "analysis/streaming/area_mean.hpp"

#include <cmath>
#include <map>

#include "core/text.hpp"
#include "dataset/weights/point_weights.hpp"
#include "transform/weighted_means.hpp"

namespace eofkit::analysis {
namespace {

/// What a rank holds for each point whose weight it has at hand, and besides to work those out.
constexpr double bytes_per_weight = 40;
constexpr double weighing_bytes = 16.0 * mebibyte;

/// The selected points whose cell the grid holds more than once, ascending.
std::vector<Index> selected_copies(const dataset::Field& field) {
  const Shape grid = field.grid.shape();
  std::vector<Index> points = field.halos.copied_points(grid);
  std::erase_if(points, [&](Index point) {
    return field.selection.points.count_in(BlockGrid(grid, Shape(grid.size(), 1)).box(point)) == 0;
  });
  std::ranges::sort(points);
  return points;
}

/// Collective. Those of the copies that do not count, by the largest magnitude that any rank has seen at
/// each. Zeros are taken for a halo that the model did not fill.
std::vector<Index> repeats_among(const load::Survey& survey, std::vector<Index> copies,
                                 std::span<double> magnitudes) {
  survey.comm().all_reduce(magnitudes, parallel::Reduce::max);
  keep_flagged(copies,
               survey.field().halos.repeats(survey.comm(), survey.field().grid.shape(), copies, magnitudes));
  return copies;
}

/// Consecutive stretches of one file, up to `most` of them. A reader works out a block's mask once for each
/// run.
std::vector<std::span<const Range>> runs_of(const dataset::Field& field, std::span<const Range> stretches,
                                            std::size_t most) {
  std::vector<std::span<const Range>> runs;
  for (const Range& stretch : stretches) {
    const bool joins = !runs.empty() && runs.back().size() < most &&
                       field.file_at(runs.back().front().begin).columns.contains(stretch.begin);
    if (!joins) runs.emplace_back(&stretch, 0);
    runs.back() = {runs.back().data(), &stretch + 1};
  }
  return runs;
}

/// The weights of some blocks' points, block after block.
struct BlockWeights {
  std::vector<double> weights;
  std::vector<Index> starts;
  std::map<Index, Index> copies;  ///< From a place among the weights to one among the copied points.
};

/// Collective. The `repeats` weigh nothing.
BlockWeights weights_in(const load::Survey& survey, Range blocks, const dataset::WeightRecipe& recipe,
                        std::span<const Index> copies, std::span<const Index> repeats) {
  const Box grid = whole(survey.field().grid.shape());
  BlockWeights result;
  std::vector<Index> points;
  for (Index block = blocks.begin; block < blocks.end; ++block) {
    result.starts.push_back(std::ssize(points));
    append(points, sums_of_offsets(survey.cropping().offsets(survey.blocks().box(block), grid)));
  }
  result.weights = dataset::sizes_at(survey.comm(), survey.field(), recipe, points);
  for (std::size_t i = 0; i < points.size() && !copies.empty(); ++i) {
    const auto copy = std::ranges::lower_bound(copies, points[i]);
    if (copy != copies.end() && *copy == points[i])
      result.copies[static_cast<Index>(i)] = copy - copies.begin();
    if (std::ranges::binary_search(repeats, points[i])) result.weights[i] = 0;
  }
  return result;
}

}  // namespace

AreaMean::AreaMean(load::Survey& survey, int threads)
    : survey_(survey),
      readers_(survey.readers(threads, 16 * real(survey.samples()))),
      weights_{"weights", weighing_bytes + bytes_per_weight * real(volume(survey.blocks().largest())),
               weighing_bytes + std::min(128.0 * mebibyte, bytes_per_weight * real(volume(survey.grid())))} {}

std::vector<double> AreaMean::run(const runtime::MemoryPlan& memory, const dataset::WeightRecipe& recipe,
                                  Journal& journal) {
  survey_.open(memory.units(readers_));
  // One step nearly always shows which copy of a cell has the data. If the whole pass shows another, it is
  // made again.
  const std::vector<Index> copies = selected_copies(survey_.field());
  std::vector<Index> places;
  for (const Index point : copies)
    places.push_back(survey_.field().selection.cropped_point(survey_.field().grid.shape(), point));
  std::vector<double> magnitudes(copies.size());
  if (!copies.empty())
    survey_.read_at(
        places, {survey_.samples() / 2, survey_.samples() / 2 + 1},
        [&](Index i, Index /*sample*/, double value) { magnitudes[i] = std::fmax(0, std::abs(value)); });
  const std::vector<Index> guessed = repeats_among(survey_, copies, magnitudes);
  std::vector<double> means = sum(memory, recipe, copies, guessed, magnitudes);
  const std::vector<Index> repeats = repeats_among(survey_, copies, magnitudes);
  if (repeats != guessed) means = sum(memory, recipe, copies, repeats, magnitudes);
  if (!repeats.empty())
    journal.notice("Left out {} that the grid repeats, as in a halo, so that each cell counts once.",
                   counted(std::ssize(repeats), "point"));
  return means;
}

std::vector<double> AreaMean::sum(const runtime::MemoryPlan& memory, const dataset::WeightRecipe& recipe,
                                  std::span<const Index> copies, std::span<const Index> repeats,
                                  std::span<double> magnitudes) {
  const parallel::Communicator& comm = survey_.comm();

  // Ranks split time if they can, so that each file is opened by few, and otherwise the grid.
  const Cuts& blocks = survey_.blocks();
  const std::vector<Range> stretches = survey_.stretches(Range{0, survey_.samples()});
  const bool splits_time = std::ssize(stretches) >= std::min(blocks.count(), Index{8} * comm.size());
  const auto share_of = [&](Index count, bool is_split) {
    return is_split ? even_share(count, comm.size(), comm.rank()) : Range{0, count};
  };
  const Range own_blocks = share_of(blocks.count(), !splits_time);
  const Range own_stretches = share_of(std::ssize(stretches), splits_time);
  const auto runs =
      runs_of(survey_.field(), std::span(stretches).subspan(own_stretches.begin, own_stretches.size()),
              std::clamp<Index>(own_stretches.size() / (4 * Index{survey_.threads()}), 1, 16));
  const auto points = static_cast<Index>((memory.bytes(weights_) - weighing_bytes) / bytes_per_weight);
  const Index batch_size = points >= volume(survey_.grid())
                               ? blocks.count()
                               : std::max<Index>(1, points / volume(blocks.largest()));

  std::vector<transform::WeightedMeans> means(survey_.threads(), transform::WeightedMeans(survey_.samples()));
  std::vector<std::vector<double>> seen(survey_.threads(), std::vector<double>(copies.size()));
  const Index most_blocks = comm.reduced(own_blocks.size(), parallel::Reduce::max);
  for (Index first = own_blocks.begin; first < own_blocks.begin + most_blocks; first += batch_size) {
    const Range batch = intersect({first, first + batch_size}, own_blocks);
    const BlockWeights own = weights_in(survey_, batch, recipe, copies, repeats);
    load::ReadAhead ahead(batch.size() * std::ssize(runs), [&](Index task, int worker) {
      return std::ranges::all_of(runs[task / batch.size()], [&](Range stretch) {
        return survey_.expect(worker, blocks.box(batch.begin + task % batch.size()), stretch);
      });
    });
    const auto add_tile = [&](Index task, int worker, parallel::Mailbox& /*unused*/) {
      ahead.reach(task, worker);
      const Index block = task % batch.size();
      const auto add_line = [&](Index sample, Index start, std::span<const double> values) {
        const Index place = own.starts[block] + start;
        for (auto copy = own.copies.lower_bound(place);
             copy != own.copies.end() && copy->first < place + std::ssize(values); ++copy)
          seen[worker][copy->second] =
              std::fmax(seen[worker][copy->second], std::abs(values[copy->first - place]));
        means[worker].add_to_one(sample, values, &own.weights[place]);
        if (!std::isnan(means[worker].weights()[sample])) return;
        const dataset::Timeline& timeline = survey_.timeline();
        throw input_error(
            "{}: the weights ({}) are missing or negative where it has data on {}. Correct them, or choose "
            "other <weights>.",
            survey_.field().subject(), recipe.description, timeline.describe(timeline.samples[sample]));
      };
      for (const Range stretch : runs[task / batch.size()])
        survey_.read(worker, blocks.box(batch.begin + block), stretch, add_line);
    };
    survey_.run({.count = batch.size() * std::ssize(runs), .activity = "reading", .run = add_tile});
  }
  for (const std::vector<double>& own : seen)
    std::ranges::transform(own, magnitudes, magnitudes.begin(), std::ranges::max);
  return transform::WeightedMeans::over_all(comm, std::move(means));
}

}  // namespace eofkit::analysis
