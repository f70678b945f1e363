#include "eofkit/coupled.hpp"

#include "analysis/explain.hpp"
#include "commands/coupled/coupled_method.hpp"
#include "commands/coupled/coupled_output.hpp"
#include "runtime/command.hpp"
#include "runtime/read_checkpoint.hpp"

namespace eofkit {
namespace {

using commands::CoupledSpec;
using commands::SolvedPair;

/// Collective. It takes the matrices, so that writing does not add to the peak of memory.
SolvedPair find_coupled_modes(runtime::RunContext& context, const CoupledSpec& spec,
                              const analysis::OpenPair& open,
                              std::array<analysis::PreparedMatrix, 2> matrices,
                              parallel::Progress& progress) {
  runtime::Machine& machine = context.machine();
  Journal& journal = context.journal();
  analysis::PreparedMatrix& left = matrices[0];
  analysis::PreparedMatrix& right = matrices[1];
  const std::array operators = {left.make_operator(machine, journal), right.make_operator(machine, journal)};
  const std::vector<Index> labels = analysis::joined_labels(
      open[0].pipeline, [&](Index variable) { return std::span(left.fields[variable].points); });
  const bool is_centred = open[0].pipeline.centres_rows();
  const methods::CoupledProblem problem = {
      .left = {*operators[0], left.squared_norm, is_centred, labels},
      .right = {*operators[1], right.squared_norm, is_centred},
      .pairs = context.comm().agree([&] { return commands::pair_samples(spec, open); }),
      .spare_bytes = analysis::spare_bytes(machine, matrices),
      .scratch = machine.scratch()};

  const Solver solver = left.is_presummed || right.is_presummed ? Solver::gram : spec.request.svd.solver;
  methods::CoupledSolution solution = commands::solve_coupled(spec, problem, solver, progress, journal);
  SolvedPair solved{.modes = std::move(solution.modes),
                    .matrices = {left.take_report(), right.take_report()},
                    .solver = solution.solver,
                    .passes = {operators[0]->passes(), operators[1]->passes()}};
  journal.info("Solved by {} in {} and {} passes.", spec::word_for(solved.solver), solved.passes[0],
               solved.passes[1]);
  solved.modes.left.parts = left.take_parts(machine, false);
  solved.modes.right.parts = right.take_parts(machine, false);
  journal.end_phase("solve");
  return solved;
}

CoupledResult result_of(const methods::CoupledModes& modes) {
  CoupledResult result;
  result.samples = modes.pairs.size();
  result.left = {modes.left.total_points, linalg::row_major(modes.left.series)};
  result.right = {modes.right.total_points, linalg::row_major(modes.right.series)};
  result.singular_values = modes.singular_values;
  result.squared_covariance_fractions = modes.squared_covariance_fractions();
  result.correlations = modes.correlations;
  result.residuals = modes.residuals;
  result.p_values = modes.test.p_values;
  return result;
}

/// Collective. All but the report, which `draft` may be for.
CoupledResult analyse_pair(const parallel::Communicator& comm, const CoupledSpec& spec,
                           commands::DraftModes& draft, Journal& journal) {
  runtime::RunContext context(comm, spec.run, journal);
  analysis::OpenPair open(context, spec.sides[0].matrix, spec.sides[1].matrix);
  comm.agree([&] { (void)commands::pair_samples(spec, open); });

  analysis::Workload workload = commands::coupled_workload(context, spec, open);
  Footprint& page = workload.parts.emplace_back(
      commands::prepare_for_report(context, spec.request.report, open[0].pipeline));
  page.least += commands::prepare_for_report(context, spec.request.report, open[1].pipeline).least;
  if (spec.run.explain)
    return {.plan = analysis::explain(context.machine(), workload, spec.sides[0].scenario,
                                      open.describe_weights())};

  const analysis::MatrixPlan plan = plan_matrix(context.machine(), workload);
  commands::check_room(context, open, commands::least_modes(spec));

  SolvedPair solved;
  const auto work = [&](parallel::Progress& progress, const io::CheckpointFolder* folder) {
    runtime::with_read_log(
        context, folder, spec.traits, plan.scratch(), plan.patterns, [&](io::ReadLog* log) {
          solved = find_coupled_modes(
              context, spec, open, prepare_pair(context, open, workload, plan, {&progress, log}), progress);
          draft = commands::write_coupled(context, spec, open, solved);
        });
  };
  runtime::run_restartable(context, spec.traits, work);
  return result_of(solved.modes);
}

CoupledResult run_coupled(const parallel::Communicator& comm, const CoupledSpec& spec, Journal& journal) {
  commands::DraftModes draft;
  CoupledResult result = analyse_pair(comm, spec, draft, journal);
  commands::report_afterwards(comm, spec.run, spec.request.report, draft,
                              "the modes are saved, but not their report", journal);
  return result;
}

}  // namespace

CoupledResult mca(MPI_Comm comm, const McaRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, commands::parse_mca, run_coupled);
}

CoupledResult cca(MPI_Comm comm, const CcaRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, commands::parse_cca, run_coupled);
}

}  // namespace eofkit
