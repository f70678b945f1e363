#include "methods/gap_pattern.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/box.hpp"
#include "core/random.hpp"

namespace eofkit::methods {
namespace {

constexpr double fewest_held_out = 200;
/// Where grafts give too few, one valid value in this many is held out. A prime does not keep step with the
/// months or the hours.
constexpr Index held_out_period = 29;

}  // namespace

HoldOut::HoldOut(std::span<const Index> gaps, Index rows) {
  const Index samples = std::ssize(gaps);
  const Index count = std::max({Index{1}, samples / 8, std::min<Index>(samples / 4, 16)});
  const RandomSequence random(0);
  std::vector<Index> by_gaps = offsets_of({0, samples});
  std::ranges::sort(by_gaps, {}, [&](Index t) { return std::pair(gaps[t], random.bits(t)); });
  std::vector<Index> clearest(by_gaps.begin(), by_gaps.begin() + count);
  std::ranges::sort(clearest, {}, [&](Index t) { return random.bits(samples + t); });

  const double stride = real(std::reduce(gaps.begin(), gaps.end())) / real(count);
  double passed = 0;
  double covered = 0;
  for (const Index cloudy : by_gaps) {
    for (passed += real(gaps[cloudy]);
         std::ssize(grafts_) < count && (real(std::ssize(grafts_)) + 0.5) * stride < passed;) {
      const Index clear = clearest[grafts_.size()];
      grafts_.push_back({clear, cloudy, 1 / real(gaps[cloudy])});
      covered += clear == cloudy ? 0 : real(gaps[cloudy]) * (1 - real(gaps[clear]) / real(rows));
    }
  }
  if (covered < fewest_held_out) grafts_.clear();
}

template <class Value>
void HoldOut::for_each(std::span<const Value> row, Index label,
                       const std::function<void(Index, double)>& visit) const {
  if (grafts_.empty()) {
    for (auto t = static_cast<Index>(RandomSequence(0).bits(label) % held_out_period); t < std::ssize(row);
         t += held_out_period) {
      if (!std::isnan(row[t])) visit(t, 1);
    }
    return;
  }
  // A cloudy point seldom has a value to hide, and has more than its share of the gaps.
  const Index valid =
      std::ranges::count_if(grafts_, [&](const Graft& graft) { return !std::isnan(row[graft.clear]); });
  for (const Graft& graft : grafts_) {
    if (std::isnan(row[graft.cloudy]) && !std::isnan(row[graft.clear]))
      visit(graft.clear, graft.weight / real(valid));
  }
}

template void HoldOut::for_each(std::span<const float>, Index,
                                const std::function<void(Index, double)>&) const;
template void HoldOut::for_each(std::span<const double>, Index,
                                const std::function<void(Index, double)>&) const;

/// Solves (v − given) + damping (1 − visible) Q v = 0 by the Thomas algorithm, where Q is the tridiagonal
/// precision of the autoregression. Where nothing is visible, the row is Q v = 0.
void bridge(std::span<double> series, std::span<const double> visible, const std::vector<bool>& follows,
            double damping) {
  const Index count = std::ssize(series);
  double products = 0;
  double squares = 0;
  for (Index t = 1; t < count; ++t) {
    const double weight = follows[t] ? visible[t] * visible[t - 1] : 0;
    products += weight * series[t] * series[t - 1];
    squares += weight * (series[t] * series[t] + series[t - 1] * series[t - 1]) / 2;
  }
  const double memory = squares > 0 ? std::clamp(products / squares, -0.999, 0.999) : 0;
  std::vector<double> upper(count);
  for (Index t = 0; t < count; ++t) {
    const double before = follows[t] ? memory : 0;
    const double after = t + 1 < count && follows[t + 1] ? memory : 0;
    const double data = visible[t] > 0 ? 1 : 0;
    const double prior = (visible[t] > 0 ? damping * (1 - visible[t]) : 1) / (1 - memory * memory);
    const double lower = t > 0 ? -prior * before : 0;
    const double pivot = data + prior * (1 - memory * memory + before * before + after * after) -
                         (t > 0 ? lower * upper[t - 1] : 0);
    upper[t] = -prior * after / pivot;
    series[t] = (data * series[t] - (t > 0 ? lower * series[t - 1] : 0)) / pivot;
  }
  for (Index t = count - 2; t >= 0; --t) series[t] -= upper[t] * series[t + 1];
}

}  // namespace eofkit::methods
