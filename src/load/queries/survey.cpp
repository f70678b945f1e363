#include "load/queries/survey.hpp"

#include <array>

namespace eofkit::load {
namespace {

/// The places that share a chunk, and the box of the stored grid around them.
struct Cluster {
  Box box;
  std::vector<Index> members;
  std::vector<Index> positions;  ///< Of those in the box.
};

std::vector<Cluster> clusters_of(const Survey& survey, std::span<const Index> places) {
  const Shape grid = survey.field().grid.shape();
  const BlockGrid chunks(grid, survey.cropping().grain());
  const BlockGrid points(grid, Shape(grid.size(), 1));
  std::map<Index, Cluster> by_chunk;
  for (Index i = 0; i < std::ssize(places); ++i) {
    const Index point = survey.selected().point_at(places[i]);
    const Box own = points.box(point);
    Cluster& cluster = by_chunk.try_emplace(chunks.block_at(point), Cluster{own}).first->second;
    for (std::size_t d = 0; d < grid.size(); ++d)
      cluster.box[d] = {std::min(cluster.box[d].begin, own[d].begin),
                        std::max(cluster.box[d].end, own[d].end)};
    cluster.members.push_back(i);
    cluster.positions.push_back(point);
  }
  std::vector<Cluster> clusters;
  for (auto& [chunk, cluster] : by_chunk) {
    for (Index& position : cluster.positions) position = position_in(cluster.box, points.box(position), 0);
    clusters.push_back(std::move(cluster));
  }
  return clusters;
}

/// Values are unpacked in lines that stay in the first-level cache.
template <class Value>
void visit_lines(const Piece<Value>& tile, cf::Packing packing, std::span<const Index> positions,
                 std::span<const Index> sample_of_column, const Survey::LineVisitor& visit) {
  std::array<double, 2048> buffer;  // NOLINT(*-member-init)
  const Index points = positions.empty() ? tile.positions.end : std::ssize(positions);
  for (Index step = 0; step < tile.columns.size(); ++step) {
    const Index offset = step * tile.step_stride;
    for (Index first = 0; first < points; first += std::ssize(buffer)) {
      const std::span<double> line(buffer.data(), std::min(std::ssize(buffer), points - first));
      if (positions.empty()) {
        unpack(tile.series(first) + offset, tile.point_stride, packing, line);
      } else {
        for (Index i = 0; i < std::ssize(line); ++i)
          line[i] = packing.unpack(tile.series(positions[first + i])[offset]);
      }
      visit(sample_of_column[tile.columns.begin + step], first, line);
    }
  }
}

}  // namespace

Survey::Survey(const parallel::Communicator& comm, parallel::ThreadPool& pool, const ColumnSource& source,
               const Journal& journal)
    : comm_(comm),
      pool_(pool),
      source_(source),
      journal_(journal),
      selected_(source.field()),
      cropping_(cropping_of(selected_, source.layout())),
      blocks_(cropping_.blocks(whole(grid()))),
      sample_of_column_(source.columns()) {
  for (Index sample = 0; sample < samples(); ++sample)
    sample_of_column_[source.first_column_of(sample)] = sample;
}

std::vector<Range> Survey::stretches(std::vector<Index> samples) const {
  std::vector<Index> columns = std::move(samples);
  for (Index& column : columns) column = source_.first_column_of(column);
  std::ranges::sort(columns);
  std::vector<Range> ranges = cropping_.stretches(columns);
  for (Range& range : ranges) range = {columns[range.begin], columns[range.end - 1] + 1};
  return ranges;
}

Footprint Survey::readers(int threads, double more_bytes) const {
  const plan::SourceLayout& layout = source_.layout();
  const double reader = source_.reader_bytes(cropping_.tile_size() * layout.value_size, !layout.is_plain());
  // Under a selection, it also lists where a block's points are.
  const double lists = layout.points.is_everything() ? 0 : 32 * real(volume(blocks_.largest()));
  return Footprint::per_thread("readers", reader + lists + more_bytes, threads);
}

void Survey::open(int threads) {
  if (files_) return;
  files_ = comm_.agree([&] { return std::make_unique<OpenColumns>(source_); });
  const bool is_float32 = source_.layout().value_size == bytes_of<float>;
  while (std::ssize(readers_) < threads)
    readers_.push_back(is_float32 ? Reader(files_->reader<float>()) : Reader(files_->reader<double>()));
}

void Survey::run(parallel::Tasks tasks) const {
  tasks.threads = threads();
  parallel::run_tasks(comm_, pool_, tasks, journal_);
}

bool Survey::expect(int worker, const plan::Tile& tile) {
  return std::visit([&](auto& reader) { return reader->expect(tile); }, readers_[worker]);
}

void Survey::read_points(int worker, const plan::Tile& tile, std::span<const Index> positions,
                         const LineVisitor& visit) {
  const cf::Packing packing = source_.packing_of(tile.columns.begin);
  std::visit(
      [&](auto& reader) { visit_lines(reader->read(tile), packing, positions, sample_of_column_, visit); },
      readers_[worker]);
}

void Survey::read(int worker, const Box& block, Range stretch, const LineVisitor& visit) {
  const Box hull = cropping_.hull(block);
  const std::vector<Index> positions =
      volume(block) < volume(hull) ? sums_of_offsets(cropping_.offsets(block, hull)) : std::vector<Index>();
  read_points(worker, {stretch, hull}, positions, visit);
}

void Survey::read_at(std::span<const Index> places, Range samples,
                     const std::function<void(Index, Index, double)>& visit) {
  const std::vector<Cluster> clusters = clusters_of(*this, places);
  // A rank takes neighbouring stretches, so that each file is opened by few.
  const std::vector<Range> times = stretches(samples);
  const Range share = even_share(std::ssize(times) * std::ssize(clusters), comm_.size(), comm_.rank());
  ReadAhead ahead(share.size(), [&](Index task, int worker) {
    const auto [stretch, cluster] = std::div(share.begin + task, std::ssize(clusters));
    return expect(worker, {times[stretch], clusters[cluster].box});
  });
  const auto read_cluster = [&](Index task, int worker, parallel::Mailbox& /*unused*/) {
    ahead.reach(task, worker);
    const Cluster& cluster = clusters[(share.begin + task) % std::ssize(clusters)];
    const Range stretch = times[(share.begin + task) / std::ssize(clusters)];
    read_points(worker, {stretch, cluster.box}, cluster.positions,
                [&](Index sample, Index first, std::span<const double> values) {
                  for (Index i = 0; i < std::ssize(values) && samples.contains(sample); ++i)
                    visit(cluster.members[first + i], sample, values[i]);
                });
  };
  run({.count = share.size(), .activity = "reading", .run = read_cluster});
}

bool Survey::check_values() const { return files_->check_values(comm_); }

}  // namespace eofkit::load
