#include "analysis/explain.hpp"

#include <set>

#include "analysis/timing/wall_time.hpp"
#include "load/plan/banding.hpp"
#include "load/plan/schedule.hpp"
#include "spec/option_table.hpp"

namespace eofkit::analysis {
namespace {

std::string line(std::string_view label, const std::string& text) {
  return fmt::format("{:<9} {}\n", label, text);
}

/// `counts` remembers how many chunks of a layer hold selected points, for each chunking.
Index chunks_touched(const dataset::Field& field, const dataset::SourceFile& file,
                     std::map<Shape, Index>& counts) {
  const Index axis = field.sample_axis.position;
  const auto [entry, is_new] = counts.emplace(without(file.chunks, axis), 0);
  const BlockGrid layer(field.grid.shape(), entry->first);
  for (Index chunk = 0; is_new && chunk < layer.count(); ++chunk)
    entry->second += field.selection.points.count_in(layer.box(chunk)) > 0 ? 1 : 0;
  Index layers = 0;
  for (std::size_t i = 0; i < file.steps.size(); ++i)
    layers += i == 0 || file.steps[i] / file.chunks[axis] != file.steps[i - 1] / file.chunks[axis] ? 1 : 0;
  return layers * entry->second;
}

std::string describe_source(const dataset::Field& field) {
  double bytes = 0;
  Index chunks = 0;
  bool filtered = false;
  std::map<Shape, Index> counts;
  for (const dataset::SourceFile& file : field.files) {
    bytes += real(field.selected_points) * real(file.columns.size() * size_of(file.type));
    if (!file.chunks.empty()) chunks += chunks_touched(field, file, counts);
    filtered = filtered || file.filtered;
  }
  const std::string layout =
      chunks == 0 ? "not chunked" : "in " + counted(chunks, filtered ? "filtered chunk" : "chunk");
  return fmt::format("{} in {}: {} once decoded, {}", field.variable.name,
                     counted(std::ssize(field.files), "file"), byte_size(bytes), layout);
}

/// A line for the files of each grid.
std::string describe_input(const load::ColumnSource& source) {
  std::string text = source.chains().empty() ? line("Input", describe_source(source.source())) : "";
  for (const load::ColumnSource::Chain& chain : source.chains())
    text += line("Input", describe_source(chain.transformed->source));
  return text;
}

std::string describe_stack(const solve::Job& job) {
  if (job.stacking.is_complex) return "the analytic signal, by transforms of the solver's vectors";
  return fmt::format("{} lagged copies of {}, by shifts of the solver's vectors", job.stacking.copies,
                     counted(job.order(), "window"));
}

std::string describe_ranks(int ranks, int threads) {
  return line("Ranks", fmt::format("{}, with {} each", ranks, counted(threads, "thread")));
}

std::string describe_reading(const dataset::Field& field, const plan::Tiling& tiling, int ranks) {
  const std::string ownership =
      ranks == 1                                    ? "no exchange"
      : plan::Ownership::should_deal(tiling, ranks) ? "bricks of the grid are dealt to ranks"
      : !plan::Ownership::should_probe(tiling)
          ? "ranks get equal numbers of points"
          : fmt::format("ranks are balanced by probing {} of {}", plan::probe_count(tiling),
                        counted(tiling.layers(), "layer"));
  return fmt::format("{} of up to {} through {}; {}", counted(tiling.tile_count(), "tile"),
                     byte_size(real(tiling.largest_tile_bytes())),
                     field.is_hdf5_matrix() && field.input.io != Io::posix ? "mpi-io" : "posix", ownership);
}

std::string describe_bands(const plan::Tiling& tiling, const MatrixPlan& plan) {
  const plan::Banding banding(tiling, static_cast<int>(plan.job.ranks), plan.bands.rows);
  return fmt::format(
      "{} of up to {} through posix, in {} of the grid: once for the Gram matrix, and once for the patterns",
      counted(tiling.tile_count(), "tile"), byte_size(real(tiling.largest_tile_bytes())),
      counted(banding.count(), "band"));
}

/// How far the busiest rank is above the mean, if all selected points are valid.
std::string describe_balance(const plan::Tiling& tiling, int ranks) {
  const double mean = real(tiling.points()) / ranks;
  const plan::Bricks& bricks = tiling.brick_grids().front();
  const Index most =
      ranks > 1 && plan::Ownership::should_deal(tiling, ranks)
          ? std::min(tiling.points(), ceil_div(bricks.count(), ranks) * volume(bricks.blocks().block()))
          : ceil_div(tiling.points(), ranks);
  return fmt::format("a rank gets up to {}, {:.1f}% above the mean", counted(most, "point"),
                     100 * (real(most) / mean - 1));
}

std::string describe_memory(const ExplainedPlan& plan, Index cap_bytes, Index spare) {
  const double base = real(cap_bytes - spare);
  const std::string cap = byte_size(real(cap_bytes));
  if (real(spare) < plan.least)
    return fmt::format("the job would be refused: it needs at least {} on each rank, which has {}",
                       byte_size(plan.least + base), cap);
  if (plan.overflow > 0) {
    return fmt::format("{} on each rank, holding {} of its {} of the matrix; {} would hold it all", cap,
                       byte_size(plan.matrix - plan.overflow), byte_size(plan.matrix),
                       byte_size(plan.resident + base));
  }
  return fmt::format("at most about {} on each rank, which has {}: {}", byte_size(plan.resident + base), cap,
                     plan.parts);
}

std::string describe_scratch(const MatrixPlan& plan, const runtime::Machine& machine) {
  const double ranks = real(plan.job.ranks);
  const bool in_source = plan.overflow > 0 && plan.streams_from_source;
  const double bytes = plan.scratch();
  return (bytes > 0 ? fmt::format("at most {} in {}", byte_size(bytes * ranks), machine.scratch()) : "none") +
         (in_source && bytes > 0 ? ", for patterns that do not fit" : "") +
         (in_source ? "; rows that do not fit are read from the source in each pass" : "");
}

std::string describe_plan(const runtime::Machine& machine, Index spare, const Workload& workload,
                          const Scenario& scenario, std::span<const std::string> weights,
                          const Rates& rates) {
  const Index base = machine.cap() - spare;
  Workload portable = workload;  // Without what was sized for these ranks.
  std::erase_if(portable.parts, [](const Footprint& part) { return part.phases == phase::before; });
  const JobSize size = size_job(portable, scenario, base);
  const bool is_elsewhere = scenario.ranks > 0 || scenario.node;
  const int ranks = is_elsewhere ? static_cast<int>(size.tasks) : machine.comm().size();
  const int threads = is_elsewhere ? size.threads : machine.threads();
  const Index cap = is_elsewhere ? rank_cap(scenario, ranks, threads) : machine.cap();
  const ExplainedPlan plan = plan_for_ranks(is_elsewhere ? portable : workload, ranks, threads, cap - base);
  const solve::Job& job = plan.job;
  const Index columns = plan.columns;

  std::string text;
  double bytes = 0;
  std::set<std::string> types;
  for (const load::ColumnSource& column_source : workload.column_sources) {
    text += describe_input(column_source);
    bytes += real(column_source.points()) * real(columns * column_source.layout().value_size);
    types.insert(fmt::format("float{}", 8 * column_source.layout().value_size));
  }
  text += line(
      "Matrix",
      fmt::format("at most {} by {}{}, {} as {}", counted(job.rows, "point"), counted(job.columns, "sample"),
                  columns > job.columns ? fmt::format(", made from {} numbers for each point", columns) : "",
                  byte_size(bytes), join(std::vector(types.begin(), types.end()), " and ")));
  if (job.stacking.copies > 1) text += line("Method", describe_stack(job));
  for (const std::string& description : weights) text += line("Weights", description);
  text += describe_ranks(ranks, threads);
  for (const load::ColumnSource& column_source : workload.column_sources) {
    const plan::Tiling tiling(column_source.layout(), job.cores,
                              plan.tile_limit > 0 ? plan.tile_limit : plan::largest_useful_tile);
    const bool has_bands = plan.bands.rows > 0;
    text += line("Reading", has_bands ? describe_bands(tiling, plan)
                                      : describe_reading(column_source.source(), tiling, ranks));
    if (ranks > 1 && !has_bands) text += line("Balance", describe_balance(tiling, ranks));
  }
  if (workload.solves && !workload.own_solver) {
    const std::string blocks = plan.solver == Solver::block
                                   ? fmt::format(" of {} vectors", job.stacking.width(solve::block_size(job)))
                                   : "";
    text += line("Solver",
                 fmt::format("{} for {}{}, in about {:.0f} passes{}", spec::word_for(plan.solver),
                             counted(job.count / job.stacking.multiplicity(), "mode"),
                             workload.svd.variance > 0 ? " at first" : "", plan.cost.passes + 1, blocks));
  }
  return text + line("Memory", describe_memory(plan, cap, cap - base)) +
         line("Scratch", describe_scratch(plan, machine)) +
         (real(cap - base) < plan.least ? "" : line("Time", describe_time(workload, plan, rates))) +
         sbatch_lines(size);
}

}  // namespace

std::string explain_query(const runtime::Machine& machine, const load::ColumnSource& source,
                          const runtime::MemoryPlan& memory) {
  const double base = real(machine.cap()) - memory.spare();
  return describe_input(source) + describe_ranks(machine.comm().size(), machine.threads()) +
         line("Memory", fmt::format("{}at least {} on each rank, which has {}: {}",
                                    memory.fits() ? "" : "the job would be refused: it needs ",
                                    byte_size(base + memory.least()), byte_size(real(machine.cap())),
                                    memory.describe()));
}

std::string explain(runtime::Machine& machine, const Workload& workload, const Scenario& scenario,
                    std::span<const std::string> weights) {
  const Index spare = machine.spare();
  const Rates rates(machine, workload, spare);
  return machine.comm().from_root(
      [&] { return describe_plan(machine, spare, workload, scenario, weights, rates); });
}

}  // namespace eofkit::analysis
