#include "analysis/two_reads/band_plan.hpp"

#include "analysis/two_reads/row_sums.hpp"
#include "linalg/tall_matrix.hpp"
#include "load/read/computed.hpp"
#include "load/rows/band_reader.hpp"
#include "parallel/resources.hpp"
#include "runtime/memory_plan.hpp"
#include "solve/driver.hpp"

namespace eofkit::analysis {
namespace {

/// Smaller tiles have narrower bricks where chunks do not fix those, and are slower to read.
constexpr std::array tile_limits = {4 * mebibyte, mebibyte, 256 * kibibyte};
/// With more files than stay open, each band opens them all again, and must get this much from each.
constexpr double least_bytes_per_open = 128.0 * kibibyte;

/// The job as `gram` has it. With a goal for the variance, that finds all modes at once.
solve::Job gram_job(const Workload& workload, solve::Job job) {
  job.may_round = false;
  job.count = job.vectors_for(solve::most_modes(workload.svd));
  return job;
}

/// Each row must be final once it is prepared, and the Gram matrix whole on each rank.
bool can_sum_early(const Workload& workload, const solve::Job& job) {
  return workload.solves && !workload.rewrites_rows && !job.is_wide() &&
         job.columns <= solve::largest_local_gram &&
         (workload.svd.solver == Solver::automatic || workload.svd.solver == Solver::gram);
}

void sum_early(const solve::Estimate& cost, MatrixPlan& plan) {
  plan.sums_early = true;
  plan.solver = Solver::gram;
  plan.cost = cost;
}

/// What is reduced while it is read is smaller than its source, and so better kept than read again.
bool can_read_twice(const load::ColumnSource& column_source) {
  const spec::Input& input = column_source.source().input;
  return column_source.reduction() == nullptr && input.io != Io::collective && input.io_hints.empty();
}

/// For the column source that takes most, but for `rows`.
struct BandNeeds {
  double rows = 0;  ///< On a rank, of all sources.
  Index band_rows = 0;
  double reader = 0;
  double files = 0;
  Index most_files = 0;
};

std::optional<BandNeeds> band_needs(const Workload& workload, const solve::Job& job, Index tile_limit) {
  BandNeeds needs;
  for (const load::ColumnSource& source : workload.column_sources) {
    const plan::Tiling tiling(source.layout(), job.cores, tile_limit);
    // Which copy of a cell counts must be known within the band.
    if (tiling.brick_grids().size() > 1 ||
        !source.field().halos.lie_within(tiling.brick_grids()[0].blocks().block()))
      return std::nullopt;
    const plan::Banding narrowest(tiling, static_cast<int>(job.ranks), 0);
    needs.rows += 1.05 * real(narrowest.most_rows());  // Wider bands are dealt in larger slices.
    needs.band_rows = std::max(needs.band_rows, narrowest.band_rows());
    needs.reader =
        std::max(needs.reader, source.reader_bytes(tiling.largest_tile_bytes(), !source.layout().is_plain()));
    needs.files = std::max(needs.files, source.open_bytes());
    needs.most_files = std::max(needs.most_files, std::ssize(source.source().files));
  }
  return needs;
}

/// Returns false, and leaves the plan as it is, if bands of such tiles do not fit.
bool fit_bands(const Workload& workload, Footprints parts, int threads, double spare, Index tile_limit,
               MatrixPlan& plan) {
  const std::optional<BandNeeds> needs = band_needs(workload, plan.job, tile_limit);
  if (!needs) return false;
  constexpr unsigned sweeping = phase::reading | phase::solving | phase::finishing;
  constexpr double block = 2.0 * linalg::TallMatrix::block_bytes;
  const solve::Job job = gram_job(workload, plan.job);
  const solve::Estimate cost = solve::estimate(Solver::gram, job);
  const double variables = real(std::ssize(workload.column_sources));
  const double row_bytes = band_row_bytes(plan.columns, job.value_size);
  const double terms = needs->rows * 8 * real(workload.terms);
  const double patterns = needs->rows * 8 * real(plan.pattern_columns);
  const double mail = job.ranks > 1 ? real(load::band_exchange_bytes) : 0;

  // A row has its point, its mean, and its sum of squares or its weight. Weighing and writing work on those.
  const double per_row = workload.has_more_per_row ? 56 : 24;
  const Footprint readers = Footprint::per_thread(
      "readers", needs->reader, parallel::mpi_allows_threads() ? threads : 1, phase::with_rows, 0.25);
  append(parts, {{"points", needs->rows * per_row},
                 {"sizes", needs->rows * row_sums_bytes_per_point, 0, phase::reading},
                 {"work on points", needs->rows * 36, 0, phase::preparing | phase::writing},
                 {"files and mail", needs->files + mail, 0, phase::with_rows},
                 {"Gram matrix", variables * row_sums_bytes(job.columns), 0, phase::with_rows},
                 workload.own_solver ? workload.own_solver(Solver::gram, job)
                                     : Footprint{"solver", cost.bytes, 0, phase::solving},
                 {"finish", solve::finish_bytes(job), 0, phase::finishing},
                 readers});
  const Footprint band = {"band", real(needs->band_rows) * row_bytes + band_slack_bytes,
                          std::clamp(plan.matrix / 16, 32.0 * mebibyte, 256.0 * mebibyte), sweeping};
  const Footprint kept = {"matrix", 0, workload.keeps_progress ? 0 : row_overhead * plan.matrix,
                          phase::with_rows};
  const auto divide = [&](double for_terms, double for_patterns, double useful) {
    Footprints all = parts;
    append(all, {{"terms", for_terms},
                 {"patterns", for_patterns, useful, phase::finishing | phase::writing},
                 band,
                 kept});
    return runtime::MemoryPlan(spare, std::move(all));
  };
  runtime::MemoryPlan memory = divide(terms, patterns, 0);
  const bool patterns_fit = memory.fits();
  // They get the first of the room unless they are hopeless, since without the land they may fit after all.
  if (!patterns_fit) memory = divide(terms > 0 ? block : 0, block, patterns < 3 * spare ? patterns : 0);
  const double band_bytes = memory.bytes(band) - band_slack_bytes;
  if (!memory.fits() || (needs->most_files > plan::files_per_slab &&
                         band_bytes * real(job.ranks) < least_bytes_per_open * real(needs->most_files)))
    return false;

  sum_early(cost, plan);
  plan.streams_from_source = true;
  plan.patterns_fit = patterns_fit;
  plan.tile_limit = tile_limit;
  plan.reading_threads = memory.units(readers);
  plan.resident_rows_bytes = static_cast<Index>(memory.bytes(kept));
  plan.overflow = std::max(band_bytes, plan.matrix - real(plan.resident_rows_bytes) / row_overhead);
  plan.bands = {.rows = std::max(needs->band_rows, static_cast<Index>(band_bytes / row_bytes)),
                .reading_bytes = needs->files + memory.bytes(readers),
                .mail_bytes = mail};
  return true;
}

}  // namespace

void consider_early_sum(const Workload& workload, MatrixPlan& plan) {
  const auto has_halos = [](const load::ColumnSource& source) {
    return !source.field().halos.lie_within(Shape(source.layout().grid.size(), 1));
  };
  if (!can_sum_early(workload, plan.job) || std::ranges::any_of(workload.column_sources, has_halos)) return;
  const solve::Job job = gram_job(workload, plan.job);
  solve::Estimate cost = solve::estimate(Solver::gram, job);
  cost.bytes = std::max(cost.bytes, solve::finish_bytes(job));
  // The rows are then neither written again nor fetched for the sum.
  if (cost.seconds <= plan.cost.seconds + 2 * solve::pass_seconds(job, 1)) sum_early(cost, plan);
}

void consider_bands(const Workload& workload, const Footprints& others, int threads, double spare,
                    MatrixPlan& plan) {
  if (!can_sum_early(workload, plan.job) || !std::ranges::all_of(workload.column_sources, can_read_twice))
    return;
  // Nothing says what computing an array once more would cost, so scratch comes first.
  const auto is_computed = [](const load::ColumnSource& source) {
    return load::is_computed(source.source());
  };
  if (!workload.lacks_scratch && std::ranges::any_of(workload.column_sources, is_computed)) return;
  // Scratch is written, and read once more to be prepared.
  const double otherwise =
      plan.cost.seconds + (plan.streams_from_source ? 0 : 2 * solve::pass_seconds(plan.job, 1));
  if (plan.solver != Solver::gram && !workload.lacks_scratch &&
      solve::estimate(Solver::gram, gram_job(workload, plan.job)).seconds > otherwise)
    return;
  for (const Index tile_limit : tile_limits) {
    if (fit_bands(workload, others, threads, spare, tile_limit, plan)) return;
  }
}

}  // namespace eofkit::analysis
