#pragma once

#include "core/journal.hpp"
#include "linalg/blas.hpp"
#include "parallel/resources.hpp"
#include "parallel/thread_pool.hpp"
#include "runtime/memory_plan.hpp"

namespace eofkit::runtime {

/// What a rank computes with, and within, for the length of one call.
class Machine {
 public:
  /// Collective. With 0 `threads`, takes one for each core of the rank's share. Unless the budget names a
  /// scratch folder, that is the folder of `output`.
  Machine(const parallel::Communicator& communicator, int threads, const Budget& budget = {},
          const std::string& output = {});

  [[nodiscard]] const parallel::Communicator& comm() const { return comm_; }
  [[nodiscard]] parallel::ThreadPool& pool() { return pool_; }
  /// The most on any rank.
  [[nodiscard]] int threads() const { return threads_; }
  /// The least on any rank.
  [[nodiscard]] Index cap() const { return cap_; }
  [[nodiscard]] const std::string& scratch() const { return scratch_; }

  [[nodiscard]] const parallel::Resources& share() const { return share_; }

  // The rest are collective, and give the same on every rank.

  /// Warns of more threads than cores on a node, and of a slow BLAS.
  void warn_of_slowness(const Journal& journal) const;

  /// What any rank may still allocate. It is measured, so it allows for all that is held so far. It can be
  /// negative.
  [[nodiscard]] Index spare() const { return spare_within(1); }
  /// The same after reading, when part of what `spare` held back for the libraries is resident, and so
  /// counted. Each rank first sets aside what it has `promised`.
  [[nodiscard]] Index spare_after_reading(Index promised = 0) const { return spare_within(0.4, promised); }
  /// Unless `needed` is within `spare`, throws an input error that gives the least cap that would do.
  void require_memory(double needed, Index spare) const;

  /// Divides what is spare now among the parts, or throws the same.
  [[nodiscard]] MemoryPlan plan_memory(Footprints parts) const;

  /// Whether every rank can put this many bytes in the scratch folder.
  [[nodiscard]] bool has_scratch_room(double bytes) const;
  /// Unless it can, throws an input error that says why not.
  void require_scratch(double bytes) const;

 private:
  [[nodiscard]] Index spare_within(double margins, Index promised = 0) const;
  /// Empty if there is room.
  [[nodiscard]] std::string scratch_problem(double bytes) const;

  const parallel::Communicator& comm_;
  parallel::Resources share_;
  linalg::SerialBlas serial_blas_;
  parallel::ThreadPool pool_;
  int threads_;
  bool has_own_cap_;
  Index cap_;
  std::string scratch_;
};

}  // namespace eofkit::runtime
