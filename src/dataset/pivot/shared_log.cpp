#include "dataset/pivot/shared_log.hpp"

#include <cstring>
#include <random>

#include "core/text.hpp"
#include "io/bytes/disk.hpp"
#include "parallel/resources.hpp"

namespace eofkit::dataset {

SharedLog::SharedLog(const Assembly& assembly, Index bytes)
    : team_rank_(assembly.comm.rank()), team_size_(assembly.comm.size()) {
  constexpr Index most_copied = 32 * mebibyte;
  // Under a tight cap, the analysis needs all of it.
  const Index room = std::max((assembly.spare - 128 * mebibyte) / 8, mebibyte);
  if (bytes > (team_size_ == 1 ? room : std::min(room, most_copied))) {
    open_file(assembly, bytes);
  } else {
    held_bytes_ = bytes;
    assembly.comm.agree([&] { memory_.emplace(std::max<Index>(bytes, 1)); });
  }
}

void SharedLog::open_file(const Assembly& assembly, Index bytes) {
  const parallel::Communicator& comm = assembly.comm;
  const io::Disk disk = io::disk_of(assembly.scratch);
  is_by_node_ = comm.sum<Index>(disk.is_parallel ? 0 : 1) > 0;
  std::random_device dice;
  std::string name = fmt::format(".eofkit-scratch-{:08x}{:08x}", dice(), dice());
  among_team(comm, [&](const parallel::Communicator& team) {
    team_rank_ = team.rank();
    team_size_ = team.size();
    team.broadcast(name);
  });
  const auto remove_name = [&] {
    if (team_rank_ == 0) unlink((assembly.scratch + '/' + name).c_str());
  };
  try {
    comm.agree([&] {
      const double room = std::min({disk.free_bytes, disk.largest_file,
                                    disk.is_in_memory ? real(assembly.spare) / 2 * team_size_ : HUGE_VAL});
      if (real(bytes) > room)
        throw input_error(
            "{}: putting the table's rows in order needs {} of scratch space, and this folder{} has room for "
            "{}. "
            "Name another with <scratch>, or select less.",
            assembly.scratch, byte_size(real(bytes)), disk.is_in_memory ? " is in memory, and" : "",
            byte_size(std::max(room, 0.0)));
      if (team_rank_ == 0) file_.emplace(assembly.scratch, name, true);
    });
    comm.agree([&] {
      if (team_rank_ != 0) file_.emplace(assembly.scratch, name, false);
    });
  } catch (...) {
    remove_name();
    throw;
  }
  remove_name();
}

void SharedLog::write(Index position, std::span<const std::byte> bytes) const {
  if (file_) return file_->write(position, bytes);
  std::ranges::copy(bytes, memory_.value().data<std::byte>() + position);
}

void SharedLog::read(Index position, std::span<std::byte> bytes) const {
  if (file_) return file_->read(position, bytes);
  std::memcpy(bytes.data(), memory_.value().data<std::byte>() + position, bytes.size());
}

void SharedLog::share(const parallel::Communicator& comm, Range written) const {
  if (!memory_) return comm.barrier();
  for (int rank = 0; const Range stretch : comm.all_gather(written)) {
    if (!stretch.empty())
      comm.broadcast_bytes(std::span(memory_->data<std::byte>() + stretch.begin, stretch.size()), rank);
    ++rank;
  }
}

void SharedLog::among_team(const parallel::Communicator& comm,
                           const std::function<void(const parallel::Communicator&)>& work) const {
  is_by_node_ ? parallel::with_node(comm, work) : work(comm);
}

}  // namespace eofkit::dataset
