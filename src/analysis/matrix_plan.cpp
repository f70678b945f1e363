// A matrix is held in one of three ways: whole, with its patterns; in part, with the rest streamed from disk;
// or as leanly as it can be, which gives the least memory that will do. Each is a list of footprints. A
// matrix that would be held in part may be read in bands instead, which `consider_bands` plans.

#include "analysis/matrix_plan.hpp"

#include "analysis/two_reads/band_plan.hpp"
#include "analysis/two_reads/resumption.hpp"
#include "analysis/two_reads/row_sums.hpp"
#include "io/lent/lent_file.hpp"
#include "linalg/tall_matrix.hpp"
#include "load/read/probe.hpp"
#include "parallel/resources.hpp"
#include "parallel/tasks.hpp"
#include "results/modes/modes_file.hpp"
#include "runtime/memory_plan.hpp"
#include "solve/driver.hpp"

namespace eofkit::analysis {
namespace {

using runtime::MemoryPlan;

constexpr Index smallest_tile_limit = mebibyte;
constexpr double smallest_buffer = 2.0 * mebibyte;  ///< For a band or a panel.
constexpr double largest_panel = 16.0 * mebibyte;
constexpr double efficient_transfer = 256.0 * kibibyte;
constexpr double pattern_blocks = 2.0 * linalg::TallMatrix::block_bytes;
constexpr unsigned after_reading = phase::preparing | phase::solving | phase::finishing;

solve::Job job_for(const Workload& workload, int ranks, int threads) {
  solve::Job job{.rows = 0,
                 .columns = workload.samples,
                 .value_size = bytes_of<float>,
                 .ranks = ranks,
                 .cores = Index{ranks} * threads,
                 .keeps_progress = workload.keeps_progress,
                 .stacking = workload.stacking};
  for (const load::ColumnSource& column_source : workload.column_sources) {
    job.rows += column_source.points();
    job.value_size = std::max(job.value_size, column_source.layout().value_size);
  }
  job.count = std::min(job.vectors_for(solve::first_modes(workload.svd)), job.rows * job.stacking.copies);
  solve::rate_processor(job);
  return job;
}

/// Rows that are rewritten are no longer the stored numbers.
double narrowing_of(const Workload& workload) {
  if (workload.rewrites_rows) return 1;
  double widest = 0;
  for (const load::ColumnSource& source : workload.column_sources)
    widest = std::max(widest, real(source.code().size()) / real(source.layout().value_size));
  return widest;
}

/// Over all points. One of two fields may be held as float32, and the other not.
double mean_value_size(const Workload& workload, Index points) {
  Index bytes = 0;
  for (const load::ColumnSource& source : workload.column_sources)
    bytes += source.points() * source.layout().value_size;
  return real(bytes) / real(std::max<Index>(1, points));
}

/// What reading takes, for the column source that takes most.
struct ReadingNeeds {
  double thread = 0;         ///< For each that reads.
  double source_reader = 0;  ///< For reading rows again in each pass, if they can stay in the source.
  Index slabs = 0;
};

ReadingNeeds reading_needs(const Workload& workload, Index cores, Index tile_limit) {
  ReadingNeeds needs;
  for (const load::ColumnSource& column_source : workload.column_sources) {
    const plan::Tiling tiling(column_source.layout(), cores, tile_limit);
    const Index tile = tiling.largest_tile_bytes();
    needs.thread =
        std::max(needs.thread, column_source.reader_bytes(tile) +
                                   (workload.keeps_progress ? load::logged_reader_tiles * real(tile) : 0));
    needs.slabs = std::max(needs.slabs, std::ssize(tiling.slabs()));
  }
  if (needs.slabs == 1 && workload.column_sources.size() == 1 &&
      workload.column_sources[0].reduction() == nullptr && !workload.rewrites_rows)
    needs.source_reader = needs.thread + load::open_files_bytes(1);
  return needs;
}

/// The open files, with the mail or else the counts of the probe.
Footprint exchange_footprint(const Workload& workload, Index ranks, double row_bytes) {
  const double messages = ranks == 1 ? 0 : real(parallel::exchange_bytes) + 3 * row_bytes;
  const double probe_counts = 5 * 8 * real(load::bin_count(ranks));
  const auto most_open =
      std::ranges::max_element(workload.column_sources, {}, &load::ColumnSource::open_bytes);
  return {"files and mail", std::max(messages, probe_counts) + most_open->get().open_bytes(), 0,
          phase::reading};
}

class Planner {
 public:
  Planner(const Workload& workload, int ranks, int threads, double spare)
      : work_(workload), threads_(threads), spare_(spare) {
    plan_.job = job_for(workload, ranks, threads);
    plan_.columns = most_columns(workload);
    const double points = real(plan_.job.rows);
    const double own_rows = real(ceil_div(plan_.job.rows, ranks));
    row_bytes_ = real(plan_.columns * plan_.job.value_size);
    terms_ = own_rows * 8 * real(workload.terms);
    plan_.matrix = own_rows * real(plan_.columns) * mean_value_size(workload, plan_.job.rows);
    plan_.narrowing = narrowing_of(workload);
    plan_.pattern_columns = workload.pattern_columns > 0 ? workload.pattern_columns
                            : workload.solves ? solve::pattern_columns(workload.stacking, plan_.job.count)
                                              : workload.svd.modes;
    plan_.patterns = own_rows * 8 * real(plan_.pattern_columns) + terms_;

    // Ranks are balanced to within a tenth, and a few bricks. Each row has its point, address, mean and
    // weight, and work on those.
    const double rows =
        1.1 * own_rows + std::min(points, 64.0 * kibibyte * real(std::ssize(work_.column_sources)));
    per_row_ = workload.has_more_per_row ? 92 : 60;
    points_ = {"points", rows * per_row_, 1.1 * points * per_row_, phase::always, 1.0 / 16};
    const double buffer = std::max(smallest_buffer, row_bytes_);
    panel_count_ = real(2 * std::ssize(workload.column_sources) + (workload.rewrites_rows ? 1 : 0));
    panels_ = {"panels", panel_count_ * buffer, 0, after_reading, 1.0 / 16};
    band_ = {"overflow buffer", buffer, 0, phase::preparing, 0.5};
  }

