// A rank holds its bookkeeping throughout, and as many rows as the largest of the phases leaves room for:
//
//     reading     tiles, chunk buffers and messages
//     preparing   one band of the overflow
//     solving     two panels of the overflow, and the solver's vectors or else the finish's with the patterns
//
// The output is written after the rows are gone.

#include "workflow/eof_plan.hpp"

#include "linalg/tall_matrix.hpp"
#include "parallel/resources.hpp"
#include "parallel/tasks.hpp"
#include "read/tile_reader.hpp"
#include "solve/driver.hpp"

namespace eofkit::workflow {
namespace {

constexpr double bookkeeping_per_row = 60;  ///< Its point, address, mean and weight, and work on those.
constexpr double bookkeeping_per_sample = 160;
constexpr Index smallest_tile_limit = mebibyte;
constexpr double smallest_buffer = 2.0 * mebibyte;  ///< For a band or a panel.
constexpr double largest_panel = 16.0 * mebibyte;
constexpr double efficient_transfer = 256.0 * kibibyte;
constexpr double pattern_blocks = 2.0 * linalg::TallMatrix::block_bytes;

solve::Job job_for(const dataset::Field& field, const SvdOptions& options, int ranks, int threads) {
  solve::Job job{.rows = field.selected_points,
                 .columns = std::ssize(field.timeline.samples),
                 .value_size = field.fits_float32() ? bytes_of<float> : bytes_of<double>,
                 .ranks = ranks,
                 .cores = Index{ranks} * threads};
  const bool is_open_ended = options.variance > 0;
  job.count = std::min({is_open_ended ? solve::first_stage_modes : all_modes, solve::most_modes(options),
                        job.rows, job.columns});
  solve::rate_processor(job);
  return job;
}

/// The solver's vectors, or the finish's.
double solving_bytes(Solver solver, const solve::Job& job, double patterns) {
  return std::max(solve::estimate(solver, job).bytes, solve::finish_bytes(job) + patterns);
}

class Planner {
 public:
  Planner(const dataset::Field& field, const SvdOptions& options, int ranks, int threads)
      : field_(field),
        options_(options),
        threads_(threads),
        plan_{.job = job_for(field, options, ranks, threads)},
        row_bytes_(real(field.columns() * plan_.job.value_size)),
        own_rows_(real(ceil_div(field.selected_points, ranks))) {
    plan_.matrix = own_rows_ * row_bytes_;
    plan_.patterns = own_rows_ * 8 * real(plan_.job.count);
  }

  EofPlan run(double spare) {
    // Ranks are balanced to within a tenth, and a few bricks.
    const double expected_rows = 1.1 * own_rows_ + std::min(real(field_.selected_points), 64.0 * kibibyte);
    const double least_buffer = std::max(smallest_buffer, row_bytes_);
    plan_.least = expected_rows * bookkeeping_per_row + least_beside_bookkeeping(spare, least_buffer);
    if (spare < plan_.least) return plan_;

    const double most_rows = std::min(expected_rows + (spare - plan_.least) / 16 / bookkeeping_per_row,
                                      std::max(expected_rows, 1.1 * real(field_.selected_points)));
    plan_.most_rows = static_cast<Index>(most_rows);
    const double room = spare - most_rows * bookkeeping_per_row;
    const double slack = 15 * (spare - plan_.least) / 16;

    plan_.tile_limit =
        std::min(plan::largest_useful_tile, smallest_tile_limit + static_cast<Index>(slack / 16));
    const plan::Tiling tiling = tiling_with(plan_.tile_limit);
    plan_.has_whole_series = tiling.slabs().size() == 1;
    const double reading = plan_reading(tiling, slack);

    const double fixed = 2 * least_buffer + source_reader_bytes(tiling);
    choose_solver(room - 1.03 * plan_.matrix - fixed, 0);
    double working = std::max(reading, fixed + solving_bytes(plan_.solver, plan_.job, plan_.patterns));
    plan_.resident = expected_rows * bookkeeping_per_row + 1.03 * plan_.matrix + working;
    plan_.band_rows = plan_.panel_rows = rows_in(least_buffer);
    if (1.03 * plan_.matrix + working > room)
      working = std::max(reading, plan_streaming(tiling, room, slack, least_buffer));

    plan_.resident_rows_bytes = static_cast<Index>(std::clamp(room - working, 0.0, most_rows * row_bytes_));
    plan_.overflow = std::max(0.0, plan_.matrix - real(plan_.resident_rows_bytes) / 1.03);
    return plan_;
  }

