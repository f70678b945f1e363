// What --filter means for the samples of a timeline: its weights, and the samples that it can give.
#pragma once

#include "dataset/time/timeline.hpp"
#include "spec/preparation.hpp"

namespace eofkit::transform {

/// In seconds: the mean of the steps that are no holes, without the round-off of their stamps. Calendar
/// months and years are the mean ones. It is 0 without dates.
[[nodiscard]] double step_length(const dataset::Timeline& timeline);

/// The runs of samples between holes and seams. Throws an input error that blames `option` for uneven steps.
[[nodiscard]] std::vector<Range> even_pieces(const dataset::Timeline& timeline, std::string_view option);

/// Throws an input error that blames `option` if the period has a unit, and the timeline no dates.
[[nodiscard]] double period_in_steps(cf::FilterPeriod period, const dataset::Timeline& timeline,
                                     std::string_view option);

/// Those of a low-pass filter, from −`width` to `width`. They sum to about 1.
[[nodiscard]] std::vector<double> lanczos_weights(double period, Index width);

/// The filter of Duchon (1979). Errors give the cause; the caller adds the field's name.
class Lanczos {
 public:
  /// The preparation has a filter. Throws an input error unless the timeline's steps are even, can show its
  /// periods, and somewhere fill its window.
  Lanczos(const spec::Preparation& preparation, const dataset::Timeline& timeline, Journal& journal);

  /// The steps to each side.
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] Index window() const { return 2 * width_ + 1; }
  /// As `step_length` gives it.
  [[nodiscard]] double step() const { return step_; }
  /// Whether the weights sum to 1. Otherwise they sum to 0.
  [[nodiscard]] bool keeps_mean() const { return longest_ == 0; }
  [[nodiscard]] std::vector<double> weights() const;

  /// For each sample, whether its window crosses no end, hole or seam between members. The timeline may have
  /// lost samples since this was made. Throws an input error if none is left.
  [[nodiscard]] std::vector<bool> whole_windows(const dataset::Timeline& timeline, Journal& journal) const;

 private:
  void choose_periods(const spec::Preparation& preparation, const dataset::Timeline& timeline);
  /// Throws an input error unless a piece is long enough for this width.
  void require_window(double width, std::span<const Range> pieces) const;

  std::string words_;
  double step_;
  double shortest_ = 0;  ///< In steps, as is the next. It is 0 for an open end.
  double longest_ = 0;
  Index width_ = 0;
};

}  // namespace eofkit::transform
