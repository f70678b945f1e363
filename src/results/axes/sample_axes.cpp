#include "results/axes/sample_axes.hpp"

#include <cmath>
#include <map>

#include "core/text.hpp"

namespace eofkit::results {

using dataset::Sample;

SampleAxes::SampleAxes(const dataset::Field& field, const dataset::Timeline& timeline, const Naming& naming) {
  const std::span<const Sample> samples = timeline.samples;
  // A time is told by its milliseconds, and by how often a member has had it before.
  using Time = std::pair<double, Index>;
  std::vector<Time> keys;
  keys.reserve(samples.size());
  std::vector<Index> members;
  for (const Sample& sample : samples) {
    const bool starts_member = members.empty() || members.back() != sample.member;
    if (starts_member) members.push_back(sample.member);
    const double when = std::round(1e3 * sample.instant);
    keys.emplace_back(when, !starts_member && keys.back().first == when ? keys.back().second + 1 : 0);
  }
  const auto key_of = [&](Index i) { return keys[i]; };
  std::vector<Index> times = offsets_of({0, std::ssize(samples)});  // The first sample of each.
  std::ranges::sort(times, {}, [&](Index i) { return std::pair(keys[i], i); });
  times.erase(std::unique(times.begin(), times.end(), [&](Index a, Index b) { return keys[a] == keys[b]; }),
              times.end());
  places_.reserve(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    places_.push_back((std::ranges::lower_bound(times, keys[i], {}, key_of) - times.begin()) *
                          std::ssize(members) +
                      (std::ranges::lower_bound(members, samples[i].member) - members.begin()));
  }

  const std::string& dimension = field.variable.dimensions[field.sample_axis.position];
  series_ = {.dimensions = {naming(dimension.empty() ? "time" : dimension)}, .shape = {std::ssize(times)}};
  if (timeline.has_values) add_time(field, timeline, times, naming);
  if (!field.member_dimensions.empty()) add_members(field, members, naming);
  if (volume(series_.shape) > std::ssize(samples))
    series_.attributes.set("_FillValue", ValueType::float64, {cf::default_real_fill});
}

void SampleAxes::add_time(const dataset::Field& field, const dataset::Timeline& timeline,
                          std::span<const Index> times, const Naming& naming) {
  const Variable* source = !field.input.time_axis
                               ? cf::time_coordinate(field.schema, field.variable, field.sample_axis.position)
                               : nullptr;
  Variable time = source == nullptr ? Variable{.name = series_.dimensions[0]}
                                    : dataset::decoded(naming.translated(*source));
  // The time that forecasts are valid for takes the place of their start.
  if (const Variable* own = field.schema.coordinate(field.variable.dimensions[field.sample_axis.position]);
      own != nullptr && cf::is_reference_time(*own))
    time.name = series_.dimensions[0];
  time.dimensions = series_.dimensions;
  time.shape = series_.shape;
  for (const char* stale : {"units", "calendar", "time_origin", "climatology"}) time.attributes.erase(stale);
  // Readers refuse a whole file over time units that they cannot decode.
  const bool is_misleading = !timeline.calendar && cf::TimeUnits::resembles(timeline.units);
  if (!timeline.units.empty())
    time.attributes.set(is_misleading ? "undecoded_units" : "units", timeline.units);
  if (!timeline.calendar_name.empty()) {
    time.attributes.set(is_misleading ? "undecoded_calendar" : "calendar", timeline.calendar_name);
  } else if (timeline.calendar) {
    time.attributes.set("calendar", "standard");
  }
  if (timeline.calendar && time.attributes.find("standard_name") == nullptr)
    time.attributes.set("standard_name", "time");
  if (time.name != series_.dimensions[0]) series_.attributes.set("coordinates", time.name);

  HeldVariable edges;
  std::vector<double> values;
  values.reserve(times.size());
  for (const Index i : times) {
    const Sample& sample = timeline.samples[i];
    values.push_back(sample.value);
    if (timeline.has_bounds)
      edges.values.insert(edges.values.end(), {sample.lower_bound, sample.upper_bound});
  }
  const Variable* bounds = source == nullptr ? nullptr : cf::bounds_of(field.schema, *source);
  edges.variable = {.name = naming(bounds == nullptr ? time.name + "_bounds" : bounds->name),
                    .dimensions = bounds == nullptr
                                      ? std::vector<std::string>{series_.dimensions[0], "time_edge"}
                                      : naming.translated(*bounds).dimensions,
                    .shape = {std::ssize(times), 2}};
  edges.variable.dimensions[0] = series_.dimensions[0];
  if (timeline.has_bounds) time.attributes.set("bounds", edges.variable.name);
  coordinates_.push_back({std::move(time), std::move(values)});
  if (timeline.has_bounds) coordinates_.push_back(std::move(edges));
}

std::vector<std::string> SampleAxes::names() const {
  std::vector<std::string> all = series_.dimensions;
  for (const HeldVariable& held : coordinates_) all.push_back(held.variable.name);
  return all;
}

void SampleAxes::add_members(const dataset::Field& field, std::span<const Index> members,
                             const Naming& naming) {
  // Several axes become one, since the members need not fill their product.
  std::vector<std::string> names;
  for (const std::string& dimension : field.member_dimensions) names.push_back(naming(dimension));
  series_.dimensions.push_back(join(names, "_"));
  series_.shape.push_back(std::ssize(members));
  for (std::size_t d = 0; d < names.size(); ++d) {
    const Variable* source = field.schema.find(field.member_dimensions[d]);
    HeldVariable labels{source == nullptr || !is_numeric(source->type)
                            ? Variable{.name = names[d]}
                            : dataset::decoded(naming.translated(*source))};
    labels.variable.dimensions = {series_.dimensions.back()};
    labels.variable.shape = {std::ssize(members)};
    if (labels.variable.attributes.find("long_name") == nullptr)
      labels.variable.attributes.set("long_name", "member");
    if (field.timeline.has_names(d))
      labels.variable.attributes.set("labels", join(field.timeline.member_names[d], "\n"));
    for (const Index member : members) labels.values.push_back(field.timeline.members[member][d]);
    coordinates_.push_back(std::move(labels));
  }
  if (names.size() > 1)
    series_.attributes.set(
        "coordinates", std::string(trim(series_.attributes.text("coordinates") + " " + join(names, " "))));
}

Variable SampleAxes::variable(const std::string& name) const {
  Variable result = series_;
  result.name = name;
  return result;
}

std::vector<double> SampleAxes::arranged(std::span<const double> rows, Index width) const {
  std::vector<double> values(volume(series_.shape) * width, cf::default_real_fill);
  for (Index i = 0; i < std::ssize(places_); ++i)
    std::copy_n(&rows[i * width], width, &values[places_[i] * width]);
  return values;
}

}  // namespace eofkit::results
