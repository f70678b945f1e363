#include "transform/series_filter.hpp"

#include <cmath>

namespace eofkit::transform {

SeriesFilter::SeriesFilter(const Sampling& sampling)
    : unfiltered_samples_(std::ssize(sampling.unfiltered().samples)),
      width_(sampling.filter().value().width()),
      keeps_mean_(sampling.filter().value().keeps_mean()),
      sums_(sampling.filter().value().weights(), unfiltered_samples_) {
  for (const Index place : sampling.unfiltered_places()) {
    if (runs_.empty() || runs_.back().end != place) runs_.push_back({place, place});
    ++runs_.back().end;
  }
}

double SeriesFilter::bytes(const Sampling& sampling, Index threads) {
  const std::optional<Lanczos>& filter = sampling.filter();
  return filter ? linalg::SlidingSums::bytes(filter->window(), std::ssize(sampling.unfiltered().samples),
                                             threads)
                : 0;
}

Index SeriesFilter::gaps_in_samples(std::span<const double> series) const {
  Index gaps = 0;
  for (const Range run : runs_)
    gaps +=
        std::ranges::count_if(series.subspan(run.begin, run.size()), [](double x) { return std::isnan(x); });
  return gaps;
}

std::span<double> SeriesFilter::apply(std::span<const double> series, double level, bool keeps_gaps,
                                      Workspace& workspace) const {
  // The sums of windows that cross a hole or a seam are among those that are left out.
  const std::span<double> sums = sums_.of(series, level, workspace);
  for (Index i = 0; i < std::ssize(sums) && keeps_gaps; ++i)
    sums[i] = std::isnan(series[i + width_]) ? NAN : sums[i];
  const Index first = runs_[0].begin - width_;
  auto end = sums.begin() + first;
  for (const Range run : runs_) {
    const std::span<double> own = sums.subspan(run.begin - width_, run.size());
    end = end == own.begin() ? own.end() : std::ranges::copy(own, end).out;
  }
  return {sums.begin() + first, end};
}

}  // namespace eofkit::transform
