#include "analysis/prepared/sheet_queries.hpp"

#include <cstring>

#include "dataset/weights/point_weights.hpp"
#include "transform/weighted_means.hpp"

namespace eofkit::analysis {
namespace {

using methods::RunningMoments;

constexpr Index samples_per_task = 256;
constexpr Index groups_per_task = 4;

}  // namespace

SheetUse use_for_mean(const PreparedField& field) {
  return {.thread_bytes = 16 * real(std::ssize(field.written(0).timeline.samples)),
          .parts = {{"weights", 16.0 * mebibyte, 0, phase::finishing}},
          .keeps_repeats = false};
}

std::vector<double> mean_of_sheets(PreparedField& field, SheetPass& pass,
                                   const dataset::WeightRecipe& recipe) {
  const parallel::Communicator& comm = field.context().comm();
  const dataset::SelectedVariable selected(field.source(0).field());
  const Index samples = std::ssize(field.written(0).timeline.samples);
  const Index stretches = ceil_div(samples, samples_per_task);
  std::vector<transform::WeightedMeans> means;
  pass.run({}, [&](const Sheet& sheet, int threads) {
    means.resize(threads, transform::WeightedMeans(samples));
    const Index first_place = sheet.places().begin;
    std::vector<Index> points = offsets_of(sheet.places());
    for (Index& point : points) point = selected.point_at(point);
    const std::vector<double> weights = dataset::sizes_at(
        comm, selected.field(), recipe, points, [&](Index i) { return sheet.has_value(first_place + i); });
    const auto add = [&](Index task, int worker, parallel::Mailbox& /*unused*/) {
      const Index block = sheet.own_blocks().begin + task / stretches;
      const Range places = sheet.places_of({block, block + 1});
      sheet.read(places, offsets_of(even_share(samples, stretches, task % stretches)),
                 [&](Index sample, Index first, std::span<const double> values) {
                   means[worker].add_to_one(sample, values, &weights[places.begin - first_place + first]);
                 });
    };
    parallel::run_tasks(comm, field.context().machine().pool(),
                        {sheet.own_blocks().size() * stretches, threads, "", add}, Journal());
  });
  return transform::WeightedMeans::over_all(comm, std::move(means));
}

SheetUse use_for_moments() {
  // Besides its own sums, a thread may hold some in the mail and some being written.
  return {.thread_bytes =
              real((groups_per_task + 3) * largest_sheet_block * RunningMoments::bytes_per_point)};
}

void moments_of_sheets(PreparedField& field, SheetPass& pass, const dataset::SampleGroups& groups,
                       const GroupMoments::Writer& write) {
  using Address = std::array<Index, 2>;  // Of some sums: their block and their group.
  const parallel::Communicator& comm = field.context().comm();
  std::vector<std::vector<Index>> batches(ceil_div(std::ssize(groups.labels), groups_per_task));
  for (Index sample = 0; sample < std::ssize(groups.of_sample); ++sample)
    batches[groups.of_sample[sample] / groups_per_task].push_back(sample);
  std::mutex mutex;
  pass.run({}, [&](const Sheet& sheet, int threads) {
    const auto hand_over = [&](Address address, const RunningMoments& sums) {
      const std::scoped_lock lock(mutex);
      write(address[1], sheet.blocks().box(address[0]), sums);
    };
    const auto receive = [&](std::span<const std::byte> message) {
      Address address{};
      std::memcpy(address.data(), message.data(), sizeof address);
      RunningMoments sums(volume(sheet.blocks().box(address[0])));
      std::ranges::copy(message.subspan(sizeof address), std::as_writable_bytes(sums.storage()).begin());
      hand_over(address, sums);
    };
    const auto sum = [&](Index task, int /*worker*/, parallel::Mailbox& mailbox) {
      const Index block = sheet.own_blocks().begin + task / std::ssize(batches);
      const Index first_group = task % std::ssize(batches) * groups_per_task;
      const Range places = sheet.places_of({block, block + 1});
      std::vector sums(std::min(groups_per_task, std::ssize(groups.labels) - first_group),
                       RunningMoments(places.size()));
      sheet.read(places, batches[task % std::ssize(batches)], [&](Index sample, Index first, auto values) {
        sums[groups.of_sample[sample] - first_group].add(first, values);
      });
      for (Index i = 0; i < std::ssize(sums); ++i) {
        const Address address = {block, first_group + i};
        const std::span<const std::byte> bytes = std::as_bytes(sums[i].storage());
        comm.is_root()
            ? hand_over(address, sums[i])
            : mailbox.post(0, bytes_of<Address> + std::ssize(bytes), [&](std::span<std::byte> message) {
                std::memcpy(message.data(), address.data(), sizeof address);
                std::ranges::copy(bytes, message.begin() + sizeof address);
              });
      }
    };
    parallel::run_tasks(comm, field.context().machine().pool(),
                        {sheet.own_blocks().size() * std::ssize(batches), threads, "", sum, receive},
                        Journal());
  });
}

}  // namespace eofkit::analysis
