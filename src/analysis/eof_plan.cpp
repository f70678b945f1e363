// A rank holds its bookkeeping throughout, and as many rows as the largest of the phases leaves room for:
//
//     reading     tiles, chunk buffers and messages
//     preparing   one band of the overflow
//     solving     two panels of the overflow, and the solver's vectors or else the finish's with the patterns
//
// The output is written after the rows are gone.

#include "analysis/eof_plan.hpp"

#include "linalg/tall_matrix.hpp"
#include "load/read/probe.hpp"
#include "parallel/resources.hpp"
#include "parallel/tasks.hpp"
#include "solve/driver.hpp"

namespace eofkit::analysis {
namespace {

constexpr double plain_bytes_per_row = 60;  ///< Its point, address, mean and weight, and work on those.
constexpr double more_bytes_per_row = 32;
constexpr double bookkeeping_per_sample = 96;  ///< Its entries in the recipe, and in one copy of that.
constexpr Index smallest_tile_limit = mebibyte;
constexpr double smallest_buffer = 2.0 * mebibyte;  ///< For a band or a panel.
constexpr double largest_panel = 16.0 * mebibyte;
constexpr double efficient_transfer = 256.0 * kibibyte;
constexpr double pattern_blocks = 2.0 * linalg::TallMatrix::block_bytes;

solve::Job job_for(const Workload& workload, int ranks, int threads) {
  const SvdOptions& options = workload.svd;
  solve::Job job{.rows = 0,
                 .columns = workload.samples,
                 .value_size = workload.column_sources[0].layout().value_size,
                 .ranks = ranks,
                 .cores = Index{ranks} * threads,
                 .keeps_progress = workload.keeps_progress};
  for (const load::ColumnSource& column_source : workload.column_sources) job.rows += column_source.points();
  const bool is_open_ended = options.variance > 0;
  job.count = std::min({is_open_ended ? solve::first_stage_modes : all_modes, solve::most_modes(options),
                        job.rows, job.columns});
  solve::rate_processor(job);
  return job;
}

/// What reading takes, for the column source that takes most.
struct ReadingNeeds {
  double thread = 0;         ///< For each that reads.
  double source_reader = 0;  ///< For reading rows again in each pass, if they can stay in the source.
  Index slabs = 0;
};

class Planner {
 public:
  Planner(const Workload& workload, int ranks, int threads)
      : work_(workload),
        threads_(threads),
        plan_{.job = job_for(workload, ranks, threads)},
        points_(real(plan_.job.rows)),
        own_rows_(real(ceil_div(plan_.job.rows, ranks))),
        row_bytes_(real(most_columns(workload) * plan_.job.value_size)),
        per_row_(plain_bytes_per_row + (workload.has_more_per_row ? more_bytes_per_row : 0)),
        terms_(own_rows_ * 8 * real(workload.terms)),
        panels_(real(2 * std::ssize(workload.column_sources) + (workload.rewrites_rows ? 1 : 0))) {
    plan_.matrix = own_rows_ * row_bytes_;
    plan_.patterns = own_rows_ * 8 * real(plan_.job.count) + terms_;
  }

  EofPlan run(double spare) {
    // Ranks are balanced to within a tenth, and a few bricks.
    const double expected_rows =
        1.1 * own_rows_ + std::min(points_, 64.0 * kibibyte * real(std::ssize(work_.column_sources)));
    const double least_buffer = std::max(smallest_buffer, row_bytes_);
    plan_.least = expected_rows * per_row_ + least_beside_bookkeeping(spare, least_buffer);
    // A few long rows would be swept again for every slice of their columns, to save little.
    if (plan_.job.columns > 256 * plan_.job.rows && plan_.matrix < plan_.least)
      plan_.least += 1.1 * plan_.matrix;
    if (spare < plan_.least) return plan_;

    const double most_rows = std::min(expected_rows + (spare - plan_.least) / 16 / per_row_,
                                      std::max(expected_rows, 1.1 * points_));
    plan_.most_rows = static_cast<Index>(most_rows);
    const double room = spare - most_rows * per_row_;
    const double slack = 15 * (spare - plan_.least) / 16;

    plan_.tile_limit =
        std::min(plan::largest_useful_tile, smallest_tile_limit + static_cast<Index>(slack / 16));
    const ReadingNeeds needs = reading_needs(plan_.tile_limit);
    plan_.has_whole_series = needs.source_reader > 0;
    plan_.streams_from_source =
        plan_.has_whole_series &&
        std::ranges::none_of(work_.column_sources[0].source().files, &dataset::SourceFile::filtered);
    const double reading = plan_reading(needs, slack);

    const double fixed = panels_ * least_buffer + needs.source_reader;
    choose_solver(room - 1.03 * plan_.matrix - fixed - terms_, 0);
    double working = std::max(reading, fixed + solving_bytes(true));
    plan_.resident = expected_rows * per_row_ + 1.03 * plan_.matrix + working;
    plan_.band_rows = plan_.panel_rows = rows_in(least_buffer);
    if (1.03 * plan_.matrix + working > room)
      working = std::max(reading, plan_streaming(needs, room, slack, least_buffer));

    plan_.resident_rows_bytes = static_cast<Index>(std::clamp(room - working, 0.0, most_rows * row_bytes_));
    plan_.overflow = std::max(0.0, plan_.matrix - real(plan_.resident_rows_bytes) / 1.03);
    return plan_;
  }

 private:
  [[nodiscard]] Index rows_in(double bytes) const {
    return std::max<Index>(1, static_cast<Index>(bytes / row_bytes_));
  }

