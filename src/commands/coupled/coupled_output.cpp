#include "commands/coupled/coupled_output.hpp"

#include "analysis/saved_options.hpp"
#include "linalg/blas.hpp"
#include "results/coupled/coupled_file.hpp"
#include "results/modes/pc_file.hpp"

namespace eofkit::commands {
namespace {

void record_method(const methods::McaOptions& options, Attributes& attributes) {
  if (options.surrogates == 0) return;
  attributes.set("surrogates", std::to_string(options.surrogates));
  attributes.set("seed", std::to_string(options.seed));
}

void record_method(const methods::CcaOptions& options, Attributes& attributes) {
  attributes.set("pcs", ValueType::int32, {real(options.left_pcs), real(options.right_pcs)});
  attributes.set("whiten", options.whitens_right ? "both" : "left");
}

Attributes provenance_of(const CoupledSpec& spec, const analysis::OpenPair& open, Solver solver,
                         const Journal& journal) {
  Attributes attributes = runtime::provenance(spec.run.command, open.sources(), journal);
  attributes.set("solver", spec::word_for(solver));
  attributes.set("tolerance", ValueType::float64, {spec.request.svd.tolerance});
  std::visit([&](const auto& options) { record_method(options, attributes); }, spec.method);
  return attributes;
}

results::CoupledInput input_of(const EofSpec& spec, const analysis::OpenMatrix& open,
                               const analysis::MatrixReport& report) {
  const analysis::Pipeline& pipeline = open.pipeline;
  return {pipeline.fields(), pipeline.sampling(), pipeline.terms(), report.bands,
          analysis::record_preparation(spec.request, spec.run.input, open, report)};
}

results::Stats stats_of(const analysis::OpenPair& open, const SolvedPair& solved, Index writers) {
  const methods::CoupledModes& modes = solved.modes;
  const auto& [left, right] = solved.matrices;
  results::Stats stats;
  stats.add("instruction_set", linalg::instruction_set());
  stats.add("blas_kernel", linalg::blas_kernel_name());
  stats.add("samples", modes.pairs.size());
  stats.add("modes", modes.size());
  for (const int side : {0, 1}) {
    const std::string suffix = side == 0 ? "_left" : "_right";
    stats.add("points" + suffix, (side == 0 ? modes.left : modes.right).total_points);
    stats.add("held_as" + suffix, open[side].pipeline.fits_float32() ? "float32" : "float64");
    stats.add("passes" + suffix, solved.passes.at(side));
  }
  stats.add("solver", spec::word_for(solved.solver));
  stats.add("passes", std::ranges::max(solved.passes));
  stats.add("largest_residual", std::ranges::max(modes.residuals));
  stats.add("writing_ranks", writers);
  runtime::add_reading(stats, load::ReadReport(left.reading) += right.reading);
  stats.add_count("streamed_bytes", left.streamed_bytes + right.streamed_bytes);
  stats.add_count("scratch_bytes", left.scratch_bytes + right.scratch_bytes);
  return stats;
}

}  // namespace

void check_room(const runtime::RunContext& context, const analysis::OpenPair& open, Index modes) {
  if (context.run().output.empty() || results::is_table_output(context.run().output)) return;
  const auto bytes_for = [&](const analysis::OpenMatrix& own) {
    const Index samples = own.pipeline.sampling().sample_count();
    return results::coupled_file_bytes(own.selected_points(), samples,
                                       std::min({modes, samples - 1, own.selected_points()}),
                                       own.pipeline.terms());
  };
  context.comm().from_root(
      [&] { context.output()->check_room(static_cast<Index>(bytes_for(open[0]) + bytes_for(open[1]))); });
}

DraftModes write_coupled(runtime::RunContext& context, const CoupledSpec& spec,
                         const analysis::OpenPair& open, const SolvedPair& solved) {
  const parallel::Communicator& comm = context.comm();
  const Journal& journal = context.journal();
  parallel::release_free_memory();
  const results::CoupledAnalysis analysis{
      solved.modes,
      input_of(spec.sides[0], open[0], solved.matrices[0]),
      input_of(spec.sides[1], open[1], solved.matrices[1]),
      spec.name,
      spec.request.lag,
      comm.is_root() ? provenance_of(spec, open, solved.solver, journal) : Attributes()};
  Index writers = 0;
  if (results::is_table_output(spec.run.output)) {
    comm.from_root([&] { results::write_coupled_table(*context.output(), analysis); });
  } else if (!spec.run.output.empty()) {
    writers = results::write_coupled_netcdf(comm, context.output(), analysis, journal);
  }
  context.finish(stats_of(open, solved, writers));

  DraftModes draft;
  if (!needs_draft_modes(spec.run, spec.request.report)) return draft;
  comm.from_root([&] { draft = std::make_unique<io::StagedFile>(spec.request.report); });
  results::write_coupled_netcdf(comm, draft.get(), analysis, journal);
  return draft;
}

}  // namespace eofkit::commands
