#include "eofkit/eof.hpp"

#include "analysis/explain.hpp"
#include "analysis/waves/wave_stack.hpp"
#include "commands/eof_output.hpp"
#include "commands/report.hpp"
#include "dataset/grid/nearest_point.hpp"
#include "eofkit/options.hpp"
#include "io/writer.hpp"
#include "methods/rotation.hpp"
#include "runtime/command.hpp"
#include "runtime/read_checkpoint.hpp"

namespace eofkit {
namespace {

using commands::EofSolution;
using commands::EofSpec;

/// Whether a bootstrap follows that needs the Gram matrix, which the solver had then better form.
bool shares_gram(const EofSpec& spec, Index samples) {
  return spec.bootstrap.resamples > 0 && methods::bootstraps_from_gram(samples);
}

SvdOptions svd_options(const EofSpec& spec, Index samples) {
  SvdOptions options = spec.request.svd;
  if (options.solver == Solver::automatic && shares_gram(spec, samples)) options.solver = Solver::gram;
  return options;
}

/// That of any bootstrap, for the modes that the solver starts with.
Footprint bootstrap_part(const EofSpec& spec, Index points, Index samples, Index threads) {
  if (spec.bootstrap.resamples == 0) return {"bootstrap"};
  const Index modes = std::min({solve::first_modes(spec.request.svd), points, samples});
  return methods::bootstrap_footprint(spec.bootstrap, points, samples, modes, threads);
}

/// Collective. They refer to the `errors`.
solve::Facts facts_of(const runtime::Machine& machine, const analysis::Pipeline& pipeline,
                      const analysis::PreparedMatrix& matrix, const analysis::SamplingErrors& errors) {
  return {.squared_norm = matrix.squared_norm,
          .centred = pipeline.centres_rows(),
          .spare_bytes = matrix.spare_bytes(machine),
          .scratch = machine.scratch(),
          .may_round = !matrix.is_presummed,
          .knows_enough = [&](const solve::Factors& factors, const solve::NextPair& next) {
            return machine.comm().from_root([&] { return errors.is_decided(factors, next); });
          }};
}

/// Collective. Decomposes A = U S Vᵀ, judges the modes by North's rule and any bootstrap, rotates them and
/// gives them signs. It takes the matrix, so that writing does not add to the peak of memory.
EofSolution find_modes(runtime::RunContext& context, const EofSpec& spec, const analysis::Pipeline& pipeline,
                       analysis::PreparedMatrix matrix, parallel::Progress& progress) {
  const parallel::Communicator& comm = context.comm();
  runtime::Machine& machine = context.machine();
  Journal& journal = context.journal();
  const Index samples = pipeline.sampling().sample_count();
  std::unique_ptr<matrix::LinearOperator> owned = matrix.make_operator(machine, journal);
  std::optional<matrix::GramKeeper> keeper;
  matrix::LinearOperator& op = shares_gram(spec, samples) ? keeper.emplace(std::move(owned)) : *owned;
  check_room(context, spec, pipeline, op.rows());

  const analysis::SamplingErrors errors(pipeline.sampling(), spec.request.effective_samples);
  const auto for_bootstrap =
      static_cast<Index>(bootstrap_part(spec, op.rows(), samples, machine.threads()).least);
  SvdOptions options = svd_options(spec, samples);
  if (matrix.is_presummed) options.solver = Solver::gram;
  solve::Facts facts = facts_of(machine, pipeline, matrix, errors);
  facts.spare_bytes -= for_bootstrap;
  const Index earlier_collectives = comm.collectives();
  auto [factors, solver, next, completes_pair] = solve::decompose(op, facts, options, progress, journal);
  EofSolution solution{
      .solver = solver, .passes = op.passes(), .collectives = comm.collectives() - earlier_collectives};
  journal.info("Solved by {} in {} passes.", spec::word_for(solver), op.passes());

  methods::Modes& modes = solution.modes;
  modes.spectrum = errors.spectrum(factors, next);
  modes.singular_values = std::move(factors.singular_values);
  modes.right = std::move(factors.right);
  modes.projections = std::move(factors.projections);
  modes.squared_norm = matrix.squared_norm;
  modes.total_points = op.rows();
  if (spec.bootstrap.resamples > 0) {
    const Index spare = matrix.spare_bytes(machine);
    if (modes.size() > solve::first_modes(options))
      machine.require_memory(
          methods::bootstrap_footprint(spec.bootstrap, op.rows(), samples, modes.size(), machine.threads())
              .least,
          spare);
    modes.spectrum.intervals = methods::bootstrap(
        {op, keeper ? &*keeper : nullptr, modes, facts.centred, spare}, spec.bootstrap, progress, journal);
  }
  modes.parts = matrix.take_parts(machine, spec.maps.correlation);
  if (comm.is_root()) analysis::note_annual_cycle(pipeline, modes.right.col(0), journal);
  if (spec.request.rotation != Rotation::none) {
    analysis::choose_signs(comm, machine.pool(), pipeline, std::nullopt, op.weights(), modes, journal);
    methods::rotate(comm, machine.pool(), spec.request.rotation, op.weights(), modes, progress, journal);
  }
  analysis::choose_signs(comm, machine.pool(), pipeline, spec.sign, op.weights(), modes, journal);
  journal.end_phase("solve");
  solution.matrix = matrix.take_report();
  return solution;
}

/// Collective. For the samples that the pipeline has now, of which reading may drop some.
analysis::WaveStack waves_of(const parallel::Communicator& comm, const EofSpec& spec,
                             const analysis::Pipeline& pipeline) {
  return comm.agree([&] {
    return about(pipeline.fields()[0].source.subject(), [&] {
      return analysis::WaveStack(pipeline.sampling().samples(), spec.form, spec.request.pad);
    });
  });
}

/// Of mode 1, with a value for each sample: the real part, or zero where no window starts.
std::vector<double> leading_series(const methods::Modes& modes, Index samples) {
  std::vector<double> series(samples);
  for (Index i = 0; i < modes.right.rows(); ++i)
    series[modes.form.is_embedded() ? modes.windows.starts[i] : i] = modes.right(i, 0);
  return series;
}

/// Collective. As `find_modes`, for the analytic signal or lagged copies. `forms_gram` is the plan's choice.
EofSolution find_waves(runtime::RunContext& context, const EofSpec& spec, const analysis::Pipeline& pipeline,
                       analysis::PreparedMatrix matrix, bool forms_gram, parallel::Progress& progress) {
  const parallel::Communicator& comm = context.comm();
  runtime::Machine& machine = context.machine();
  Journal& journal = context.journal();
  const transform::Sampling& sampling = pipeline.sampling();
  const analysis::WaveStack waves = waves_of(comm, spec, pipeline);
  waves.note_pieces(journal);
  const std::unique_ptr<matrix::LinearOperator> data = matrix.make_operator(machine, journal);
  check_room(context, spec, pipeline, data->rows());
  const analysis::SamplingErrors errors(sampling, spec.request.effective_samples, waves.starts());
  solve::Facts facts = facts_of(machine, pipeline, matrix, errors);
  const Index earlier_collectives = comm.collectives();
  const matrix::MappedMatrix stack =
      matrix::stack_samples(*data, matrix.squared_norm, waves.maps(), forms_gram);
  if (!solve::is_workable(stack.squared_norm) || stack.squared_norm < 1e-24 * matrix.squared_norm)
    throw parallel::SharedError(
        input_error("{} has no variance within the windows of <embed>. Choose a shorter one.",
                    pipeline.fields()[0].source.subject()));

  SvdOptions options = spec.request.svd;
  if (options.solver == Solver::automatic && stack.op->holds_gram()) options.solver = Solver::gram;
  facts.squared_norm = stack.squared_norm;
  facts.centred |= spec.form.is_embedded();
  if (spec.form.is_embedded())
    facts.ends_in_pair = [&](const linalg::Eigenpairs& found) {
      return waves.pairs(found.values, found.vectors).back() > 0;
    };
  solve::Solution found = solve::decompose(*stack.op, facts, options, progress, journal);
  EofSolution solution{.solver = found.solver,
                       .passes = data->passes(),
                       .collectives = comm.collectives() - earlier_collectives};
  journal.info("Solved by {} in {} passes.", spec::word_for(found.solver), solution.passes);

  solve::Factors& factors = found.factors;
  methods::Modes& modes = solution.modes;
  modes.form = spec.form;
  modes.singular_values = factors.singular_values;
  modes.right = spec.form.is_complex() ? linalg::split_parts(factors.right) : factors.right;
  modes.projections = std::move(factors.projections);
  modes.squared_norm = stack.squared_norm / real(spec.form.series_width());
  modes.total_points = data->rows();
  modes.windows.starts = waves.starts();
  modes.windows.pairs = comm.from_root([&] { return waves.pairs(modes.eigenvalues(), modes.right); });
  modes.windows.means = std::move(factors.means);
  modes.spectrum = errors.spectrum(factors, found.next, modes.windows.pairs);
  modes.parts = matrix.take_parts(machine, false);
  if (found.completes_pair)
    journal.notice("Mode {} is kept too, since it forms an oscillating pair with mode {}.", modes.size(),
                   modes.size() - 1);
  if (comm.is_root())
    analysis::note_annual_cycle(pipeline, leading_series(modes, sampling.sample_count()), journal);
  analysis::choose_signs(comm, machine.pool(), pipeline, spec.sign, data->weights(), modes, journal);
  journal.end_phase("solve");
  solution.matrix = matrix.take_report();
  return solution;
}

EofResult result_of(const EofSolution& solution, Weights weights) {
  const methods::Modes& modes = solution.modes;
  const methods::Intervals& intervals = modes.spectrum.intervals;
  std::vector<std::array<double, 2>> ends;
  for (std::size_t j = 0; j < intervals.lower.size(); ++j)
    ends.push_back({intervals.lower[j], intervals.upper[j]});
  const auto pcs = [&](Index part) {
    const Index width = modes.form.series_width();
    std::vector<double> values =
        part < width ? linalg::row_major(modes.right.view().every(width, part)) : std::vector<double>();
    linalg::scale(values, std::sqrt(modes.degrees_of_freedom()));
    return values;
  };
  return {.points = modes.total_points,
          .samples = modes.right.rows(),
          .total_variance = modes.total_variance(),
          .eigenvalues = modes.eigenvalues(),
          .variance_fractions = modes.variance_fractions(),
          .pcs = pcs(0),
          .unrotated_eigenvalues = modes.is_rotated() ? modes.spectrum.eigenvalues : std::vector<double>(),
          .eigenvalue_errors = modes.spectrum.errors,
          .separated = modes.spectrum.separated,
          .residuals = modes.spectrum.residuals,
          .weights = weights,
          .solver = solution.solver,
          .passes = solution.passes,
          .eigenvalue_intervals = std::move(ends),
          .block = intervals.block,
          .imaginary_pcs = pcs(1),
          .pairs = modes.windows.pairs};
}

/// Collective. All but the report, which `draft` may be for.
EofResult analyse(const parallel::Communicator& comm, const EofSpec& spec, commands::DraftModes& draft,
                  Journal& journal) {
  runtime::RunContext context(comm, spec.run, journal);
  analysis::OpenMatrix open(context, spec.run.input, spec.matrix);
  if (spec.sign)
    comm.from_root([&] { dataset::require_places(open.pipeline.fields()[0].field(), phrase("<sign>")); });

  const Index samples = open.pipeline.sampling().sample_count();
  comm.agree([&] { methods::check_block(spec.bootstrap, samples); });

  analysis::Workload workload = open.workload(svd_options(spec, samples), context);
  workload.parts.push_back(
      bootstrap_part(spec, open.selected_points(), samples, context.machine().threads()));
  workload.needs_row_moments = spec.maps.correlation;
  workload.has_more_per_row |= spec.maps.correlation || spec.request.rotation != Rotation::none || spec.sign;
  append(workload.parts, analysis::SamplingErrors::footprints(open.pipeline.sampling()));
  workload.parts.push_back(commands::prepare_for_report(context, spec.request.report, open.pipeline));
  const bool is_plain = spec.form.kind == methods::ModeKind::eof;
  if (!is_plain) waves_of(comm, spec, open.pipeline).add_to(workload, context.machine().threads());
  if (spec.run.explain)
    return {.plan = analysis::explain(context.machine(), workload, spec.scenario, open.describe_weights())};

  const analysis::MatrixPlan plan = plan_matrix(context.machine(), workload);
  // Maps cover the selection. How many rows a matrix has is known only once they are read.
  if (!io::has_hdf5_suffix(spec.run.output)) check_room(context, spec, open.pipeline, open.selected_points());
  if (!spec.request.index.empty())
    journal.info("The index {} is mode 1 of: {}", spec.request.index, eof_command(spec, open));

  EofSolution solution;
  const runtime::Traits traits = runtime::traits_of("eof", eof_options(), spec.request);
  const auto work = [&](parallel::Progress& progress, const io::CheckpointFolder* folder) {
    runtime::with_read_log(context, folder, traits, plan.scratch(), plan.patterns, [&](io::ReadLog* log) {
      const auto matrix = [&] { return prepare_matrix(context, open, workload, plan, progress, log); };
      // A goal for the variance may take more modes than the plan has chosen its solver for.
      const bool forms_gram =
          plan.solver == Solver::gram && solve::maps_gram(plan.job) && spec.request.svd.variance == 0;
      solution = is_plain ? find_modes(context, spec, open.pipeline, matrix(), progress)
                          : find_waves(context, spec, open.pipeline, matrix(), forms_gram, progress);
      draft = write_eof(context, spec, open, solution);
    });
  };
  runtime::run_restartable(context, traits, work);
  return result_of(solution, open.weights[0].kind);
}

EofResult run_eof(const parallel::Communicator& comm, const EofSpec& spec, Journal& journal) {
  commands::DraftModes draft;
  EofResult result = analyse(comm, spec, draft, journal);
  // The modes are in place by now, and their memory is free.
  commands::report_afterwards(comm, spec.run, spec.request.report, draft,
                              "the modes are saved, but not their report", journal);
  return result;
}

}  // namespace

EofResult eof(MPI_Comm comm, const EofRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, commands::parse_eof, run_eof);
}

}  // namespace eofkit
