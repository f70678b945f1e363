#include "analysis/streaming/group_moments.hpp"

#include <cstring>

namespace eofkit::analysis {

using methods::RunningMoments;

GroupMoments::GroupMoments(load::Survey& survey, const dataset::SampleGroups& groups, int threads)
    : survey_(survey),
      groups_(groups),
      // Groups that share no chunk cost nothing to split, and then their sums stay in cache.
      largest_batch_(survey.cropping().grain_steps() > 1 ? std::ssize(groups.labels) : 1) {
  const double sums = real(volume(survey.blocks().largest()) * RunningMoments::bytes_per_point);
  const Index ranks = survey.comm().size();
  // Besides its own sums, a thread may hold some in the mail and some being written.
  readers_ = survey.readers(threads, (ranks > 1 ? 4.5 : 1.5) * sums);
  more_sums_ = {.name = "sums", .useful = real((ranks + 1) * threads * largest_batch_) * sums, .unit = sums};
}

Footprints GroupMoments::footprints() const {
  return {survey_.open_files(), {"messages", real(parallel::exchange_bytes)}, readers_, more_sums_};
}

void GroupMoments::plan_tasks(Index room) {
  const Index threads = survey_.threads();
  batch_size_ = std::min(room / threads, largest_batch_);
  std::vector<std::vector<Index>> samples(ceil_div(std::ssize(groups_.labels), batch_size_));
  for (Index sample = 0; sample < survey_.samples(); ++sample)
    samples[groups_.of_sample[sample] / batch_size_].push_back(sample);
  stretches_.clear();
  for (std::vector<Index>& own : samples) stretches_.push_back(survey_.stretches(std::move(own)));

  const Index tasks = survey_.blocks().count() * std::ssize(stretches_);
  const bool root_can_merge = (tasks + threads) * batch_size_ <= room;
  if (root_can_merge)
    shares_ = std::min(ceil_div(survey_.comm().size() * threads, tasks), std::ssize(stretches_[0]));
}

void GroupMoments::run(const runtime::MemoryPlan& memory, Writer write) {
  write_ = std::move(write);
  survey_.open(memory.units(readers_));
  plan_tasks(survey_.threads() + memory.units(more_sums_));
  const parallel::Communicator& comm = survey_.comm();
  survey_.run(
      {.count = parallel::dealt_count(comm, survey_.blocks().count() * std::ssize(stretches_) * shares_),
       .activity = "reading",
       .run = [&](Index task, int worker,
                  parallel::Mailbox& mailbox) { sum(parallel::dealt_number(comm, task), worker, mailbox); },
       .receive = [&](std::span<const std::byte> message) { receive(message); }});
}

void GroupMoments::sum(Index task, int worker, parallel::Mailbox& mailbox) {
  const Index block = task / shares_ % survey_.blocks().count();
  const Index batch_number = task / shares_ / survey_.blocks().count();
  const Range batch = intersect({batch_number * batch_size_, (batch_number + 1) * batch_size_},
                                {0, std::ssize(groups_.labels)});
  const std::vector<Range>& stretches = stretches_[batch_number];
  const Range share = even_share(std::ssize(stretches), shares_, task % shares_);
  const Box box = survey_.blocks().box(block);

  std::vector<RunningMoments> sums;
  while (std::ssize(sums) < batch.size()) sums.emplace_back(volume(box));
  load::ReadAhead ahead(
      share.size(), [&](Index i, int own) { return survey_.expect(own, box, stretches[share.begin + i]); });
  for (Index i = share.begin; i < share.end; ++i) {
    ahead.reach(i - share.begin, worker);
    survey_.read(worker, box, stretches[i], [&](Index sample, Index first, std::span<const double> values) {
      if (const Index group = groups_.of_sample[sample]; batch.contains(group))
        sums[group - batch.begin].add(first, values);
    });
    mailbox.serve();
  }
  for (Index group = batch.begin; group < batch.end; ++group) {
    const Address address = {block, group};
    RunningMoments own = std::move(sums[group - batch.begin]);
    if (survey_.comm().is_root()) {
      collect(address, std::move(own));
      continue;
    }
    const std::span<const std::byte> bytes = std::as_bytes(own.storage());
    mailbox.post(0, bytes_of<Address> + std::ssize(bytes), [&](std::span<std::byte> message) {
      std::memcpy(message.data(), address.data(), sizeof address);
      std::ranges::copy(bytes, message.begin() + sizeof address);
    });
  }
}

void GroupMoments::receive(std::span<const std::byte> message) {
  Address address{};
  std::memcpy(address.data(), message.data(), sizeof address);
  RunningMoments sums(volume(survey_.blocks().box(address[0])));
  std::ranges::copy(message.subspan(sizeof address), std::as_writable_bytes(sums.storage()).begin());
  collect(address, std::move(sums));
}

void GroupMoments::collect(Address address, RunningMoments sums) {
  const std::scoped_lock lock(mutex_);
  Index arrived = 1;
  if (const auto earlier = waiting_.extract(address)) {
    sums.merge(earlier.mapped().second);
    arrived += earlier.mapped().first;
  }
  if (arrived < shares_) return (void)waiting_.emplace(address, std::pair(arrived, std::move(sums)));
  write_(address[1], survey_.blocks().box(address[0]), sums);
}

}  // namespace eofkit::analysis
