#include "results/writers/chunk_logs.hpp"

#include <bit>

#include "core/stop.hpp"
#include "core/text.hpp"
#include "results/writers/chunked_file.hpp"

namespace eofkit::results {
namespace {

/// Up to the first damage.
void visit_log(const std::string& path, const ChunkLogs::Visitor& visit) {
  io::read_records(path, [&](std::span<const std::byte> record) {
    const auto [variable, chunk] = parallel::unpack<ChunkAddress>(record);
    visit(variable, chunk, record);
  });
}

}  // namespace

ChunkLogs::ChunkLogs(const parallel::Communicator& comm, const Checkpoints& checkpoints,
                     const io::CheckpointFolder* earlier, const Schema& schema, Journal& journal)
    : first_chunks_({0}), interval_(checkpoints.interval) {
  for (const Variable& variable : schema.variables)
    first_chunks_.push_back(
        first_chunks_.back() +
        (volume(variable.shape) == 0 ? 0 : BlockGrid(variable.shape, variable.chunks).count()));
  done_.resize(ceil_div(first_chunks_.back(), 64));
  const std::vector<std::string> paths = comm.from_root([&] { return earlier->logs(); });
  comm.agree([&] {
    for (std::size_t log = comm.rank(); log < paths.size(); log += comm.size())
      about(paths[log], [&] { take_over(paths[log]); });
  });
  comm.all_reduce(done_, parallel::Reduce::any_bits);
  Index found = 0;
  for (const Index word : done_) found += std::popcount(static_cast<std::uint64_t>(word));
  if (found > 0) journal.info("{} of {} are done.", found, counted(first_chunks_.back(), "chunk"));

  // Each run has a higher number than any before it.
  const std::string last = paths.empty() ? ""
                                         : std::filesystem::path(paths.back())
                                               .filename()
                                               .string()
                                               .substr(io::CheckpointFolder::log_prefix.size(), 9);
  own_.push_back({fmt::format("{}/{}{:09}-{}", checkpoints.folder, io::CheckpointFolder::log_prefix,
                              parse_integer(last).value_or(0) + 1, comm.rank())});
  comm.agree([&] {
    if (!std::filesystem::is_directory(checkpoints.folder))
      throw input_error(
          "{}: rank {} does not see this folder. Keep checkpoints on a file system that all nodes share.",
          checkpoints.folder, comm.rank());
    writer_ = about(own_.back().path, [&] { return std::make_unique<io::RecordWriter>(own_.back().path); });
  });
}

void ChunkLogs::take_over(const std::string& path) {
  Log& log = own_.emplace_back(Log{path});
  visit_log(path, [&](Index variable, Index chunk, std::span<const std::byte> /*encoded*/) {
    throw_if_stopped();
    if (variable < 0 || variable + 1 >= std::ssize(first_chunks_) || chunk < 0 ||
        first_chunks_[variable] + chunk >= first_chunks_[variable + 1])
      throw input_error("it holds the chunks of another run. Empty the folder.");
    const Index bit = first_chunks_[variable] + chunk;
    done_[bit / 64] |= static_cast<Index>(std::uint64_t{1} << bit % 64);
    ++log.chunks;
  });
}

void ChunkLogs::append(Index variable, Index chunk, std::span<const std::byte> encoded) {
  const ChunkAddress address = {variable, chunk};
  about(own_.back().path, [&] { writer_->append(std::as_bytes(std::span(&address, 1)), encoded); });
  const std::scoped_lock lock(mutex_);
  ++own_.back().chunks;
  if (std::chrono::duration<double>(Clock::now() - last_sync_).count() < interval_) return;
  sync();
  last_sync_ = Clock::now();
}

void ChunkLogs::sync() const {
  about(own_.back().path, [&] { writer_->sync(); });
}

void ChunkLogs::replay(Index log, const Visitor& visit) const {
  Index chunks = 0;
  visit_log(own_[log].path, [&](Index variable, Index chunk, std::span<const std::byte> encoded) {
    throw_if_stopped();
    visit(variable, chunk, encoded);
    ++chunks;
  });
  if (chunks < own_[log].chunks)
    throw failure("{}: it was damaged during the run. Run the same command again, which redoes what is lost.",
                  own_[log].path);
}

}  // namespace eofkit::results
