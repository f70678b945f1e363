#include "solve/cross/driver.hpp"

#include <cmath>

#include "core/text.hpp"
#include "solve/dispatcher.hpp"
#include "solve/driver.hpp"

namespace eofkit::solve::cross {
namespace {

struct SavedModes {
  Index most = 0;
  double goal = 0;
  double tolerance = 0;
  Covariance found;

  void serialize(auto& archive) { archive(most, goal, tolerance, found); }
};

/// A space grown from a block holds no more copies of a value than that has vectors. Further copies of the
/// last value would change nothing.
bool may_miss_copies(const std::vector<double>& values, Index block, Index count, double tolerance) {
  const double close = 1 - std::sqrt(std::max(10 * tolerance, 1e-12));
  const double last = std::ssize(values) == count ? values.back() : 0;
  for (Index j = 0; j + block <= std::ssize(values); ++j) {
    if (values[j + block - 1] >= close * values[j] && last < (1 - 10 * tolerance) * values[j]) return true;
  }
  return false;
}

}  // namespace

std::pair<double, double> least_and_useful_bytes(const Extents& shape, Solver wanted, Index count) {
  const auto iteration_within = [&](double bytes) {
    return iteration_cost(shape, count, basis_size(shape, count, usual_block(count), bytes));
  };
  const Cost factoring = factoring_cost(shape, count);
  const Cost lean = iteration_within(0);
  const Cost ample = iteration_within(HUGE_VAL);
  if (wanted == Solver::gram || !lean.is_possible) return {factoring.bytes, factoring.bytes};
  if (wanted == Solver::block) return {lean.bytes, ample.bytes};
  const double least = factoring.is_possible ? std::min(lean.bytes, factoring.bytes) : lean.bytes;
  return {least, prefers_factoring(factoring, ample) ? factoring.bytes : ample.bytes};
}

Driver::Driver(Side& left, Side& right, std::span<const Index> labels, const SvdOptions& options,
               Index spare_bytes, parallel::Progress& progress)
    : left_(left),
      right_(right),
      labels_(labels),
      options_(options),
      progress_(progress),
      shape_{.narrow_rows = std::min(left.op().rows(), right.op().rows()),
             .wide_rows = std::max(left.op().rows(), right.op().rows()),
             .columns = left.op().columns(),
             .ranks = left.op().comm().size(),
             .threads = left.op().comm().reduced<Index>(left.op().pool().size(), parallel::Reduce::max),
             .holds_gram = left.op().holds_gram() || right.op().holds_gram(),
             .keeps_progress = progress.is_on()},
      spare_bytes_(real(left.op().comm().reduced(spare_bytes, parallel::Reduce::min))),
      most_(std::min(most_modes(options), shape_.largest_rank())),
      goal_(options.variance > 0 ? options.variance : 1) {
  // Saved work is dropped if it was for other matrices. Only the order of the sums depends on the ranks.
  const std::vector<double> norms = {left.squared_norm(), right.squared_norm()};
  if (!std::ranges::equal(progress.recall<std::vector<double>>("cross norms").value_or(norms), norms,
                          [](double saved, double norm) { return std::abs(saved / norm - 1) < 1e-11; })) {
    progress.forget(saved_space);
    progress.forget("cross modes");
  }
  progress.keep("cross norms", norms);
}

bool Driver::fits(const Cost& cost) const { return cost.is_possible && cost.bytes <= spare_bytes_; }

/// Besides one for the finish.
Index Driver::passes_left() const {
  return most_passes(options_) - 1 - std::max(left_.op().passes(), right_.op().passes());
}

void Driver::keep(const Covariance& found) {
  progress_.forget(saved_space);
  if (progress_.is_on()) progress_.keep("cross modes", SavedModes{most_, goal_, options_.tolerance, found});
  progress_.save();
}

Covariance Driver::solve() {
  std::optional<SavedModes> saved = progress_.recall<SavedModes>("cross modes");
  if (saved && saved->most == most_ && saved->goal == goal_ && saved->tolerance <= options_.tolerance)
    return std::move(saved->found);
  Covariance found = solve_afresh();
  keep(found);
  return found;
}

Covariance Driver::solve_afresh() {
  // With a goal, each stage looks for twice as many modes as the last.
  Index count = goal_ < 1 ? std::min(first_modes(options_), most_) : most_;
  count = std::clamp(progress_.recall<Index>("cross count").value_or(count), count, most_);
  for (;; count = std::min(2 * count, most_)) {
    progress_.keep("cross count", count);
    std::optional<Triplets> modes = leading_modes(count);
    if (!modes) return by_factors();
    if (modes->size() == 0) return {.solver = Solver::block};
    const Total total = total_beside(left_, right_, *modes, labels_, progress_);
    const Index needed = goal_ < 1 ? count_covering(modes->values, goal_ * total.value) : most_;
    if (needed > count && modes->size() == count && count < most_) continue;
    modes->truncate(std::min(needed, modes->size()));
    return {std::move(*modes), total, Solver::block};
  }
}

std::optional<Triplets> Driver::leading_modes(Index count) {
  const Cost factoring = factoring_cost(shape_, count);
  const bool may_factor = options_.solver == Solver::automatic && fits(factoring);
  if (options_.solver == Solver::gram || (may_factor && shape_.holds_gram)) return std::nullopt;
  for (Index block = usual_block(count);; block *= 2) {
    const BasisSize size = basis_size(shape_, count, block, spare_bytes_);
    const Cost cost = iteration_cost(shape_, count, size);
    const Cost ample = iteration_cost(shape_, count, basis_size(shape_, count, block, HUGE_VAL));
    if (!cost.is_possible || (may_factor && (!fits(cost) || prefers_factoring(factoring, ample))))
      return std::nullopt;
    if (!fits(cost)) refuse(cost, count);

    // A flat spectrum gets as long as factors would take. The first block and the total take a pass each.
    const Index allowed = passes_left() - 2;
    const double patience = may_factor ? factoring.flops / step_flops(shape_, size) : HUGE_VAL;
    const auto steps = static_cast<Index>(std::min(real(allowed), patience));
    Iterated outcome = iterate(left_, right_, {count, size, 0.7 * options_.tolerance, steps}, progress_);
    if (!outcome.modes && steps >= allowed) throw out_of_passes(options_, outcome.residual);
    if (!outcome.modes || !may_miss_copies(outcome.modes->values, block, count, options_.tolerance))
      return std::move(outcome.modes);
  }
}

Covariance Driver::by_factors() {
  const Index count = goal_ < 1 ? std::min(first_modes(options_), most_) : most_;
  if (const Cost cost = factoring_cost(shape_, count); !fits(cost)) refuse(cost, count);
  if (passes_left() < 1) throw out_of_passes(options_, HUGE_VAL);
  auto [modes, total] = solve_by_factors(left_, right_, shape_, most_, goal_);
  return {std::move(modes), total, Solver::gram};
}

void Driver::clean(Covariance& found, double residual) {
  if (passes_left() < ceil_div(found.modes.size(), Side::widest_pass))
    throw out_of_passes(options_, residual);
  clear_rounding(left_, right_, found.modes);
}

bool Driver::polish(Covariance& found, double residual) {
  const Index count = found.modes.size();
  const BasisSize size = basis_size(shape_, count, count, spare_bytes_);
  if (!fits(iteration_cost(shape_, count, size))) return false;
  const Iteration iteration = {count, size, 0.05 * options_.tolerance, passes_left() - 1, found.modes.right};
  Iterated outcome = iterate(left_, right_, iteration, progress_);
  if (!outcome.modes) throw out_of_passes(options_, residual);
  if (outcome.modes->size() < count) return false;
  found.modes = std::move(*outcome.modes);
  keep(found);
  return true;
}

void Driver::refuse(const Cost& cost, Index count) const {
  const std::string other = options_.solver == Solver::gram ? phrase(" with <solver block>") : "";
  if (!cost.is_possible) {
    throw parallel::SharedError(input_error("{} are too many to factor. Ask for fewer modes{}.",
                                            counted(shape_.columns, "sample"), other));
  }
  throw parallel::SharedError(input_error(
      "solving for {} needs {} on each rank, and only {} is left. Raise <memory>, or ask for fewer modes{}.",
      counted(count, "coupled mode"), byte_size(cost.bytes), byte_size(spare_bytes_), other));
}

}  // namespace eofkit::solve::cross
