#include "dataset/time/file_times.hpp"

#include "core/text.hpp"

namespace eofkit::dataset {

FileTimes read_times(const FieldView& file, const std::string& path) {
  const Schema& schema = file.view.schema();
  FileTimes times{path, file.variable().shape[file.axis.position] / std::ssize(file.ensemble.members),
                  file.ensemble.members};
  times.names = file.ensemble.names;
  for (std::size_t d = 0; d < times.names.size(); ++d) {
    if (times.names[d] == file_axis && file.ensemble.dimensions[d] == file_axis)
      times.names[d] = join(split(path, "\n"), " ");
  }
  const Variable* coordinate = cf::time_coordinate(schema, file.variable(), file.axis.position);
  if (coordinate == nullptr || coordinate->shape[0] != times.count) return times;
  times.units = coordinate->attributes.text("units");
  times.calendar = coordinate->attributes.text("calendar");
  if (times.calendar.empty()) times.calendar = coordinate->attributes.text("calendar_type");
  if (times.calendar.empty()) times.calendar = schema.attributes.text("config_calendar_type");
  times.values = file.view.values(*coordinate);
  times.is_float32 = coordinate->type == ValueType::float32;
  times.is_climatology = coordinate->attributes.has("climatology");
  const std::string methods = file.variable().attributes.text("cell_methods");
  times.is_mean = methods.find("time: mean") != std::string::npos;
  const Variable* bounds = cf::bounds_of(schema, *coordinate);
  if (bounds == nullptr) times.lost_bounds = coordinate->attributes.text("bounds");
  if (bounds == nullptr || bounds->shape[1] != 2) return times;
  times.bounds = file.view.values(*bounds);
  times.bounds_units = bounds->attributes.text("units");
  return times;
}

std::optional<cf::TimeUnits> FileTimes::time_units() const {
  // Each of many thousands of files is asked several times, and most have the units of the one before.
  thread_local std::pair<std::string, std::string> latest_texts;
  thread_local std::optional<cf::TimeUnits> latest;
  if (values.empty()) return std::nullopt;
  if (units != latest_texts.first || calendar != latest_texts.second) {
    const auto known = cf::parse_calendar(calendar);
    latest = known ? cf::TimeUnits::parse(units, *known) : std::nullopt;
    latest_texts = {units, calendar};
  }
  return latest;
}

std::string FileTimes::why_undated() const {
  if (values.empty()) return "there is no time coordinate";
  const auto parsed = time_units();
  if (!parsed && !cf::parse_calendar(calendar))
    return fmt::format("the calendar '{}' is not known", calendar);
  if (units.empty()) return "the times have no units, and so give no dates";
  if (!parsed) return fmt::format("the time units '{}' give no dates", units);
  const auto is_date = [&](double value) { return parsed->decode(value).has_value(); };
  return std::ranges::all_of(values, is_date) ? "" : "some time values are missing or are not dates";
}

void impose_time_axis(std::span<FileTimes> files, spec::Given<cf::TimeAxis> axis) {
  if (axis.calendar.empty() && cf::parse_calendar(files[0].calendar)) axis.calendar = files[0].calendar;
  if (const cf::Calendar calendar = cf::parse_calendar(axis.calendar).value();
      !cf::TimeUnits::parse(axis.units, calendar))
    throw input_error("{} starts on a date that is not in the {} calendar.", axis.words,
                      cf::name_of(calendar));
  std::map<Member, Index> counts;  // Of each member's times so far.
  for (FileTimes& file : files) {
    if (file.why_undated().empty() && std::ranges::adjacent_find(file.values) == file.values.end())
      throw input_error("{} has dates of its own, in '{}'. Leave <time-axis> out.", file.path, file.units);
    file = {file.path, file.count, file.members, axis.units, axis.calendar};
    for (Index t = 0; t < file.count; ++t)
      file.values.push_back(axis.step * real(counts[file.members[0]] + t));
    for (const Member& member : file.members) counts[member] += file.count;
  }
}

}  // namespace eofkit::dataset
