#include "eofkit/dynamics.hpp"

#include "analysis/explain.hpp"
#include "commands/dynamics/dynamics_spec.hpp"
#include "commands/eof_output.hpp"
#include "commands/report.hpp"
#include "runtime/command.hpp"
#include "runtime/read_checkpoint.hpp"

namespace eofkit {
namespace {

using commands::DynamicsSpec;
using commands::EofSolution;

/// The arguments must be the same on every rank.
void require_pcs(Index wanted, Index available, const char* qualifier) {
  if (wanted <= available) return;
  throw parallel::SharedError(input_error("<pcs> asks for {} PCs, and the field has {} {}.", wanted,
                                          qualifier, counted(available, "mode")));
}

/// Any two combinations of equal PCs are as good, so the solver would decide which of them is kept.
void note_parted_pcs(const solve::Solution& pcs, Journal& journal) {
  if (pcs.next.value < (1 - 1e-4) * std::pow(pcs.factors.singular_values.back(), 2)) return;
  journal.notice(
      "<pcs {}> parts two PCs of equal variance, such as the halves of a wave. Take one more or one fewer.",
      pcs.factors.size());
}

Attributes record_of(Index pcs, const methods::DynamicsOptions& options) {
  Attributes attributes;
  attributes.set("pcs", ValueType::int32, {real(pcs)});
  if (const auto* lfca = std::get_if<methods::LfcaOptions>(&options)) {
    attributes.set("cutoff_steps", ValueType::float64, {lfca->cutoff});
  } else {
    attributes.set("lag", ValueType::int32, {real(std::get<methods::PopOptions>(options).lag)});
  }
  return attributes;
}

/// Collective. Finds the PCs and combines them. It takes the matrix, so that writing does not add to the peak
/// of memory.
EofSolution find_dynamics(runtime::RunContext& context, const DynamicsSpec& spec,
                          const analysis::Pipeline& pipeline, analysis::PreparedMatrix matrix,
                          parallel::Progress& progress) {
  const parallel::Communicator& comm = context.comm();
  runtime::Machine& machine = context.machine();
  Journal& journal = context.journal();
  // Steps without a value have become holes by now.
  const methods::DynamicsOptions options = comm.agree([&] { return options_for(spec, pipeline, journal); });
  const std::unique_ptr<matrix::LinearOperator> op = matrix.make_operator(machine, journal);
  require_pcs(spec.pcs, std::min(op->rows(), op->columns() - (pipeline.centres_rows() ? 1 : 0)), "at most");

  SvdOptions svd = spec.svd;
  if (matrix.is_presummed) svd.solver = Solver::gram;
  const Footprint combining =
      methods::combining_footprint(options, op->columns(), spec.pcs, spec.kept_modes());
  const solve::Facts facts = {
      .squared_norm = matrix.squared_norm,
      .centred = pipeline.centres_rows(),
      .spare_bytes = matrix.spare_bytes(machine) - static_cast<Index>(combining.least),
      .scratch = machine.scratch(),
      .may_round = !matrix.is_presummed};
  const Index earlier_collectives = comm.collectives();
  solve::Solution pcs = solve::decompose(*op, facts, svd, progress, journal);
  require_pcs(spec.pcs, pcs.factors.size(), "only");
  note_parted_pcs(pcs, journal);
  EofSolution solution{
      .solver = pcs.solver, .passes = op->passes(), .collectives = comm.collectives() - earlier_collectives};
  solution.recorded = record_of(spec.pcs, options);
  journal.info("Solved by {} in {} passes.", spec::word_for(solution.solver), solution.passes);

  methods::Modes& modes = solution.modes;
  modes.spectrum.residuals = std::move(pcs.factors.residuals);
  modes.singular_values = std::move(pcs.factors.singular_values);
  modes.right = std::move(pcs.factors.right);
  modes.projections = std::move(pcs.factors.projections);
  modes.squared_norm = matrix.squared_norm;
  modes.total_points = op->rows();
  modes.parts = matrix.take_parts(machine, false);
  const bool is_annual =
      comm.is_root() && analysis::note_annual_cycle(pipeline, modes.right.col(0), journal, "PC 1");

  const auto points_of = [&](Index variable) { return std::span<const Index>(modes.parts[variable].points); };
  const std::vector<Index> labels = analysis::joined_labels(pipeline, points_of);
  methods::combine_modes({comm, machine.pool(), op->weights(), labels}, options, spec.kept_modes(), modes,
                         journal);
  if (comm.is_root() && !is_annual) analysis::note_annual_cycle(pipeline, modes.right.col(0), journal);
  if (spec.modes > spec.pcs)
    journal.notice("There is one mode for each PC, so only {} of the {} asked for.", spec.pcs, spec.modes);
  journal.end_phase("solve");
  solution.matrix = matrix.take_report();
  return solution;
}

void add_own_results(const EofSolution& solution, PopResult& result) {
  const methods::Combinations& found = solution.modes.combinations;
  result.multipliers = found.multipliers;
  result.periods = found.periods;
  result.e_folding_times = found.e_folding_times;
  const std::vector<double> parts = solution.modes.pcs();
  result.pcs.reserve(parts.size() / 2);
  for (std::size_t i = 0; i < parts.size(); i += 2) result.pcs.emplace_back(parts[i], parts[i + 1]);
}

void add_own_results(const EofSolution& solution, LfcaResult& result) {
  result.cutoff_steps = solution.recorded.numbers("cutoff_steps").at(0);
  result.ratios = solution.modes.combinations.ratios;
  result.pcs = solution.modes.pcs();
  result.filtered_pcs = linalg::row_major(solution.modes.combinations.filtered);
}

void add_common_results(const methods::Modes& modes, const dataset::Timeline& samples,
                        DynamicsResult& result) {
  result.points = modes.total_points;
  result.samples = modes.right.rows();
  result.total_variance = modes.total_variance();
  result.variance_fractions = modes.variance_fractions();
  result.step_days = transform::step_length(samples) / cf::seconds_per_day;
  if (samples.calendar) result.step_years = result.step_days / cf::mean_year(*samples.calendar);
}

/// Collective. What preparing, solving and writing take. Throws an input error for all that metadata shows.
analysis::Workload dynamics_workload(const runtime::RunContext& context, const DynamicsSpec& spec,
                                     const analysis::OpenMatrix& open) {
  const Index samples = open.pipeline.sampling().sample_count();
  require_pcs(spec.pcs, std::min(open.selected_points(), samples), "at most");
  Journal silent;
  const methods::DynamicsOptions options =
      context.comm().agree([&] { return options_for(spec, open.pipeline, silent); });

  analysis::Workload workload = open.workload(spec.svd, context);
  workload.has_more_per_row = true;
  workload.parts.push_back(methods::combining_footprint(options, samples, spec.pcs, spec.kept_modes()));
  // The plan has room for one real series of each PC.
  const auto writing = [&](Index series) {
    return results::writing_bytes(samples, series, context.comm().size());
  };
  const Index series = spec.cutoff ? 2 * spec.kept_modes() : 3 * (spec.kept_modes() + 1);
  workload.parts.push_back({"series", std::max(0.0, writing(series) - writing(spec.pcs)), 0, phase::writing});
  workload.parts.push_back(commands::prepare_for_report(context, spec.eof.request.report, open.pipeline));
  return workload;
}

/// Collective. All but the report, which `draft` may be for.
template <class Result>
Result analyse_dynamics(const parallel::Communicator& comm, const DynamicsSpec& spec,
                        commands::DraftModes& draft, Journal& journal) {
  runtime::RunContext context(comm, spec.eof.run, journal);
  analysis::OpenMatrix open(context, spec.eof.run.input, spec.eof.matrix);
  const analysis::Workload workload = dynamics_workload(context, spec, open);
  Result result;
  if (spec.eof.run.explain) {
    result.plan = analysis::explain(context.machine(), workload, spec.eof.scenario, open.describe_weights());
    return result;
  }
  const analysis::MatrixPlan plan = plan_matrix(context.machine(), workload);
  check_room(context, spec.eof, open.pipeline, open.selected_points());

  EofSolution solution;
  const auto work = [&](parallel::Progress& progress, const io::CheckpointFolder* folder) {
    runtime::with_read_log(
        context, folder, spec.traits, plan.scratch(), plan.patterns, [&](io::ReadLog* log) {
          solution = find_dynamics(context, spec, open.pipeline,
                                   prepare_matrix(context, open, workload, plan, progress, log), progress);
          draft = write_eof(context, spec.eof, open, solution);
        });
  };
  runtime::run_restartable(context, spec.traits, work);
  add_common_results(solution.modes, open.pipeline.sampling().samples(), result);
  add_own_results(solution, result);
  return result;
}

template <class Result>
Result run_dynamics(const parallel::Communicator& comm, const DynamicsSpec& spec, Journal& journal) {
  commands::DraftModes draft;
  auto result = analyse_dynamics<Result>(comm, spec, draft, journal);
  commands::report_afterwards(comm, spec.eof.run, spec.eof.request.report, draft,
                              "the modes are saved, but not their report", journal);
  return result;
}

}  // namespace

PopResult pop(MPI_Comm comm, const PopRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, commands::parse_pop, run_dynamics<PopResult>);
}

LfcaResult lfca(MPI_Comm comm, const LfcaRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, commands::parse_lfca, run_dynamics<LfcaResult>);
}

}  // namespace eofkit
