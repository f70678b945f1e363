// Time that is not yet a numeric coordinate along a dimension.

#include <cmath>
#include <numeric>

#include "cf/axes.hpp"
#include "cf/time/time_units.hpp"
#include "core/text.hpp"
#include "dataset/views/adaptors.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::dataset {
namespace {

/// The variable of strings along `dimension` whose name passes the test.
const Variable* strings_along(const Schema& schema, const std::string& dimension,
                              bool (*is_named)(std::string_view)) {
  return schema.find_if([&](const Variable& variable) {
    return variable.type == ValueType::character && variable.rank() == 2 &&
           variable.dimensions[0] == dimension && is_named(lower(base_name(variable.name)));
  });
}

/// MPAS names its calendar among the global attributes.
std::string calendar_name(const Schema& schema, const Variable& dates) {
  for (const std::string& name :
       {dates.attributes.text("calendar"), schema.attributes.text("config_calendar_type"),
        schema.attributes.text("calendar")}) {
    if (!name.empty()) return name;
  }
  return "standard";
}

/// Empty unless every string is a date.
std::vector<cf::Instant> parse_dates(const View& view, const Variable& dates, cf::Calendar calendar) {
  std::vector<cf::Instant> instants;
  for (const std::string& text : read_strings(*view.open(dates.name), dates)) {
    const auto instant = cf::parse_timestamp(text, calendar);
    if (!instant) return {};
    instants.push_back(*instant);
  }
  return instants;
}

/// A step runs from `starts` to `ends`, which are the same variable where it is an instant.
bool decode(View& view, const Variable& starts, const Variable& ends) {
  const auto calendar = cf::parse_calendar(calendar_name(view.schema(), starts));
  if (!calendar) return false;
  const std::vector<cf::Instant> first = parse_dates(view, starts, *calendar);
  const std::vector<cf::Instant> last = parse_dates(view, ends, *calendar);
  if (first.empty() || first.size() != last.size()) return false;

  const Index year = std::max<Index>(1, cf::date_at(*calendar, first[0]).year);
  const cf::Instant origin = real(cf::day_number(*calendar, {year})) * cf::seconds_per_day;
  std::vector<double> middles;
  std::vector<double> edges;
  for (std::size_t i = 0; i < first.size(); ++i) {
    middles.push_back(std::midpoint(first[i], last[i]) - origin);
    edges.insert(edges.end(), {first[i] - origin, last[i] - origin});
  }
  const std::string dimension = starts.dimensions[0];
  Variable time{.name = dimension, .dimensions = {dimension}, .shape = {std::ssize(first)}};
  time.attributes.set("units", fmt::format("seconds since {:04}-01-01 00:00:00", year));
  time.attributes.set("calendar", std::string(cf::name_of(*calendar)));
  if (starts.name != ends.name) {
    time.attributes.set("bounds", dimension + "_bnds");
    view.hold({.name = dimension + "_bnds", .dimensions = {dimension, "bnds"}, .shape = {time.shape[0], 2}},
              edges);
  }
  view.hold(std::move(time), middles);
  return true;
}

/// A variable's values along `dimension`, or its one value, if no other dimension leaves a choice.
std::vector<double> along(const View& view, const Variable& variable, const std::string& dimension,
                          const std::map<std::string, Index>& single_indices) {
  Box box = whole(variable.shape);
  for (Index d = 0; d < variable.rank(); ++d) {
    if (variable.dimensions[d] == dimension || variable.shape[d] == 1) continue;
    const auto chosen = single_indices.find(variable.dimensions[d]);
    if (chosen == single_indices.end()) return {};
    box[d] = {chosen->second, chosen->second + 1};
  }
  return view.values(variable, box);
}

void add_leading_axis(View& view, Variable variable, const std::string& dimension) {
  variable.dimensions = with(variable.dimensions, 0, dimension);
  variable.shape = with<Index>(variable.shape, 0, 1);
  if (!variable.chunks.empty()) variable.chunks = with<Index>(variable.chunks, 0, 1);
  view.put(variable, derived(view.opener(variable.name),
                             [](const auto& source, const Box& box, auto values, auto& workspace) {
                               source.read(without(box, 0), values, workspace);
                             }));
}

}  // namespace

