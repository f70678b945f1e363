// Each task holds the sums of one block of the grid for a batch of groups, over the samples that those have.
// Where such tasks are too few for the threads, they are split in time too, and rank 0 merges the shares.

#include <cstring>
#include <filesystem>

#include "analysis/explain.hpp"
#include "io/writer.hpp"
#include "load/queries/survey.hpp"
#include "methods/moments.hpp"
#include "results/statistics_file.hpp"
#include "runtime/command.hpp"
#include "runtime/run_context.hpp"
#include "spec/option_table.hpp"

namespace eofkit {
namespace {

using methods::RunningMoments;

class Summation {
 public:
  /// `room` is for the sums of all this rank's threads.
  Summation(load::Survey& survey, const dataset::SampleGroups& groups, double room)
      : survey_(survey), groups_(groups), blocks_(load::blocks_of(survey.selected())) {
    const Index count = std::ssize(groups.labels);
    const double group_bytes = real(volume(blocks_.largest()) * RunningMoments::bytes_per_point);
    const auto affordable =
        static_cast<Index>(std::clamp<double>(room / survey.threads() / group_bytes, 1, real(count)));
    // Groups that share no chunk cost nothing to split, and then their sums stay in cache.
    batch_size_ = survey.steps_share_chunks() ? affordable : 1;
    const std::vector<Range> all = survey.stretches({0, survey.samples()});
    for (Index first = 0; first < count; first += batch_size_)
      stretches_.push_back(stretches_of({first, first + batch_size_}, all));

    const Index units = blocks_.count() * std::ssize(stretches_);
    const bool root_can_merge = real((units + survey.threads()) * batch_size_) * group_bytes <= room;
    shares_ = root_can_merge ? std::min(ceil_div(survey.workers(), units), std::ssize(stretches_[0])) : 1;
  }

  void run(results::StatisticsFile& file) {
    file_ = &file;
    const parallel::Communicator& comm = survey_.comm();
    survey_.run(
        {.count = parallel::dealt_count(comm, blocks_.count() * std::ssize(stretches_) * shares_),
         .activity = "reading",
         .run = [&](Index task, int worker,
                    parallel::Mailbox& mailbox) { sum(parallel::dealt_number(comm, task), worker, mailbox); },
         .receive = [&](std::span<const std::byte> message) { receive(message); }});
  }

 private:
  using Address = std::array<Index, 2>;  ///< Of some sums: their block and their group.

  /// The stretches of time that hold samples of these groups, without the other samples at their ends.
  [[nodiscard]] std::vector<Range> stretches_of(Range batch, std::span<const Range> all) const {
    std::vector<Range> needed;
    for (const Range stretch : all) {
      for (Index sample = stretch.begin; sample < stretch.end; ++sample) {
        if (!batch.contains(groups_.of_sample[sample])) continue;
        const bool joins = !needed.empty() && needed.back().begin >= stretch.begin &&
                           (survey_.steps_share_chunks() || needed.back().end == sample);
        if (!joins) needed.push_back({sample, sample});
        needed.back().end = sample + 1;
      }
    }
    return needed;
  }

