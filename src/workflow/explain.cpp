#include "workflow/explain.hpp"

#include "plan/schedule.hpp"
#include "read/tile_reader.hpp"
#include "solve/driver.hpp"
#include "workflow/option_table.hpp"

namespace eofkit::workflow {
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
                     field.is_hdf5_matrix() ? "mpi-io" : "posix", ownership);
}

bool count_is_open(const SvdOptions& options) { return options.variance > 0 && options.modes == 0; }

}  // namespace

Forecast forecast(const dataset::Field& field, const SvdOptions& options, int ranks, int threads,
                  Index memory) {
  constexpr double libraries_and_buffers = 70 * mebibyte;
  constexpr double bookkeeping_per_point = 40;
  solve::Job job{.rows = field.selected_points,
                 .columns = std::ssize(field.timeline.samples),
                 .value_size = field.fits_float32() ? bytes_of<float> : bytes_of<double>,
                 .ranks = ranks,
                 .cores = Index{ranks} * threads};
  job.count = std::min({count_is_open(options) ? solve::first_stage_modes : solve::most_modes(options),
                        job.rows, job.columns});
  const double own_rows = real(ceil_div(job.rows, ranks));
  const double matrix = own_rows * real(job.columns * job.value_size);
  job.spare_bytes = memory - static_cast<Index>(std::min(matrix, real(memory)));
  solve::rate_processor(job);
  const Solver solver = solve::choose_solver(options.solver, job);
  const solve::Estimate cost = solve::estimate(solver, job);
  const double result =
      own_rows * (8 * real(job.count) + bookkeeping_per_point) + 3 * 8 * real(job.columns * job.count);
  return {job, solver, cost, matrix, result, matrix + result + cost.bytes + libraries_and_buffers};
}

std::string explain(const Machine& machine, const dataset::Field& field, const dataset::WeightRecipe& weights,
                    const EofRequest& request) {
  const int ranks = request.explain_ranks > 0 ? request.explain_ranks : machine.comm.size();
  // Another number of ranks is taken to mean one for each core, unless threads are given.
  const int threads = request.explain_ranks > 0 ? std::max(1, request.svd.threads) : machine.pool.size();
  const plan::Tiling tiling(read::layout_of(field), Index{ranks} * threads);

  const auto [job, solver, cost, matrix, result, total] =
      forecast(field, request.svd, ranks, threads, machine.resources.memory);

  return line("Input", describe_source(field)) +
         line("Matrix", fmt::format("at most {} by {}, {} as float{}", counted(job.rows, "point"),
                                    counted(job.columns, "sample"),
                                    byte_size(real(job.rows) * real(job.columns * job.value_size)),
                                    8 * job.value_size)) +
         line("Weights", weights.description) +
         line("Ranks", fmt::format("{}, with {} each", ranks, counted(threads, "thread"))) +
         line("Reading", describe_reading(field, tiling, ranks)) +
         line("Solver",
              fmt::format("{} for {}{}, in about {:.0f} passes", word_for(solver), counted(job.count, "mode"),
                          count_is_open(request.svd) ? " at first" : "", cost.passes + 1)) +
         line(
             "Memory",
             fmt::format("at most about {} on each rank: matrix {}, result {}, solver {}; a rank here has {}",
                         byte_size(total), byte_size(matrix), byte_size(result), byte_size(cost.bytes),
                         byte_size(real(machine.resources.memory))));
}

}  // namespace eofkit::workflow
