#include "analysis/timing/wall_time.hpp"

namespace eofkit::analysis {
namespace {

constexpr double start_seconds = 0.3;
/// To put a value in its row and prepare it takes as long as so many flops of the kernel.
constexpr double handling_flops = 60;
constexpr double written_bytes_per_second = 1e9;  ///< For each rank.

std::string duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 1 : 0);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

Rates::Rates(runtime::Machine& machine, const Workload& workload, Index spare) : source{0, 0} {
  double points = 0;
  double values = 0;
  for (const load::ColumnSource& column_source : workload.column_sources) {
    const SourceRates own = sample_source(machine, column_source, spare);
    source.seconds += own.seconds;
    source.valid += own.valid * real(column_source.points());
    points += real(column_source.points());
    values += real(column_source.points()) * real(column_source.columns());
  }
  source.valid /= points;
  cores =
      measure_cores(machine, static_cast<Index>(std::min(real(spare), values)));  // A small job needs little.
}

std::string describe_time(const Workload& workload, const MatrixPlan& plan, const Rates& rates) {
  solve::Job job = plan.job;
  const double ranks = real(job.ranks);
  const double matrix = rates.source.valid * plan.matrix;
  const bool has_bands = plan.bands.rows > 0;
  const double resident = has_bands ? 0 : std::min(matrix, plan.matrix - plan.overflow);
  job.rows = std::max<Index>(1, static_cast<Index>(rates.source.valid * real(job.rows)));
  job.streamed_bytes = has_bands ? 0 : static_cast<Index>(plan.narrowing * (matrix - resident));
  job.may_round &= !has_bands;
  job.kernel_flops = 0.9 * rates.cores.kernel_flops;
  job.blas_flops = 0.9 * rates.cores.blas_flops;
  job.bytes_per_second = rates.cores.bytes_per_second;

  const double handling = real(job.rows) * real(plan.columns) * handling_flops / job.kernel_flops;
  const double touching = resident * ranks / rates.cores.fresh_bytes_per_second;
  const double scratch = plan.streams_from_source ? 0
                                                  : (plan.in_scratch == InScratch::as_written ? 1 : 3) *
                                                        real(job.streamed_bytes) / written_bytes_per_second;
  const double reading =
      ((has_bands ? 2 : 1) * (rates.source.seconds + handling) + touching) / real(job.cores) + scratch;
  const double solving =
      (workload.solves ? solve::estimate(plan.solver, job).seconds : 0) + solve::pass_seconds(job, job.count);
  const double writing = plan.patterns / written_bytes_per_second;
  return fmt::format("about {}: {} to read, {} to {} and {} to write",
                     duration(start_seconds + reading + solving + writing), duration(reading),
                     duration(solving), workload.solves ? "solve" : "project", duration(writing));
}

}  // namespace eofkit::analysis
