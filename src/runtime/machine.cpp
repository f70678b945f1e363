#include "runtime/machine.hpp"

#include <cmath>
#include <filesystem>

#include "core/storage/scratch_file.hpp"
#include "core/text.hpp"
#include "core/url.hpp"
#include "io/bytes/disk.hpp"
#include "io/lent/lent_file.hpp"
#include "io/remote/network.hpp"

namespace eofkit::runtime {
namespace {

using parallel::Reduce;

// What no plan itemises: library code that is first touched later, and small buffers; the stack, heap and
// BLAS panels of each thread; and the shared memory that MPI touches for each neighbour.
constexpr Index margin = 14 * mebibyte;
constexpr Index margin_per_thread = 3 * mebibyte;
constexpr Index margin_per_neighbour = 256 * kibibyte;

int thread_count(const parallel::Communicator& comm, int threads, const parallel::Resources& share) {
  comm.agree([&] {
    if (threads < 0 || threads > 1024)
      throw input_error("<threads> must be from 0 (automatic) to 1024, not {}.", threads);
  });
  return threads > 0 ? threads : share.cores;
}

}  // namespace

Machine::Machine(const parallel::Communicator& communicator, int threads, const Budget& budget,
                 const std::string& output)
    : comm_(communicator),
      share_(parallel::fair_share(comm_)),
      pool_(thread_count(comm_, threads, share_)),
      threads_(static_cast<int>(comm_.reduced<Index>(pool_.size(), Reduce::max))),
      has_own_cap_(budget.memory != 0),
      cap_(has_own_cap_ ? budget.memory
                        : comm_.reduced((parallel::resident_memory() + share_.memory) / 5 * 4, Reduce::min)),
      scratch_(budget.scratch.empty() && !is_url(output)
                   ? std::filesystem::path(output).parent_path().string()
                   : budget.scratch) {
  if (scratch_.empty()) scratch_ = ".";
  io::remote::configure(cap_, scratch_);
  io::allow_computing_bytes(0);
  if (!budget.scratch.empty()) comm_.agree([&] { const ScratchFile trial(scratch_); });
}

void Machine::warn_of_slowness(const Journal& journal) const {
  const Index threads = Index{share_.node_ranks} * pool_.size();
  const std::string crowding =
      threads <= share_.node_cores
          ? ""
          : phrase(
                "a node has {} with {} each, but only {} for them, which slows all ranks. Use fewer ranks or "
                "<threads>{}.",
                counted(share_.node_ranks, "rank"), counted(pool_.size(), "thread"),
                counted(share_.node_cores, "core"),
                pool_.size() > 1 ? ", or give each rank more cores with --cpus-per-task or --bind-to none"
                                 : "");
  for (std::string warning : {crowding, linalg::slow_blas_advice()}) {
    const auto first =
        static_cast<int>(comm_.reduced<Index>(warning.empty() ? comm_.size() : comm_.rank(), Reduce::min));
    if (first == comm_.size()) continue;
    comm_.broadcast(warning, first);
    journal.info("warning: " + warning);
  }
}

Index Machine::spare_within(double margins, Index promised) const {
  const Index reserved = static_cast<Index>(margins * margin) + margin_per_thread * pool_.size() +
                         margin_per_neighbour * share_.node_ranks + io::remote::reserve(cap_);
  return comm_.reduced(cap_ - parallel::resident_memory() - reserved - promised, Reduce::min);
}

void Machine::require_memory(double needed, Index spare) const {
  if (needed <= real(spare)) return;
  constexpr double drift = 3;  // What is resident differs a little from run to run.
  // A larger cap gives the network more.
  const double without_network =
      needed + real(cap_ - spare - io::remote::reserve(cap_)) + drift * real(mebibyte);
  double bytes = without_network;
  for (int round = 0; round < 3; ++round)
    bytes = without_network +
            real(io::remote::reserve(static_cast<Index>(std::min(bytes + real(mebibyte), 1e18))));
  const double least = std::ceil(bytes / real(mebibyte));
  throw parallel::SharedError(
      has_own_cap_
          ? input_error(
                "<memory {}> is too small for this job. The least that would do is <memory {:.0f}MiB>.",
                byte_size(real(cap_)), least)
          : input_error("this job needs {} of memory on each rank, even with its data on disk, and a rank "
                        "has {}. Run it on more nodes, or select less.",
                        byte_size(least * real(mebibyte)), byte_size(real(cap_))));
}

MemoryPlan Machine::plan_memory(Footprints parts) const {
  const Index room = spare();
  const Footprint computing = {
      "lazy arrays", 0, real(comm_.reduced(io::useful_computing_bytes(), Reduce::max)), phase::any, 0.5};
  parts.insert(parts.begin(), computing);
  MemoryPlan plan(real(room), std::move(parts));
  require_memory(plan.least(), room);
  io::allow_computing_bytes(static_cast<Index>(plan.bytes(computing)));
  return plan;
}

std::string Machine::scratch_problem(double bytes) const {
  if (bytes <= 0) return {};
  const io::Disk disk = io::disk_of(scratch_);
  const double total = bytes * (disk.is_shared ? comm_.size() : share_.node_ranks);
  if (disk.is_in_memory)
    return fmt::format("this folder is in memory, so the {} that do not fit there cannot go to it",
                       byte_size(total));
  if (total > disk.free_bytes)
    return fmt::format("the job needs {} of scratch space, and the disk has {} free", byte_size(total),
                       byte_size(disk.free_bytes));
  if (bytes > disk.largest_file)
    return fmt::format("the job needs a scratch file of {}, which is over the limit that ulimit -f sets",
                       byte_size(bytes));
  return {};
}

bool Machine::has_scratch_room(double bytes) const {
  return comm_.sum<Index>(scratch_problem(bytes).empty() ? 0 : 1) == 0;
}

void Machine::require_scratch(double bytes) const {
  comm_.agree([&] {
    if (bytes > 0) const ScratchFile trial(scratch_);
    if (const std::string problem = scratch_problem(bytes); !problem.empty())
      throw input_error("{}: {}. Name another folder with <scratch>, raise <memory>, or select less.",
                        scratch_, problem);
  });
}

}  // namespace eofkit::runtime