 private:
  [[nodiscard]] plan::Tiling tiling_with(Index limit) const {
    return {read::layout_of(field_), plan_.job.cores, limit};
  }
  [[nodiscard]] Index rows_in(double bytes) const {
    return std::max<Index>(1, static_cast<Index>(bytes / row_bytes_));
  }

  /// For one thread: a tile, a second to reorder it, and the chunk being decoded.
  [[nodiscard]] double reader_bytes(const plan::Tiling& tiling) const {
    return 2 * real(tiling.largest_tile_bytes()) + read::decoding_bytes(field_.files);
  }
  [[nodiscard]] double shared_reading_bytes() const {
    const double messages = plan_.job.ranks == 1 ? 0 : real(parallel::exchange_bytes) + 3 * row_bytes_;
    return messages + read::open_files_bytes(std::ssize(field_.files));
  }
  [[nodiscard]] double source_reader_bytes(const plan::Tiling& tiling) const {
    return tiling.slabs().size() == 1 ? reader_bytes(tiling) + read::open_files_bytes(1) : 0;
  }

  void choose_solver(double spare, double streamed) {
    plan_.job.spare_bytes = static_cast<Index>(std::max(0.0, spare));
    plan_.job.streamed_bytes = static_cast<Index>(streamed);
    plan_.solver = solve::choose_solver(options_.solver, plan_.job);
    plan_.cost = solve::estimate(plan_.solver, plan_.job);
  }

  double least_beside_bookkeeping(double spare, double least_buffer) {
    // Gathering a stretch of a map, and the series in three forms with their dates.
    const double writing = 12.0 * mebibyte + real(plan_.job.columns) * (32 * real(plan_.job.count) + 300);
    choose_solver(0, plan_.matrix);
    const double rest =
        std::max(writing, 2 * least_buffer + solving_bytes(plan_.solver, plan_.job, pattern_blocks));
    if (own_rows_ > 1e9 && own_rows_ * bookkeeping_per_row > spare)
      return rest;  // Even listing the tiles would be slow.
    const plan::Tiling tiling = tiling_with(smallest_tile_limit);
    return std::max(shared_reading_bytes() + reader_bytes(tiling), rest + source_reader_bytes(tiling));
  }

  /// More threads read if their buffers stay within a fixed allowance plus a twentieth of the matrix.
  double plan_reading(const plan::Tiling& tiling, double slack) {
    const double each = reader_bytes(tiling);
    const double allowance = std::min(each + slack / 2, 48.0 * mebibyte + plan_.matrix / 20);
    if (parallel::mpi_allows_threads())
      plan_.reading_threads = static_cast<Index>(std::clamp<double>(allowance / each, 1, threads_));
    return shared_reading_bytes() + real(plan_.reading_threads) * each;
  }

  /// Returns the most that preparing or solving holds.
  double plan_streaming(const plan::Tiling& tiling, double room, double slack, double least_buffer) {
    const double panel = least_buffer + std::min(slack / 32, largest_panel);
    const double band = std::clamp(efficient_transfer * real(std::ssize(tiling.slabs())), least_buffer,
                                   least_buffer + slack / 2);
    plan_.panel_rows = rows_in(panel);
    plan_.band_rows = rows_in(std::max(band, 2 * panel));

    const double fixed = 2 * panel + source_reader_bytes(tiling);
    choose_solver(room - fixed, std::max(1.0, plan_.matrix - room / 2));
    // Patterns are touched more often than rows, so they come first, unless they would crowd those out.
    plan_.patterns_fit = solve::finish_bytes(plan_.job) + plan_.patterns <= (room - fixed) / 2;
    double solving =
        solving_bytes(plan_.solver, plan_.job, plan_.patterns_fit ? plan_.patterns : pattern_blocks);
    if (options_.variance > 0) solving = std::max(solving, (room - fixed) / 2);  // For the later stages.
    return std::max(band + source_reader_bytes(tiling), fixed + solving);
  }

  const dataset::Field& field_;
  const SvdOptions& options_;
  int threads_;
  EofPlan plan_;
  double row_bytes_;
  double own_rows_;
};

}  // namespace

EofPlan plan_eof(const dataset::Field& field, const SvdOptions& options, int ranks, int threads,
                 Index spare) {
  const double samples = bookkeeping_per_sample * real(field.columns());
  EofPlan plan = Planner(field, options, ranks, threads).run(real(spare) - samples);
  plan.least += samples;
  plan.resident += samples;
  return plan;
}

}  // namespace eofkit::workflow