  ExplainedPlan run() {
    plan_.least = leanest();
    if (spare_ < plan_.least) {
      plan_.patterns_fit = true;  // A job that is refused takes no scratch.
      return plan_;
    }
    use_tiles(std::min(plan::largest_useful_tile,
                       smallest_tile_limit + static_cast<Index>((spare_ - plan_.least) / 17)));
    MemoryPlan memory = whole();

    if (!memory.fits()) memory = streamed();
    if (!memory.fits()) {  // The larger tiles or the faster solver have tipped it.
      (void)leanest();
      memory = divide();
    }

    plan_.most_rows = static_cast<Index>(memory.bytes(points_) / per_row_);
    plan_.reading_threads = memory.units(readers_);
    const double panel = memory.bytes(panels_) / panel_count_;
    plan_.panel_rows = rows_in(panel);
    plan_.band_rows = rows_in(std::max(memory.bytes(band_), 2 * panel));
    plan_.resident_rows_bytes =
        static_cast<Index>(std::min(memory.bytes(rows_), real(plan_.most_rows) * row_bytes_));
    plan_.overflow = std::max(0.0, plan_.matrix - (real(plan_.resident_rows_bytes) + 1) / row_overhead);
    plan_.in_scratch = plan_.sums_early      ? InScratch::as_written
                       : plan_.narrowing < 1 ? InScratch::reordered
                                             : InScratch::prepared;
    if (plan_.overflow > 0) consider_bands(work_, common_parts(), threads_, spare_, plan_);
    return plan_;
  }

 private:
  [[nodiscard]] MemoryPlan divide() const { return {spare_, parts()}; }

