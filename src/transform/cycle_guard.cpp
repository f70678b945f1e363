#include "transform/cycle_guard.hpp"

#include <algorithm>
#include <cmath>

namespace eofkit::transform {
namespace {

/// As if a harmonic were expected to be four or five times the size of the weather. It keeps those that a
/// short or one-sided record hardly shows from swinging far in its gaps.
constexpr double harmonic_damping = 0.05;

}  // namespace

CycleGuard::CycleGuard(cf::AnnualCycle cycle, std::vector<Cycle::Part> slots,
                       std::vector<Index> period_of_slot)
    : cycle_(std::move(cycle), std::move(slots), harmonic_damping),
      period_of_slot_(std::move(period_of_slot)),
      periods_(std::ranges::max(period_of_slot_) + 1) {}

void CycleGuard::apply(std::span<double> values, bool is_strict, Workspace& workspace) const {
  const auto is_gap = [](double value) { return std::isnan(value); };
  if (values.size() == period_of_slot_.size() && std::ranges::none_of(values, is_gap)) return;
  const auto origin = std::ranges::find_if_not(values, is_gap);
  if (origin == values.end()) return;

  std::vector<double>& slots = workspace.slots;
  slots.assign(values.begin(), values.end());
  slots.resize(period_of_slot_.size(), NAN);
  workspace.coefficients.resize(cycle_.terms());
  cycle_.fit({slots, {}, *origin}, workspace.coefficients, workspace.cycle);
  std::ranges::fill(slots, *origin);
  cycle_.remove({slots}, workspace.coefficients, workspace.cycle);  // The origin less g.

  workspace.periods.assign(periods_, {});
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    if (period_of_slot_[slot] == no_period) continue;
    Workspace::Period& period = workspace.periods[period_of_slot_[slot]];
    ++period.steps;
    if (is_gap(slots[slot])) continue;
    ++period.known;
    period.over_known -= slots[slot];
    if (slot >= values.size() || is_gap(values[slot])) continue;
    ++period.valid;
    period.over_valid -= slots[slot];
  }
  for (std::size_t step = 0; step < values.size(); ++step) {
    if (period_of_slot_[step] == no_period) continue;
    const Workspace::Period& period = workspace.periods[period_of_slot_[step]];
    values[step] += is_strict && period.known < period.steps
                        ? NAN
                        : period.over_known / real(period.known) - period.over_valid / real(period.valid);
  }
}

}  // namespace eofkit::transform
