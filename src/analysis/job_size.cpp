#include "analysis/job_size.hpp"

#include <cmath>
#include <thread>

#include "core/text.hpp"

namespace eofkit::analysis {
namespace {

/// The share of a job's memory that is its cap by default.
constexpr double usable_share = 0.8;
constexpr Index most_ranks = 1'000'000;
/// A rank with less of the matrix than this spends its time waiting for the others.
constexpr double least_useful_share = 64.0 * mebibyte;

Index nodes_for(const Node& node, Index ranks, int threads) {
  return ceil_div(ranks, std::max(1, node.cores / threads));
}

Node node_of(const Scenario& scenario) {
  return scenario.node.value_or(
      Node{static_cast<int>(std::max(1U, std::thread::hardware_concurrency())), parallel::node_memory()});
}

}  // namespace

Index rank_cap(const Scenario& scenario, int ranks, int threads) {
  const Node node = node_of(scenario);
  return scenario.cap > 0 ? scenario.cap
                          : static_cast<Index>(usable_share * real(node.memory) /
                                               real(ceil_div(ranks, nodes_for(node, ranks, threads))));
}

JobSize size_job(const Workload& workload, const Scenario& scenario, Index base) {
  const Node node = node_of(scenario);
  const int threads = std::max(1, workload.svd.threads);

  const Index per_node = std::max(1, node.cores / threads);
  const auto plan_for = [&](Index ranks) {
    const auto count = static_cast<int>(ranks);
    return plan_for_ranks(workload, count, threads, rank_cap(scenario, count, threads) - base);
  };
  const auto holds_all = [&](Index ranks, const MatrixPlan& plan) {
    return plan.resident > 0 && plan.overflow == 0 &&
           plan.resident <= real(rank_cap(scenario, static_cast<int>(ranks), threads) - base);
  };

  Index ranks = scenario.ranks;
  if (ranks == 0) {
    const double matrix = plan_for(1).matrix;
    const double room = real(rank_cap(scenario, static_cast<int>(per_node), threads));
    const auto wanted = static_cast<Index>(std::ceil(matrix / std::min(least_useful_share, room)));
    ranks = wanted < per_node ? wanted : round_up(static_cast<Index>(std::ceil(matrix / room)), per_node);
    // More ranks do not help once what each needs for itself is most of its memory.
    const Index limit = std::min(most_ranks, 4 * round_up(ranks, per_node));
    const Index fewest = ranks = std::min(ranks, limit);
    while (ranks <= limit && !holds_all(ranks, plan_for(ranks)))
      ranks = round_up(ranks + 1 + ranks / 16, per_node);
    if (ranks > limit) ranks = fewest;
  }
  const MatrixPlan plan = plan_for(ranks);
  return {nodes_for(node, ranks, threads), ranks, threads,
          holds_all(ranks, plan)
              ? plan.resident + real(base)
              : std::max(real(rank_cap(scenario, static_cast<int>(ranks), threads)), plan.least + real(base)),
          plan.scratch()};
}

std::string sbatch_lines(const JobSize& size) {
  const Index per_node = ceil_div(size.tasks, size.nodes);
  const auto mebibytes = [&](double each) { return std::ceil(each * real(per_node) / real(mebibyte)); };
  return fmt::format(
      "\n#SBATCH --nodes={}\n#SBATCH --ntasks={}\n#SBATCH --cpus-per-task={}\n#SBATCH --mem={:.0f}M\n{}\n",
      size.nodes, size.tasks, size.threads, mebibytes(size.memory / usable_share),
      size.scratch > 0
          ? fmt::format(
                "#SBATCH --tmp={:.0f}M\n# That is scratch on each node: name its folder with --scratch.",
                mebibytes(size.scratch))
          : "# No scratch is needed.");
}

std::string sbatch_lines(const runtime::Machine& machine, double memory, double scratch) {
  const int ranks = machine.comm().size();
  return sbatch_lines(
      {ceil_div(ranks, machine.share().node_ranks), ranks, machine.threads(), memory, scratch});
}

}  // namespace eofkit::analysis