  [[nodiscard]] ReadingNeeds reading_needs(Index tile_limit) const {
    ReadingNeeds needs;
    for (const load::ColumnSource& column_source : work_.column_sources) {
      const plan::Tiling tiling(column_source.layout(), plan_.job.cores, tile_limit);
      needs.thread = std::max(needs.thread, column_source.reader_bytes(tiling.largest_tile_bytes()));
      needs.slabs = std::max(needs.slabs, std::ssize(tiling.slabs()));
    }
    if (needs.slabs == 1 && work_.column_sources.size() == 1 &&
        work_.column_sources[0].reduction() == nullptr && !work_.rewrites_rows)
      needs.source_reader = needs.thread + load::open_files_bytes(1);
    return needs;
  }

  [[nodiscard]] double shared_reading_bytes() const {
    const double messages = plan_.job.ranks == 1 ? 0 : real(parallel::exchange_bytes) + 3 * row_bytes_;
    const double probe_counts = 5 * 8 * real(load::bin_count(plan_.job.ranks));
    return std::max(messages, probe_counts) +
           std::ranges::max_element(work_.column_sources, {}, &load::ColumnSource::open_bytes)->open_bytes();
  }

  /// The solver's vectors, or the finish's with the patterns, or the other work; and the terms throughout.
  [[nodiscard]] double solving_bytes(bool patterns_fit) const {
    const double patterns = patterns_fit ? plan_.patterns - terms_ : pattern_blocks;
    const double terms = patterns_fit || terms_ == 0 ? terms_ : pattern_blocks;
    return terms + std::max(solve::estimate(plan_.solver, plan_.job).bytes,
                            std::max(solve::finish_bytes(plan_.job), work_.other_bytes) + patterns);
  }

  void choose_solver(double spare, double streamed) {
    plan_.job.spare_bytes = static_cast<Index>(std::max(0.0, spare));
    plan_.job.streamed_bytes = static_cast<Index>(streamed);
    plan_.solver = solve::choose_solver(work_.svd.solver, plan_.job);
    plan_.cost = solve::estimate(plan_.solver, plan_.job);
  }

  double least_beside_bookkeeping(double spare, double least_buffer) {
    // A stretch of some maps with its mail, and the series in three forms with their dates.
    const double writing = real(12 * mebibyte + (plan_.job.ranks > 1 ? parallel::exchange_bytes : 0)) +
                           real(plan_.job.columns) * (32 * real(plan_.job.count) + 100);
    choose_solver(0, plan_.matrix);
    const double rest = std::max(writing, panels_ * least_buffer + solving_bytes(false));
    if (own_rows_ > 1e9 && own_rows_ * per_row_ > spare)
      return rest;  // Even listing the tiles would be slow.
    const ReadingNeeds needs = reading_needs(smallest_tile_limit);
    return std::max(shared_reading_bytes() + needs.thread, rest + needs.source_reader);
  }

  /// More threads read if their buffers stay within a fixed allowance plus a twentieth of the matrix.
  double plan_reading(const ReadingNeeds& needs, double slack) {
    const double allowance = std::min(needs.thread + slack / 2, 48.0 * mebibyte + plan_.matrix / 20);
    if (parallel::mpi_allows_threads())
      plan_.reading_threads = static_cast<Index>(std::clamp<double>(allowance / needs.thread, 1, threads_));
    return shared_reading_bytes() + real(plan_.reading_threads) * needs.thread;
  }

  /// Returns the most that preparing or solving holds.
  double plan_streaming(const ReadingNeeds& needs, double room, double slack, double least_buffer) {
    const double panel = least_buffer + std::min(slack / 16 / panels_, largest_panel);
    const double band =
        std::clamp(efficient_transfer * real(needs.slabs), least_buffer, least_buffer + slack / 2);
    plan_.panel_rows = rows_in(panel);
    plan_.band_rows = rows_in(std::max(band, 2 * panel));

    const double fixed = panels_ * panel + needs.source_reader;
    // Patterns are touched more often than rows, so they come first, unless they would crowd those out.
    plan_.patterns_fit =
        std::max(solve::finish_bytes(plan_.job), work_.other_bytes) + plan_.patterns <= (room - fixed) / 2 &&
        terms_ <= slack / 2;
    const double terms = plan_.patterns_fit || terms_ == 0 ? terms_ : pattern_blocks;
    choose_solver(room - fixed - terms, std::max(1.0, plan_.matrix - room / 2));
    double solving = solving_bytes(plan_.patterns_fit);
    if (work_.svd.variance > 0) solving = std::max(solving, (room - fixed) / 2);  // For the later stages.
    return std::max(std::max(band, 2 * panel) + terms + needs.source_reader, fixed + solving);
  }

  const Workload& work_;
  int threads_;
  EofPlan plan_;
  double points_;
  double own_rows_;
  double row_bytes_;
  double per_row_;  ///< Bookkeeping.
  double terms_;
  double panels_;
};

}  // namespace

Index most_columns(const Workload& workload) {
  return std::ranges::max_element(workload.column_sources, {}, &load::ColumnSource::columns)->columns();
}

EofPlan plan_eof(const Workload& workload, int ranks, int threads, Index spare) {
  const Index columns = most_columns(workload);
  // A recipe lists the parts, with their waves for a harmonic cycle, and each thread has a row in several
  // forms. Means over time have as much again, to guard them against the cycles.
  const Index cycles = (workload.terms > 0 ? 1 : 0) + (columns > workload.samples ? 1 : 0);
  const double recipes = real(cycles * columns * (176 + 8 * threads));
  const double samples = (bookkeeping_per_sample + 24 * threads) * real(columns) + recipes;
  EofPlan plan = Planner(workload, ranks, threads).run(real(spare) - samples);
  plan.columns = columns;
  plan.least += samples;
  plan.resident += samples;
  return plan;
}

}  // namespace eofkit::analysis
