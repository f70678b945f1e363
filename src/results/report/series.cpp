#include "results/report/series.hpp"

#include <cmath>

#include "dataset/grid/extent.hpp"
#include "dataset/views/values.hpp"
#include "results/report/time_ticks.hpp"

namespace eofkit::html {
namespace {

constexpr Index most_curve_points = 4000;
constexpr Index most_points_in_all_curves = 40'000;

struct Summary {
  dataset::Extent extent;
  double sum = 0;
};

/// Modes × points. `point_of_time` has an entry for each of the file's times, which is -1 to skip it.
std::vector<Summary> summarise(const dataset::Field& series, Index modes,
                               std::span<const Index> point_of_time, Index points) {
  const dataset::View view(series.grid_path);
  const Variable& pc = view[series.variable.name];
  const auto array = view.open(pc.name);
  const Shape samples = without(pc.shape, pc.rank() - 1);
  const Index members = volume(samples) / samples[0];
  const BlockGrid blocks = BlockGrid::of_size(samples, 64 * kibibyte / modes);
  std::vector<Summary> summaries(modes * points);
  for (Index block = 0, sample = 0; block < blocks.count(); ++block) {
    const std::vector<double> values =
        dataset::read_values(*array, pc, with(blocks.box(block), pc.rank() - 1, Range{0, modes}));
    for (auto row = values.begin(); row != values.end(); row += modes, ++sample) {
      const Index point = point_of_time[sample / members];
      for (Index mode = 0; mode < modes; ++mode) {
        if (point < 0 || std::isnan(row[mode])) continue;
        Summary& summary = summaries[mode * points + point];
        summary.extent.add(row[mode]);
        summary.sum += row[mode];
      }
    }
  }
  return summaries;
}

Json describe_curve(std::span<const Summary> summaries, bool has_range) {
  std::vector<double> means;
  std::vector<double> lows;
  std::vector<double> highs;
  for (const auto& [extent, sum] : summaries) {
    means.push_back(sum / real(extent.selected));
    lows.push_back(extent.selected > 0 ? extent.least : NAN);
    highs.push_back(extent.selected > 0 ? extent.most : NAN);
  }
  Json curve = {{"means", packed(means)}};
  if (has_range) curve.update({{"lows", packed(lows)}, {"highs", packed(highs)}});
  return curve;
}

}  // namespace

Json describe_series(const dataset::Field& series, Index modes, Index sets,
                     std::vector<std::string>& reductions) {
  const dataset::Timeline& timeline = series.timeline;
  const Index members = series.files[0].members;
  const std::span<const dataset::Sample> times(timeline.samples.begin(), timeline.samples.size() / members);
  const Index run =
      ceil_div(std::ssize(times), std::min(most_curve_points, most_points_in_all_curves / modes) / sets);
  const Index points = ceil_div(std::ssize(times), run);
  if (run > 1) {
    reductions.push_back(fmt::format(
        "The series have {} times, and are drawn as the mean and the range of every {}.", times.size(), run));
  }

  const bool has_numbers =
      !timeline.calendar && timeline.has_values &&
      std::ranges::all_of(times, [](const auto& time) { return std::isfinite(time.value); });
  const auto position_of = [&](Index time) {
    return timeline.calendar ? times[time].instant : has_numbers ? times[time].value : real(time + 1);
  };
  const auto label_of = [&](Index time) {
    return timeline.calendar ? timeline.describe(times[time]) : fmt::format("{:.9g}", position_of(time));
  };
  std::vector<double> positions;
  std::vector<std::string> labels;
  std::vector<Index> point_of_time(volume(series.variable.shape) / series.selected_points / members, -1);
  for (Index point = 0; point < points; ++point) {
    const Range own = intersect({point * run, (point + 1) * run}, {0, std::ssize(times)});
    positions.push_back((position_of(own.begin) + position_of(own.end - 1)) / 2);
    labels.push_back(label_of(own.begin) + (own.size() > 1 ? " to " + label_of(own.end - 1) : ""));
    for (Index time = own.begin; time < own.end; ++time) point_of_time[times[time].step / members] = point;
  }

  const std::vector<Summary> summaries = summarise(series, modes, point_of_time, points);
  Json curves = Json::array();
  for (Index mode = 0; mode < modes; ++mode)
    curves.push_back(describe_curve(std::span(summaries).subspan(mode * points, points), run * members > 1));
  Json description = {{"times", times.size()},
                      {"members", members},
                      {"run", run},
                      {"span", label_of(0) + " to " + label_of(std::ssize(times) - 1)},
                      {"positions", positions},
                      {"labels", labels},
                      {"curves", std::move(curves)}};
  if (!timeline.calendar) {
    description["axis"] = has_numbers ? clipped(series.variable.dimensions[0], 40) : "sample";
    description["units"] = has_numbers ? clipped(timeline.units, 60) : "";
    return description;
  }
  description["calendar"] = cf::name_of(*timeline.calendar);
  for (const auto& [instant, label] :
       time_ticks(*timeline.calendar, times.front().instant, times.back().instant, timeline.usual_step))
    description["ticks"].push_back({{"value", instant}, {"label", label}});
  return description;
}

}  // namespace eofkit::html