  /// Those that do not depend on how the rows are held.
  [[nodiscard]] Footprints common_parts() const {
    const solve::Job& job = plan_.job;
    const Index series = job.stacking.is_complex ? 3 * job.count / 2 : job.count;
    Footprints parts = {
        recipe_footprint(work_, threads_),
        {"writing", results::writing_bytes(job.columns, std::max(series, work_.pattern_columns), job.ranks),
         0, phase::writing}};
    if (work_.keeps_progress) parts.push_back({"checkpoints", resumption_bytes(plan_.matrix)});
    append(parts, work_.parts);
    return parts;
  }

  /// For the choices so far, in the order in which they may grow.
  [[nodiscard]] Footprints parts() const {
    const solve::Job& job = plan_.job;
    Footprints parts = {points_,
                        exchange_footprint(work_, job.ranks, row_bytes_),
                        readers_,
                        {"source", needs_.source_reader, 0, after_reading},
                        panels_,
                        band_,
                        {"terms", plan_.patterns_fit || terms_ == 0 ? terms_ : pattern_blocks, 0,
                         after_reading | phase::writing},
                        {"patterns", plan_.patterns_fit ? plan_.patterns - terms_ : pattern_blocks, 0,
                         phase::finishing | (work_.writes_patterns ? phase::writing : 0)}};
    if (work_.own_solver) {
      parts.push_back(work_.own_solver(plan_.sums_early ? Solver::gram : work_.svd.solver, job));
    } else if (work_.solves) {
      parts.push_back({"solver", plan_.cost.bytes, later_stages_, phase::solving, 0.5});
      parts.push_back({"finish", solve::finish_bytes(job), 0, phase::finishing});
    }
    if (plan_.sums_early) {
      const double variables = real(std::ssize(work_.column_sources));
      // The list of sizes is made from a copy of the points.
      parts.push_back(
          {"sizes", points_.least / per_row_ * (row_sums_bytes_per_point + 8), 0, phase::preparing});
      parts.push_back({"Gram matrix", variables * row_sums_bytes(job.columns), 0, after_reading});
    }
    append(parts, common_parts());

    parts.push_back(rows_);
    return parts;
  }