  void sum(Index task, int worker, parallel::Mailbox& mailbox) {
    const Index block = task / shares_ % blocks_.count();
    const Index batch_number = task / shares_ / blocks_.count();
    const Range batch = intersect({batch_number * batch_size_, (batch_number + 1) * batch_size_},
                                  {0, std::ssize(groups_.labels)});
    const std::vector<Range>& stretches = stretches_[batch_number];
    const Range share = even_share(std::ssize(stretches), shares_, task % shares_);
    const Box box = blocks_.box(block);

    std::vector<RunningMoments> sums;
    while (std::ssize(sums) < batch.size()) sums.emplace_back(volume(box));
    for (Index i = share.begin; i < share.end; ++i) {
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

  void receive(std::span<const std::byte> message) {
    Address address{};
    std::memcpy(address.data(), message.data(), sizeof address);
    RunningMoments sums(volume(blocks_.box(address[0])));
    std::ranges::copy(message.subspan(sizeof address), std::as_writable_bytes(sums.storage()).begin());
    collect(address, std::move(sums));
  }

  /// On rank 0. Writes the sums once all their shares are in.
  void collect(Address address, RunningMoments sums) {
    const std::scoped_lock lock(mutex_);
    Index arrived = 1;
    if (const auto earlier = waiting_.extract(address)) {
      sums.merge(earlier.mapped().second);
      arrived += earlier.mapped().first;
    }
    if (arrived < shares_) return (void)waiting_.emplace(address, std::pair(arrived, std::move(sums)));
    const Box box = blocks_.box(address[0]);
    file_->write("mean", address[1], box, sums.means(cf::default_real_fill));
    file_->write("std", address[1], box, sums.deviations(cf::default_real_fill));
    file_->write("min", address[1], box, sums.minima(cf::default_real_fill));
    file_->write("max", address[1], box, sums.maxima(cf::default_real_fill));
    file_->write("count", address[1], box, sums.counts());
  }

  load::Survey& survey_;
  const dataset::SampleGroups& groups_;
  Cuts blocks_;
  Index batch_size_ = 1;
  std::vector<std::vector<Range>> stretches_;  ///< For each batch.
  Index shares_ = 1;

  results::StatisticsFile* file_ = nullptr;
  std::mutex mutex_;
  std::map<Address, std::pair<Index, RunningMoments>> waiting_;  ///< With how many shares are in them.
};

struct StatsSpec {
  spec::Run run;
  Grouping by = Grouping::none;
};

StatsSpec parse_stats(const StatsRequest& request) {
  StatsSpec spec{spec::parse_run("stats", stats_options(), request), request.by};
  spec.run.require_output("stats.nc");
  spec.run.refuse_output({".csv", ".html", ".json", ".zarr"},
                         "statistics are written as NetCDF. End the name in .nc.");
  return spec;
}

QueryResult run_stats(const parallel::Communicator& comm, const StatsSpec& request, Journal& journal) {
  runtime::RunContext context(comm, request.run, journal);
  runtime::Machine& machine = context.machine();
  dataset::Field field = context.open();
  field.rows.longitudes.clear();  // Blocks of rows are written as they are read, so the rows form no grid.
  // The order of time does not matter here, and that of the files reads each chunk once.
  std::ranges::sort(field.timeline.samples.edit(), {}, &dataset::Sample::column);
  const dataset::SampleGroups groups = comm.agree([&] { return dataset::SampleGroups(field, request.by); });
  const dataset::SelectedVariable selected(field);
  journal.end_phase("open");

  // Besides its own sums, a thread may hold some in the mail and some being written.
  const double sums = real(volume(load::blocks_of(selected).largest()) * RunningMoments::bytes_per_point);
  const double per_thread = load::part_reader_bytes(selected) + (comm.size() > 1 ? 3.5 : 0.5) * sums;
  const double per_rank = load::open_files_bytes(std::ssize(field.files)) + real(parallel::exchange_bytes);
  const Index spare = machine.spare();
  machine.require_memory(per_rank + per_thread + sums, spare);
  const int threads = machine.affordable_threads(real(spare) - per_rank, per_thread + sums);
  load::Survey survey(comm, machine.pool(), threads, selected, journal);
  Summation summation(survey, groups, real(spare) - per_rank - threads * per_thread);

  QueryResult result{
      fmt::format("{}: {} of {} at {}\n", field.variable.name, counted(std::ssize(groups.labels), "group"),
                  counted(survey.samples(), "sample"), counted(field.selected_points, "point"))};
  if (request.run.explain) {
    result.description += analysis::explain_query(machine, field, per_rank + per_thread + sums, spare);
  } else {
    const Attributes provenance = runtime::provenance(request.run.command, field, journal);
    results::StatisticsFile file(comm, context.output(), field, request.by, groups, provenance);
    summation.run(file);
    if (!survey.check_values())
      throw parallel::SharedError(input_error(
          "{}: every selected value is missing. Check the data and the selection.", field.subject()));
    journal.end_phase("read");
    file.close();
    results::Stats stats;
    runtime::add_counts(stats, survey.counts());
    context.finish(std::move(stats));
  }

  return result;
}

}  // namespace

QueryResult stats(MPI_Comm comm, const StatsRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_stats, run_stats);
}

}  // namespace eofkit
