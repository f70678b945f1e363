#include "dataset/time/sample_selection.hpp"

#include <set>

namespace eofkit::dataset {
namespace {

bool is_in_all(std::span<const cf::Slice> slices, Index index, Index length) {
  return std::ranges::all_of(slices, [&](const cf::Slice& slice) { return slice.contains(index, length); });
}

Error nothing_along(std::span<const cf::Slice> slices, Index length) {
  return input_error("<isel> selects nothing along {}, which has the indices 0 to {}.", slices[0].dimension,
                     length - 1);
}

}  // namespace

void keep_members(Timeline& timeline, const SampleChoice& choice) {
  for (const cf::Slice& slice : choice.members) {
    const auto axis = std::ranges::find(choice.member_dimensions, slice.dimension, base_name) -
                      choice.member_dimensions.begin();
    std::set<double> distinct;
    for (const Member& member : timeline.members) distinct.insert(member[axis]);
    const std::vector<double> labels(distinct.begin(), distinct.end());
    std::erase_if(timeline.samples.edit(), [&](const Sample& sample) {
      return !slice.contains(
          std::ranges::lower_bound(labels, timeline.members[sample.member][axis]) - labels.begin(),
          std::ssize(labels));
    });
    if (timeline.samples.empty()) throw nothing_along({&slice, 1}, std::ssize(labels));
  }
}

void keep_steps(Timeline& timeline, const SampleChoice& choice) {
  if (choice.steps.empty()) return;
  std::vector<Index> lengths(timeline.members.size());
  for (const Sample& sample : timeline.samples) ++lengths[sample.member];
  std::vector<Index> positions(lengths.size());
  std::vector<Sample> kept;
  for (const Sample& sample : timeline.samples) {
    if (is_in_all(choice.steps, positions[sample.member]++, lengths[sample.member])) kept.push_back(sample);
  }
  if (kept.empty()) throw nothing_along(choice.steps, std::ranges::max(lengths));
  timeline.samples = SharedVector(std::move(kept));
}

void keep_period(Timeline& timeline, const SampleChoice& choice) {
  if (!choice.period) return;
  if (!timeline.doubt.empty()) throw input_error("{}", timeline.doubt);
  const cf::Period period = choice.period->in(timeline.calendar.value(), choice.period->words);
  const auto [first, last] = std::ranges::minmax(timeline.samples, {}, &Sample::middle);
  std::erase_if(timeline.samples.edit(),
                [&](const Sample& sample) { return !period.contains(sample.middle); });
  if (timeline.samples.empty())
    throw input_error("{} selects nothing: the data runs from {} to {}. Choose a period within that.",
                      choice.period->words, cf::format_instant(*timeline.calendar, first.middle),
                      cf::format_instant(*timeline.calendar, last.middle));
}

}  // namespace eofkit::dataset
