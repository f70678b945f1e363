#include "results/report/series/series.hpp"

#include <cmath>
#include <complex>

#include "core/stop.hpp"
#include "dataset/grid/extent.hpp"
#include "dataset/views/values.hpp"
#include "results/report/series/power_spectrum.hpp"
#include "results/report/series/time_ticks.hpp"
#include "transform/lanczos.hpp"

namespace eofkit::html {
namespace {

constexpr Index most_curve_points = 4000;
constexpr Index most_points_in_all_curves = 40'000;
/// How many are read whole in one pass over the file.
constexpr std::size_t series_held = 8;

struct Summary {
  dataset::Extent extent;
  double sum = 0;
};

/// Calls `visit(step, values)` for each row of a variable with the series' shape, a block at a time. The
/// values are those of the `modes`, and a step counts the file's times and members.
void for_each_step(const dataset::Field& series, const std::string& name, std::span<const Index> modes,
                   const std::function<void(Index, std::span<const double>)>& visit) {
  const dataset::View view(series.grid_path);
  const Variable* pc = view.schema().find(name);
  if (pc == nullptr || pc->shape != view[series.variable.name].shape) throw results::incomplete(name);
  const auto array = view.open(name);
  const Range read = {modes.front(), modes.back() + 1};
  const BlockGrid blocks =
      BlockGrid::of_size(without(pc->shape, pc->rank() - 1), 64 * kibibyte / read.size());
  std::vector<double> chosen(modes.size());
  for (Index block = 0, step = 0; block < blocks.count(); ++block) {
    throw_if_stopped();
    const std::vector<double> values =
        dataset::read_values(*array, *pc, with(blocks.box(block), pc->rank() - 1, read));
    for (auto row = values.begin(); row != values.end(); row += read.size()) {
      std::ranges::transform(modes, chosen.begin(), [&](Index mode) { return row[mode - read.begin]; });
      visit(step++, chosen);
    }
  }
}

/// Modes × points. `point_of_time` has an entry for each of the file's times, which is -1 to skip it.
std::vector<Summary> summarise(const dataset::Field& series, const std::string& name,
                               std::span<const Index> modes, std::span<const Index> point_of_time,
                               Index points) {
  std::vector<Summary> summaries(modes.size() * points);
  for_each_step(series, name, modes, [&](Index step, std::span<const double> values) {
    const Index point = point_of_time[step / series.files[0].members];
    for (Index mode = 0; mode < std::ssize(modes); ++mode) {
      if (point < 0 || std::isnan(values[mode])) continue;
      Summary& summary = summaries[mode * points + point];
      summary.extent.add(values[mode]);
      summary.sum += values[mode];
    }
  });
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

/// For each of the `modes`, all its samples in the timeline's order.
std::vector<std::vector<double>> whole_series(const dataset::Field& series, const std::string& name,
                                              std::span<const Index> modes) {
  const std::span<const dataset::Sample> samples = series.timeline.samples;
  std::vector<Index> sample_of_step(volume(series.variable.shape) / series.selected_points, -1);
  for (Index i = 0; i < std::ssize(samples); ++i) sample_of_step[samples[i].step] = i;
  std::vector all(modes.size(), std::vector<double>(samples.size()));
  for_each_step(series, name, modes, [&](Index step, std::span<const double> values) {
    if (sample_of_step[step] < 0) return;
    for (std::size_t mode = 0; mode < modes.size(); ++mode) all[mode][sample_of_step[step]] = values[mode];
  });
  return all;
}

/// None if the steps are uneven.
std::vector<Range> pieces_of(const dataset::Timeline& timeline) {
  try {
    return transform::even_pieces(timeline, "A spectrum");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return {};
  }
}

Json describe_power(const PowerSpectrum& spectrum) {
  std::vector<double> rows;
  for (const SpectralBand& band : spectrum.bands)
    rows.insert(rows.end(), {band.frequency, band.power, band.red_noise, band.level, band.freedom});
  return {{"autocorrelation", spectrum.autocorrelation}, {"bands", packed(rows)}};
}

/// In radians: the phase of a complex series' covariance with itself one step earlier.
double mean_turn(std::span<const double> reals, std::span<const double> imaginaries,
                 std::span<const Range> pieces) {
  std::complex<double> sum;
  for (const Range piece : pieces) {
    for (Index t = piece.begin + 1; t < piece.end; ++t) {
      const auto turn =
          std::complex(reals[t], imaginaries[t]) * std::complex(reals[t - 1], -imaginaries[t - 1]);
      if (std::isfinite(turn.real())) sum += turn;
    }
  }
  return std::arg(sum);
}

/// Adds to the curves what needs every sample. Returns whether the steps are even, as they must be for that.
bool add_rhythms(const Series& series, std::span<const Index> modes, Json& curves) {
  const std::vector<Range> pieces = pieces_of(series.field.timeline);
  if (pieces.empty()) return false;
  for (std::size_t first = 0; first < modes.size(); first += series_held) {
    const auto group = modes.subspan(first, std::min(series_held, modes.size() - first));
    const auto reals = whole_series(series.field, series.field.variable.name, group);
    for (std::size_t i = 0; i < group.size(); ++i)
      curves[first + i]["power"] = describe_power(power_spectrum(reals[i], pieces));
    if (series.imaginary.empty()) continue;
    const auto imaginaries = whole_series(series.field, series.imaginary, group);
    for (std::size_t i = 0; i < group.size(); ++i)
      curves[first + i]["turn"] = mean_turn(reals[i], imaginaries[i], pieces);
  }
  return true;
}

Json describe_curves(const Series& series, std::span<const Index> modes, std::span<const Index> point_of_time,
                     Index points, bool has_range) {
  const auto curves_of = [&](const std::string& name) {
    const std::vector<Summary> summaries = summarise(series.field, name, modes, point_of_time, points);
    Json curves = Json::array();
    for (std::size_t i = 0; i < modes.size(); ++i)
      curves.push_back(describe_curve(std::span(summaries).subspan(i * points, points), has_range));
    return curves;
  };
  Json curves = curves_of(series.field.variable.name);
  Json overlays = series.overlay.empty() ? Json() : curves_of(series.overlay);
  for (std::size_t i = 0; i < modes.size(); ++i) {
    curves[i]["number"] = modes[i] + 1;
    if (!overlays.is_null()) curves[i]["overlay"] = std::move(overlays[i]);
  }
  return curves;
}

}  // namespace

Json describe_series(const Series& drawn, std::span<const Index> modes, Index sets,
                     std::vector<std::string>& reductions) {
  const dataset::Field& series = drawn.field;
  const dataset::Timeline& timeline = series.timeline;
  const Index members = series.files[0].members;
  const std::span<const dataset::Sample> times(timeline.samples.begin(), timeline.samples.size() / members);
  const Index run = ceil_div(
      std::ssize(times), std::min(most_curve_points, most_points_in_all_curves / std::ssize(modes)) / sets);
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

  Json curves = describe_curves(drawn, modes, point_of_time, points, run * members > 1);
  const bool is_even = add_rhythms(drawn, modes, curves);
  Json description = {{"times", times.size()},
                      {"members", members},
                      {"run", run},
                      {"isEven", is_even},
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
  description["step"] = transform::step_length(timeline);
  description["year"] = cf::mean_year(*timeline.calendar) * cf::seconds_per_day;
  for (const auto& [instant, label] :
       time_ticks(*timeline.calendar, times.front().instant, times.back().instant, timeline.usual_step))
    description["ticks"].push_back({{"value", instant}, {"label", label}});
  return description;
}

}  // namespace eofkit::html