  double leanest() {
    plan_.patterns_fit = plan_.patterns <= pattern_blocks;
    choose_solver(0, plan_.matrix);
    // Even listing the tiles would be slow.
    if (plan_.job.rows / plan_.job.ranks > 1'000'000'000 && points_.least > spare_) return divide().least();
    use_tiles(smallest_tile_limit);
    // A few long rows would be swept again for every slice of their columns, to save little.
    if (plan_.job.columns > 256 * plan_.job.rows && plan_.matrix < divide().least())
      rows_.least = 1.1 * plan_.matrix;
    return divide().least();
  }

  MemoryPlan whole() {
    const double least_rows = std::exchange(rows_.least, std::max(rows_.least, row_overhead * plan_.matrix));
    plan_.patterns_fit = true;
    choose_solver(room_for_solver(), 0);
    MemoryPlan memory = divide();
    const double one_reader = std::exchange(readers_.least, std::max(readers_.least, readers_.useful));
    const MemoryPlan needs(0, parts());
    plan_.resident = needs.least();
    plan_.parts = needs.describe();
    readers_.least = one_reader;
    rows_.least = least_rows;
    return memory;
  }

  MemoryPlan streamed() {
    panels_.useful = panels_.least + panel_count_ * largest_panel;
    band_.useful = efficient_transfer * real(needs_.slabs);
    if (work_.svd.variance > 0) later_stages_ = spare_ / 2;
    // Patterns are touched more often than rows, so they come first, unless they would crowd those out.
    plan_.patterns_fit = false;
    plan_.patterns_fit =
        plan_.patterns <= pattern_blocks + (spare_ - divide().least(phase::finishing | phase::writing)) / 2;
    choose_solver(room_for_solver(), std::max(1.0, plan_.matrix - spare_ / 2));
    const MatrixPlan later_sum = plan_;
    consider_early_sum(work_, plan_);
    if (!divide().fits()) static_cast<MatrixPlan&>(plan_) = later_sum;
    return divide();
  }

  /// More threads read if their buffers stay within a fixed allowance plus a twentieth of the matrix.
  void use_tiles(Index limit) {
    plan_.tile_limit = limit;
    needs_ = reading_needs(work_, plan_.job.cores, limit);
    plan_.has_whole_series = needs_.source_reader > 0;
    plan_.streams_from_source =
        plan_.has_whole_series &&
        std::ranges::none_of(work_.column_sources[0].source().files, &dataset::SourceFile::filtered);
    const double threads =
        std::clamp<double>(std::floor((48.0 * mebibyte + plan_.matrix / 20) / needs_.thread), 1,
                           parallel::mpi_allows_threads() ? threads_ : 1);
    readers_ = Footprint::per_thread("readers", needs_.thread, threads, phase::reading, 0.5);
  }

  /// What the other parts leave while it runs.
  double room_for_solver() {
    plan_.cost = {};
    return spare_ - divide().least(phase::solving);
  }

  void choose_solver(double room, double streamed_bytes) {
    plan_.job.spare_bytes = static_cast<Index>(std::max(0.0, room));
    plan_.job.streamed_bytes = static_cast<Index>(std::ceil(plan_.narrowing * streamed_bytes));
    plan_.solver = solve::choose_solver(work_.svd.solver, plan_.job);
    plan_.cost = solve::estimate(plan_.solver, plan_.job);
  }

  [[nodiscard]] Index rows_in(double bytes) const {
    return std::max<Index>(1, static_cast<Index>(bytes / row_bytes_));
  }

  const Workload& work_;
  int threads_;
  double spare_;
  ExplainedPlan plan_;
  double row_bytes_;
  double per_row_;
  double terms_;
  double panel_count_;
  double later_stages_ = 0;  ///< What the solver could use, when the number of modes is open.
  ReadingNeeds needs_;
  Footprint points_;
  Footprint readers_ = {"readers"};
  Footprint panels_;  ///< Of the overflow, as it is streamed.
  Footprint band_;    ///< Of the overflow, as it is prepared.
  Footprint rows_ = {"matrix", 0, HUGE_VAL, phase::with_rows};
};

}  // namespace

Index most_columns(const Workload& workload) {
  return std::ranges::max_element(workload.column_sources, {}, &load::ColumnSource::columns)->get().columns();
}

/// A recipe lists the parts, with their waves for a harmonic cycle, and each thread has a row in several
/// forms. Means over time have as much again, to guard them against the cycles.
Footprint recipe_footprint(const Workload& workload, Index threads) {
  const Index columns = most_columns(workload);
  const Index cycles = (workload.terms > 0 ? 1 : 0) + (columns > workload.samples ? 1 : 0);
  return {"recipes", real(columns * (96 + 24 * threads + cycles * (176 + 8 * threads)))};
}

ExplainedPlan plan_for_ranks(const Workload& workload, int ranks, int threads, Index spare) {
  return Planner(workload, ranks, threads, real(spare)).run();
}

MatrixPlan plan_matrix(const runtime::Machine& machine, const Workload& workload) {
  const Index spare = machine.spare();
  const parallel::Communicator& comm = machine.comm();
  const auto plan_for = [&](const Workload& work) {
    return comm.from_root(
        [&]() -> MatrixPlan { return plan_for_ranks(work, comm.size(), machine.threads(), spare); });
  };
  MatrixPlan plan = plan_for(workload);
  machine.require_memory(plan.least, spare);
  // Computing several chunks at once is worth more than rows in memory, unless all of those fit.
  const double room = real(spare) - (plan.overflow > 0 ? plan.least : std::min(plan.resident, real(spare)));
  const double computing =
      comm.from_root([&] { return std::min(real(io::useful_computing_bytes()), 0.8 * room); });
  io::allow_computing_bytes(static_cast<Index>(computing));
  Workload work = workload;
  if (computing > 0) {
    work.parts.push_back({"lazy arrays", computing, 0, phase::reading});
    plan = plan_for(work);
  }
  if (plan.streams_from_source || machine.has_scratch_room(plan.narrowing * plan.overflow)) return plan;
  work.lacks_scratch = true;
  return plan_for(work);
}

}  // namespace eofkit::analysis
