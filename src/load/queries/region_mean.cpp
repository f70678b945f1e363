#include "load/queries/region_mean.hpp"

#include <cmath>

#include "core/text.hpp"
#include "core/vectorised.hpp"
#include "dataset/weights/point_weights.hpp"

namespace eofkit::load {
namespace {

struct Sums {
  double weighted = 0;
  double weight = 0;  ///< NaN if a value has no usable weight.
};

EOFKIT_VECTORISED Sums weighted_sums(std::span<const double> values, const double* weights) {
  double weighted = 0;
  double weight = 0;
#pragma omp simd simdlen(16) reduction(+ : weighted, weight)
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool is_gap = std::isnan(values[i]);
    const double own = weights[i];
    weighted += is_gap ? 0.0 : own * values[i];
    weight += is_gap ? 0.0 : own;
  }
  return {weighted, weight};
}

/// Collective. The selected points that repeat another, ascending, as one step shows them. A zero is taken
/// for a halo that the model did not fill.
std::vector<Index> repeated_points(Survey& survey) {
  const dataset::Field& field = survey.selected().field();
  const Shape grid = field.grid.shape();
  std::vector<Index> points = field.halos.copied_points(grid);
  std::erase_if(points, [&](Index point) {
    return field.selection.points.count_in(BlockGrid(grid, Shape(grid.size(), 1)).box(point)) == 0;
  });
  if (points.empty()) return {};
  std::vector<Index> places;
  for (const Index point : points) places.push_back(field.selection.cropped_point(grid, point));
  std::vector<double> values(points.size());
  survey.read_at(places, {survey.samples() / 2, survey.samples() / 2 + 1},
                 [&](Index i, Index /*sample*/, double value) { values[i] = value; });
  survey.comm().all_reduce(values, parallel::Reduce::sum);

  for (double& value : values) value = std::isnan(value) ? 0 : std::abs(value);
  const std::vector<bool> is_repeat = field.halos.repeats(survey.comm(), grid, points, values);
  std::vector<Index> repeats;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (is_repeat[i]) repeats.push_back(points[i]);
  }
  std::ranges::sort(repeats);
  return repeats;
}

std::vector<Index> points_in(const Survey& survey, const Cuts& blocks, Range numbers) {
  std::vector<Index> points;
  const dataset::Field& field = survey.selected().field();
  const Shape grid = field.grid.shape();
  const Shape strides = strides_of(grid);
  for (Index number = numbers.begin; number < numbers.end; ++number) {
    const Box box = blocks.box(number);
    Offsets offsets(grid.size());
    for (Index d = 0; d < std::ssize(grid); ++d) {
      for (Index entry = box[d].begin; entry < box[d].end; ++entry)
        offsets[d].push_back(strides[d] * field.selection.stored_index(d, grid[d], entry));
    }
    for_each_offset(offsets, [&](Index point) { points.push_back(point); });
  }
  return points;
}

}  // namespace

std::vector<double> region_mean(Survey& survey, const dataset::WeightRecipe& recipe, Index most_points,
                                Journal& journal) {
  const parallel::Communicator& comm = survey.comm();
  const dataset::Field& field = survey.selected().field();
  const std::vector<Index> repeats = repeated_points(survey);
  if (!repeats.empty())
    journal.notice("Left out {} that the grid repeats, as in a halo, so that each cell counts once.",
                   counted(std::ssize(repeats), "point"));
  const Cuts blocks = blocks_of(survey.selected());
  const std::vector<Range> stretches = survey.stretches({0, survey.samples()});

  // Ranks split time if they can, so that each file is opened by few, and otherwise the grid.
  const bool splits_time = std::ssize(stretches) >= std::min(blocks.count(), Index{8} * comm.size());
  const auto share_of = [&](Index count, bool is_split) {
    return is_split ? even_share(count, comm.size(), comm.rank()) : Range{0, count};
  };
  const Range own_blocks = share_of(blocks.count(), !splits_time);
  const Range own_stretches = share_of(std::ssize(stretches), splits_time);
  const Index batch = std::max<Index>(1, most_points / volume(blocks.largest()));

  std::vector<std::vector<double>> sums(survey.threads(), std::vector<double>(2 * survey.samples()));
  for (Index done = 0, most = comm.reduced(own_blocks.size(), parallel::Reduce::max); done < most;
       done += batch) {
    const Range round = intersect({own_blocks.begin + done, own_blocks.begin + done + batch}, own_blocks);
    const std::vector<Index> points = points_in(survey, blocks, round);
    std::vector<double> weights = dataset::sizes_at(comm, field, recipe, points);
    for (std::size_t i = 0; i < points.size() && !repeats.empty(); ++i) {
      if (std::ranges::binary_search(repeats, points[i])) weights[i] = 0;
    }
    std::vector<Index> starts = {0};
    for (Index number = round.begin; number < round.end; ++number)
      starts.push_back(starts.back() + volume(blocks.box(number)));

    const auto add_part = [&](Index task, int worker, parallel::Mailbox& /*unused*/) {
      const Index block = task % round.size();
      survey.read(worker, blocks.box(round.begin + block),
                  stretches[own_stretches.begin + task / round.size()],
                  [&](Index sample, Index first, std::span<const double> values) {
                    const Sums line = weighted_sums(values, &weights[starts[block] + first]);
                    if (std::isnan(line.weight))
                      throw input_error(
                          "{}: the weights ({}) are missing or negative where it has data on {}. Correct "
                          "them, or choose other <weights>.",
                          field.subject(), recipe.description,
                          field.timeline.describe(field.timeline.samples[sample]));
                    sums[worker][2 * sample] += line.weighted;
                    sums[worker][2 * sample + 1] += line.weight;
                  });
    };
    survey.run({.count = round.size() * own_stretches.size(), .activity = "reading", .run = add_part});
  }

  std::vector<double>& total = sums[0];
  for (std::size_t worker = 1; worker < sums.size(); ++worker)
    std::ranges::transform(total, sums[worker], total.begin(), std::plus());
  comm.all_reduce(total, parallel::Reduce::sum);
  std::vector<double> means(survey.samples());
  for (Index t = 0; t < survey.samples(); ++t)
    means[t] = total[2 * t + 1] > 0 ? total[2 * t] / total[2 * t + 1] : NAN;
  return means;
}

}  // namespace eofkit::load
