#include "commands/eof_output.hpp"

#include "analysis/saved_options.hpp"
#include "commands/report.hpp"
#include "eofkit/options.hpp"
#include "io/writer.hpp"
#include "linalg/blas.hpp"
#include "results/modes/pc_file.hpp"

namespace eofkit::commands {
namespace {

using spec::word_for;

std::string rotation_note(Rotation rotation) {
  return fmt::format(
      "The modes are {} rotated. eigenvalue is the weighted variance of each rotated mode, and the patterns "
      "are not orthogonal. {} eigenvalue_error, effective_samples, separated and residual describe the modes "
      "before rotation, whose eigenvalues are unrotated_eigenvalue.",
      word_for(rotation),
      rotation == Rotation::varimax
          ? "The pcs stay uncorrelated, and the variances still add up."
          : "The pcs are correlated, so the variances do not add up, and eof holds the coefficients of the "
            "regression on all pcs together, not X pc / (n-1).");
}

Attributes provenance_of(const EofSpec& spec, const analysis::OpenMatrix& open, const EofSolution& solution,
                         const Journal& journal) {
  const EofRequest& request = spec.request;
  const analysis::Pipeline& pipeline = open.pipeline;
  Attributes attributes = runtime::provenance(eof_command(spec, open), pipeline.sources(), journal);
  const bool has_later_steps =
      pipeline.sampling().filter() || pipeline.preparation().to_grid || pipeline.preparation().by_member;
  attributes.set("eofkit_format_version", ValueType::int32, {has_later_steps ? 2.0 : 1.0});
  if (!request.index.empty()) attributes.set("index", request.index);
  for (const Attribute& attribute : record_preparation(request, spec.run.input, open, solution.matrix))
    attributes.set(attribute);
  if (request.pad) attributes.set("pad", "mean");
  for (const Attribute& attribute : solution.recorded) attributes.set(attribute);
  attributes.set("solver", word_for(solution.solver));
  attributes.set("tolerance", ValueType::float64, {request.svd.tolerance});
  if (solution.modes.is_rotated()) attributes.set("comment", rotation_note(request.rotation));
  return attributes;
}

results::Stats stats_of(const parallel::Communicator& comm, const analysis::Pipeline& pipeline,
                        const EofSolution& solution, Index writers) {
  const methods::Modes& modes = solution.modes;
  results::Stats stats;
  stats.add("instruction_set", linalg::instruction_set());
  stats.add("blas_kernel", linalg::blas_kernel_name());
  stats.add("points", modes.total_points);
  stats.add("samples", pipeline.sampling().sample_count());
  stats.add("modes", modes.size());
  stats.add("held_as", pipeline.fits_float32() ? "float32" : "float64");
  stats.add("solver", word_for(solution.solver));
  stats.add("passes", solution.passes);
  stats.add("solve_collectives", solution.collectives);
  if (solution.matrix.filling) stats.add("filling_passes", solution.matrix.filling->passes);
  stats.add("largest_residual", std::ranges::max(modes.spectrum.residuals));
  stats.add("most_points_on_a_rank", comm.reduced(modes.projections.rows(), parallel::Reduce::max));
  stats.add("writing_ranks", writers);
  runtime::add_reading(stats, solution.matrix.reading);
  stats.add_count("streamed_bytes", solution.matrix.streamed_bytes);
  stats.add_count("scratch_bytes", solution.matrix.scratch_bytes);
  return stats;
}

}  // namespace

std::string eof_command(const EofSpec& spec, const analysis::OpenMatrix& open) {
  if (spec.request.index.empty()) return spec.run.command;
  EofRequest request = spec.request;
  request.weights = open.weights[0].kind;
  if (results::is_table_output(request.output))
    request.output.replace(request.output.rfind('.'), std::string::npos, ".nc");
  return spec::command_line("eof", eof_options(), request);
}

void check_room(const runtime::RunContext& context, const EofSpec& spec, const analysis::Pipeline& pipeline,
                Index points) {
  const EofRequest& request = spec.request;

  if (request.output.empty() || results::is_table_output(request.output)) return;
  // The mean, the weights, the terms and the modes that are sure to be wanted.
  const Index samples = pipeline.sampling().sample_count();
  const Index rank = (samples - 1 - spec.form.span()) / spec.form.series_width();
  const Index modes = request.svd.variance > 0 ? 1 : std::min({solve::most_modes(request.svd), rank, points});
  const Index extra_maps = modes * ((spec.maps.unit ? 1 : 0) + (spec.maps.correlation ? 1 : 0));
  const double bytes = results::modes_file_bytes(spec.form, points, samples, modes, pipeline.terms());
  context.comm().from_root([&] {
    context.output()->check_room(static_cast<Index>(bytes) + bytes_of<double> * extra_maps * points);
  });
}

std::unique_ptr<io::StagedFile> write_eof(runtime::RunContext& context, const EofSpec& spec,
                                          const analysis::OpenMatrix& open, const EofSolution& solution) {
  const parallel::Communicator& comm = context.comm();
  const Journal& journal = context.journal();
  const analysis::Pipeline& pipeline = open.pipeline;
  const std::string& output = spec.run.output;
  parallel::release_free_memory();
  const results::Analysis analysis{
      pipeline.fields(),
      pipeline.sampling(),
      solution.modes,
      pipeline.terms(),
      solution.matrix.bands,
      spec.maps,
      comm.is_root() ? provenance_of(spec, open, solution, journal) : Attributes()};
  Index writers = 0;
  if (spec.run.writes_tables) {
    writers = results::write_tables(comm, context.output(), analysis, journal);
  } else if (results::is_table_output(output)) {
    comm.from_root([&] {
      results::write_series_alone(*context.output(), analysis, spec.request.index,
                                  spec.request.index.empty() ? "" : eof_command(spec, open));
    });
  } else if (!output.empty()) {
    const auto write_modes = io::has_hdf5_suffix(output) ? results::write_matrices : results::write_netcdf;
    writers = write_modes(comm, context.output(), analysis, journal);
  }
  context.finish(stats_of(comm, pipeline, solution, writers));

  std::unique_ptr<io::StagedFile> draft;
  if (!needs_draft_modes(spec.run, spec.request.report)) return draft;
  comm.from_root([&] { draft = std::make_unique<io::StagedFile>(spec.request.report); });
  results::write_netcdf(comm, draft.get(), analysis, journal);
  return draft;
}

}  // namespace eofkit::commands
