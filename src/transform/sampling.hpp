// What each step of an analysis is for: the climatology, one of the final samples, or both.
#pragma once

#include "cf/time/annual_cycle.hpp"
#include "cf/time/months.hpp"
#include "dataset/time/periods.hpp"
#include "transform/lanczos.hpp"
#include "transform/steps.hpp"

namespace eofkit::transform {

struct StepRole {
  static constexpr Index unused = -1;

  Index sample = unused;      ///< The final sample that it is, or that it is averaged into.
  Index unfiltered = unused;  ///< The same among the samples that enter the filter. Without one, `sample`.
  Index group = 0;            ///< Of the annual cycle.
  bool in_base = false;       ///< Whether the climatology is fitted to it.
  double duration = 0;        ///< The seconds that its sources cover.

  [[nodiscard]] bool is_needed() const { return unfiltered != unused || in_base; }
};

/// The same for all variables of an analysis. Errors give the cause; the caller adds the field's name.
class Sampling {
 public:
  Sampling() = default;
  /// `source` is the timeline that the steps were made from. The climatology is fitted unless the cycle of
  /// one is `given`. Throws an input error for a preparation that the steps cannot support.
  Sampling(const Steps& steps, const dataset::Timeline& source, const spec::Preparation& preparation,
           const std::optional<cf::AnnualCycle>& given, Journal& journal);

  [[nodiscard]] const dataset::Timeline& steps() const { return steps_; }
  [[nodiscard]] const std::vector<StepRole>& roles() const { return roles_; }
  [[nodiscard]] const dataset::Timeline& samples() const { return samples_; }
  [[nodiscard]] Index sample_count() const { return std::ssize(samples_.samples); }
  /// The steps or seasons that the trend is fitted to and that enter the filter. Without one, the samples.
  [[nodiscard]] const dataset::Timeline& unfiltered() const { return unfiltered_; }
  /// Of each sample, among those.
  [[nodiscard]] std::vector<Index> unfiltered_places() const;
  [[nodiscard]] const std::optional<Lanczos>& filter() const { return filter_; }
  /// It is `constant` only for the sake of a band mean. Elsewhere centring takes care of a plain mean.
  [[nodiscard]] const cf::AnnualCycle& cycle() const { return cycle_; }
  [[nodiscard]] bool has_seasons() const { return season_.has_value(); }

  /// The periods within which gaps would bring a cycle into the seasons' means, since the climatology leaves
  /// it there. Empty if there are none.
  [[nodiscard]] dataset::PeriodStart guarded_periods() const;

  /// The steps must have dates.
  [[nodiscard]] cf::Months months_in_base() const;

  /// Forgets the steps that are not needed, and returns a flag for each that there was.
  std::vector<bool> keep_needed_steps();
  /// Takes the steps with no value out of use, and with them the seasons that they leave incomplete. To
  /// the filter they are holes.
  void drop_empty_steps(std::span<const Index> step_has_value, Journal& journal);
  /// Keeps the samples whose flags are set. They still enter any filter.
  void drop_samples(const std::vector<bool>& is_kept);
  /// The same steps, with each that a season averages as a sample of its own, and no filter.
  [[nodiscard]] Sampling step_by_step() const;
  /// Whether a base period lies within the steps, give or take one.
  [[nodiscard]] static bool covers(const dataset::Timeline& steps, const spec::Given<cf::DateRange>& base);

 private:
  void choose_cycle(const spec::Preparation& preparation, const std::optional<cf::AnnualCycle>& given);
  void choose_base(const spec::Dates& base, Journal& journal);
  void check_base(const std::string& option) const;
  [[nodiscard]] std::vector<bool> samples_in(const cf::Months& months) const;
  void take_months(const spec::Given<cf::Months>& months);
  /// Takes the samples so far as the unfiltered ones, and keeps those that the filter gives.
  void apply_filter(Journal& journal);
  /// Makes the unfiltered samples the samples again.
  void undo_filter();
  void take_seasons(const dataset::Timeline& source, std::span<const Range> sources, Journal& journal);
  /// For each season, whether its steps cover each of its months.
  [[nodiscard]] std::vector<bool> covered_seasons() const;
  void keep_seasons(const std::vector<bool>& is_complete, Journal& journal);
  void keep_samples(const std::vector<bool>& is_kept);
  [[nodiscard]] cf::Date date_of(const dataset::Sample& sample) const;

  dataset::Timeline steps_;
  std::vector<StepRole> roles_;
  dataset::Timeline samples_;
  dataset::Timeline unfiltered_;
  std::optional<Lanczos> filter_;
  std::optional<spec::Given<cf::Months>> months_after_filter_;
  cf::AnnualCycle cycle_;
  std::optional<cf::Season> season_;
  double source_step_ = 0;
};

}  // namespace eofkit::transform
