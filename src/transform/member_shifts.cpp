#include "transform/member_shifts.hpp"

#include <cmath>

namespace eofkit::transform {
namespace {

std::vector<Range> runs_of_members(std::span<const Index> members) {
  std::vector<Range> runs;
  for (Index i = 0; i < std::ssize(members); ++i) {
    if (i == 0 || members[i] != members[i - 1]) runs.push_back({i, i});
    ++runs.back().end;
  }
  return runs;
}

/// By least squares on the valid values. Without times it is level.
class FittedLine {
 public:
  FittedLine(std::span<const double> values, std::span<const double> times, Range own) : times_(times) {
    double count = 0;
    double squares = 0;
    double products = 0;
    for (Index i = own.begin; i < own.end; ++i) {
      if (std::isnan(values[i])) continue;
      const double offset = time_at(i) - time_;
      time_ += offset / ++count;
      value_ += (values[i] - value_) / count;
      squares += offset * (time_at(i) - time_);
      products += offset * (values[i] - value_);
    }
    slope_ = squares > 0 ? products / squares : 0;
  }

  [[nodiscard]] double at(Index i) const { return value_ + slope_ * (time_at(i) - time_); }

 private:
  [[nodiscard]] double time_at(Index i) const { return times_.empty() ? 0 : times_[i]; }

  std::span<const double> times_;
  double time_ = 0;  ///< The mean, as is the next.
  double value_ = 0;
  double slope_ = 0;
};

}  // namespace

MemberShifts::MemberShifts(const cf::AnnualCycle& kind, std::span<const Cycle::Part> parts,
                           std::span<const Index> member_of_part, std::span<const Index> member_of_sample)
    : samples_(runs_of_members(member_of_sample)) {
  for (const Range own : runs_of_members(member_of_part))
    cycles_.emplace_back(own, Cycle(kind, {parts.begin() + own.begin, parts.begin() + own.end}));
}

void MemberShifts::share_cycle(const Cycle& common, PartValues& values, Workspace& workspace) const {
  const auto note_gaps = [&] {
    values.is_complete = std::ranges::none_of(values.means, [](double value) { return std::isnan(value); });
  };
  workspace.own.resize(common.terms());
  workspace.common.resize(common.terms());
  common.fit(values, workspace.common, workspace.cycle);
  note_gaps();
  for (const auto& [parts, cycle] : cycles_) {
    const PartValues own = {
        values.means.subspan(parts.begin, parts.size()), {}, values.origin, values.is_complete};
    cycle.fit(own, workspace.own, workspace.cycle);
    std::ranges::transform(workspace.own, workspace.common, workspace.own.begin(), std::minus());
    cycle.remove(own, workspace.own, workspace.cycle);
  }
  note_gaps();
}

void MemberShifts::share_line(std::span<double> samples, std::span<const double> times) const {
  const FittedLine common(samples, times, {0, std::ssize(samples)});
  for (const Range own : samples_) {
    const FittedLine line(samples, times, own);
    for (Index i = own.begin; i < own.end; ++i) samples[i] -= line.at(i) - common.at(i);
  }
}

}  // namespace eofkit::transform
