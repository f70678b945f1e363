#include "commands/coupled/coupled_method.hpp"

#include "solve/driver.hpp"

namespace eofkit::commands {
namespace {

using methods::CcaOptions;
using methods::McaOptions;

template <class Options>
Options solved_by(Solver solver, Options options) {
  options.svd.solver = solver;
  return options;
}

}  // namespace

methods::SamplePairs pair_samples(const CoupledSpec& spec, const analysis::OpenPair& open) {
  const auto* mca = std::get_if<McaOptions>(&spec.method);
  const Index lag = spec.request.lag;
  const std::vector<Range> pieces = lag != 0 ? open.even_pieces(phrase("<lag>"))
                                    : mca != nullptr && mca->surrogates > 0
                                        ? open.even_pieces(phrase("<surrogates>"))
                                        : std::vector{Range{0, open[0].pipeline.sampling().sample_count()}};
  methods::SamplePairs pairs = methods::lagged_pairs(pieces, lag);
  mca != nullptr ? methods::check_mca(*mca) : methods::check_cca(std::get<CcaOptions>(spec.method), pairs);
  return pairs;
}

Index least_modes(const CoupledSpec& spec) {
  const SvdOptions& svd = spec.request.svd;
  const auto* cca = std::get_if<CcaOptions>(&spec.method);
  if (svd.variance > 0) return 1;
  return cca == nullptr ? solve::most_modes(svd)
                        : std::min({cca->left_pcs, cca->right_pcs, svd.modes > 0 ? svd.modes : all_modes});
}

analysis::Workload coupled_workload(const runtime::RunContext& context, const CoupledSpec& spec,
                                    const analysis::OpenPair& open) {
  const auto* mca = std::get_if<McaOptions>(&spec.method);
  const auto* cca = std::get_if<CcaOptions>(&spec.method);
  SvdOptions svd = spec.request.svd;
  if (cca != nullptr) {
    svd.modes = std::max(cca->left_pcs, cca->right_pcs);
    svd.variance = 0;
  }
  analysis::Workload work = open.workload(svd, context);
  const methods::CoupledShape shape = {.left_points = open[0].selected_points(),
                                       .right_points = open[1].selected_points(),
                                       .samples = work.samples,
                                       .ranks = context.comm().size(),
                                       .threads = context.machine().threads(),
                                       .keeps_progress = work.keeps_progress};
  work.pattern_columns =
      mca != nullptr ? methods::mca_pattern_columns(shape, *mca) : methods::cca_pattern_columns(shape, *cca);
  work.own_solver = [shape, mca, cca](Solver solver, const solve::Job& job) {
    methods::CoupledShape own = shape;
    own.value_size = job.value_size;
    own.ranks = job.ranks;
    own.threads = job.cores / job.ranks;
    return mca != nullptr ? methods::mca_footprint(own, solved_by(solver, *mca))
                          : methods::cca_footprint(own, solved_by(solver, *cca));
  };
  return work;
}

methods::CoupledSolution solve_coupled(const CoupledSpec& spec, const methods::CoupledProblem& problem,
                                       Solver solver, parallel::Progress& progress, Journal& journal) {
  if (const auto* mca = std::get_if<McaOptions>(&spec.method))
    return methods::mca(problem, solved_by(solver, *mca), progress, journal);
  return methods::cca(problem, solved_by(solver, std::get<CcaOptions>(spec.method)), progress, journal);
}

}  // namespace eofkit::commands
