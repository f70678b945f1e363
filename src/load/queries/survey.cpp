#include "load/queries/survey.hpp"

#include <map>

namespace eofkit::load {
namespace {

/// The places that share a chunk, and the box around them.
struct Cluster {
  Box box;
  std::vector<Index> members;
};

Shape indices_of(const Shape& grid, Index place) {
  Shape indices(grid.size());
  for (Index d = std::ssize(grid) - 1; d >= 0; place /= grid[d--]) indices[d] = place % grid[d];
  return indices;
}

std::vector<Cluster> clusters_of(const dataset::SelectedVariable& selected, Index time,
                                 std::span<const Index> places) {
  const Shape grid = without(selected.shape(), time);
  std::map<Shape, Cluster> by_chunk;
  for (Index i = 0; i < std::ssize(places); ++i) {
    const Shape indices = indices_of(grid, places[i]);
    Shape chunk;
    for (Index d = 0; d < std::ssize(grid); ++d) {
      const Index dimension = d < time ? d : d + 1;
      const Index stored = selected.stored_index(dimension, indices[d]);
      // The two sides of a seam are apart, even within one chunk.
      chunk.push_back(2 * (stored / selected.grain()[dimension]) +
                      (stored < selected.stored_index(dimension, 0) ? 1 : 0));
    }
    Cluster& cluster = by_chunk[chunk];
    for (std::size_t d = 0; d < grid.size(); ++d) {
      if (cluster.members.empty()) cluster.box.push_back({indices[d], indices[d] + 1});
      cluster.box[d] = {std::min(cluster.box[d].begin, indices[d]),
                        std::max(cluster.box[d].end, indices[d] + 1)};
    }
    cluster.members.push_back(i);
  }
  std::vector<Cluster> clusters;
  for (auto& [chunk, cluster] : by_chunk) clusters.push_back(std::move(cluster));
  return clusters;
}

}  // namespace

Survey::Survey(const parallel::Communicator& comm, parallel::ThreadPool& pool, int threads,
               const dataset::SelectedVariable& selected, const Journal& journal)
    : comm_(comm),
      pool_(pool),
      selected_(selected),
      journal_(journal),
      time_(selected.field().sample_axis.position),
      grid_(without(selected.shape(), time_)),
      arrays_(selected),
      readers_(threads, PartReader<double>(selected, arrays_, true)) {}

io::ReadCounts Survey::counts() const {
  io::ReadCounts counts;
  for (const PartReader<double>& reader : readers_) counts += reader.counts();
  return counts;
}

bool Survey::check_values() const {
  Screen all(selected_.files());
  for (const PartReader<double>& reader : readers_) all.merge(reader.screen());
  return all.check(comm_, selected_.stored().name, selected_.field().input);
}

Cuts blocks_of(const dataset::SelectedVariable& selected) {
  const Index time = selected.field().sample_axis.position;
  Box first_step = whole(selected.shape());
  first_step[time] = {0, 1};
  const Cuts parts = selected.parts_of(first_step);
  std::vector<std::vector<Range>> ranges;
  for (Index d = 0; d < std::ssize(first_step); ++d) {
    if (d != time) ranges.push_back(parts.along(d));
  }
  return Cuts(std::move(ranges));
}

std::vector<Range> Survey::stretches(Range samples) const {
  return selected_.parts_of(with(Box(grid_.size(), {0, 1}), time_, samples)).along(time_);
}

void Survey::run(parallel::Tasks tasks) const {
  tasks.threads = threads();
  parallel::run_tasks(comm_, pool_, tasks, journal_);
}

void Survey::read_at(std::span<const Index> places, Range samples,
                     const std::function<void(Index, Index, double)>& visit) {
  const std::vector<Cluster> clusters = clusters_of(selected_, time_, places);
  std::vector<std::vector<Index>> positions;  // Of each cluster's members in its box.
  for (const Cluster& cluster : clusters) {
    std::vector<Index>& own = positions.emplace_back();
    for (const Index member : cluster.members) {
      const Shape indices = indices_of(grid_, places[member]);
      Index& position = own.emplace_back();
      for (std::size_t d = 0; d < grid_.size(); ++d)
        position = position * cluster.box[d].size() + indices[d] - cluster.box[d].begin;
    }
  }
  // A rank takes neighbouring stretches, so that each file is opened by few.
  const std::vector<Range> times = stretches(samples);
  const Range share = even_share(std::ssize(times) * std::ssize(clusters), comm_.size(), comm_.rank());
  const auto read_cluster = [&](Index task, int worker, parallel::Mailbox& /*unused*/) {
    const Index c = (share.begin + task) % std::ssize(clusters);
    const Range stretch = times[(share.begin + task) / std::ssize(clusters)];
    const Box part = with(clusters[c].box, time_, stretch);
    const std::span<const double> values = readers_[worker].read(part);
    const Index line = PartLayout(part, time_).line;
    for (std::size_t i = 0; i < positions[c].size(); ++i) {
      const Index first = positions[c][i] / line * stretch.size() * line + positions[c][i] % line;
      for (Index step = 0; step < stretch.size(); ++step)
        visit(clusters[c].members[i], stretch.begin + step, values[first + step * line]);
    }
  };
  run({.count = share.size(), .activity = "reading", .run = read_cluster});
}

}  // namespace eofkit::load