void decode_text_dates(View& view, const std::string& field, Remarks& remarks) {
  const Variable variable = view[field];
  for (Index axis = 0; axis < variable.rank() && variable.has_named_dimensions(); ++axis) {
    const Schema& schema = view.schema();
    const std::string& dimension = variable.dimensions[axis];
    const Variable* starts =
        strings_along(schema, dimension, [](auto name) { return name.starts_with("xtime_start"); });
    const Variable* ends =
        strings_along(schema, dimension, [](auto name) { return name.starts_with("xtime_end"); });
    if (starts == nullptr || ends == nullptr) {
      starts = ends = strings_along(schema, dimension, [](auto name) {
        return name.starts_with("xtime") || is_one_of(name, {"time", "times", "date", "dates", "datetime",
                                                             "timestamp", "valid_time", "time_str"});
      });
    }
    const Variable* numeric = starts == nullptr ? nullptr : cf::time_coordinate(schema, variable, axis);
    const bool has_dates =
        numeric != nullptr && cf::TimeUnits::parse(numeric->attributes.text("units"), cf::Calendar::standard);
    if (starts == nullptr || (has_dates && numeric->type != ValueType::float32)) continue;  // Text is exact.
    const std::string remark = fmt::format("Dates are read from the text in {}.", starts->name);
    if (decode(view, Variable(*starts), Variable(*ends))) remarks.push_back(remark);
  }
}

void find_valid_times(View& view, const std::string& field,
                      const std::map<std::string, Index>& single_indices, Remarks& remarks) {
  const Schema& schema = view.schema();
  for (Index axis = 0; axis < view[field].rank(); ++axis) {
    const Variable* start = cf::time_coordinate(schema, view[field], axis);
    if (start == nullptr || !cf::is_reference_time(*start)) continue;
    const std::string dimension = start->dimensions[0];
    Variable valid = decoded(*start);
    std::vector<double> values;
    if (const Variable* stated = schema.resolve("valid_time", view[field]);
        stated != nullptr && is_numeric(stated->type) && stated->axis_of(dimension)) {
      valid.attributes = decoded(*stated).attributes;
      values = along(view, *stated, dimension, single_indices);
    }
    for (const Variable& lead : schema.variables) {
      if (!values.empty() || !is_numeric(lead.type) ||
          lead.attributes.text("standard_name") != "forecast_period")
        continue;
      const auto calendar =
          cf::parse_calendar(start->attributes.text("calendar")).value_or(cf::Calendar::standard);
      const auto units = cf::TimeUnits::parse(start->attributes.text("units"), calendar);
      const std::vector<double> leads = along(view, lead, dimension, single_indices);
      if (!units || leads.empty()) continue;
      valid.attributes = decoded(*start).attributes;
      values = view.values(*start);
      for (std::size_t t = 0; t < values.size(); ++t) {
        // Leads in months step through the calendar from each start.
        const auto origin = units->decode(values[t]);
        const auto from_start = cf::TimeUnits::parse(
            lead.attributes.text("units") + " since " + cf::format_instant(calendar, origin.value_or(0)),
            calendar);
        const auto instant =
            origin && from_start ? from_start->decode(leads[t % leads.size()]) : std::nullopt;
        values[t] = instant ? units->encode(*instant) : NAN;
      }
    }
    if (std::ssize(values) != valid.shape[0]) continue;
    valid.name = field.substr(0, field.rfind('/') + 1) + "valid_time";
    valid.chunks = {};
    for (const char* stale : {"bounds", "long_name"}) valid.attributes.erase(stale);
    valid.attributes.set("standard_name", "time");
    remarks.emplace_back("Each forecast is dated by the time that it is valid for.");
    return view.hold(std::move(valid), std::move(values));
  }
}

void add_time_axis(View& view, const std::string& field, const Variable* time) {
  const std::string dimension = time == nullptr ? "time" : time->name;
  if (time != nullptr) {
    const Variable* bounds = cf::bounds_of(view.schema(), *time);
    for (const Variable& variable : bounds == nullptr ? std::vector{*time} : std::vector{*time, *bounds})
      add_leading_axis(view, variable, dimension);
  }
  add_leading_axis(view, view[field], dimension);
}

}  // namespace eofkit::dataset
