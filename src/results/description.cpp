// The facts are gathered once, as JSON, and the text is written from that.

#include "results/description.hpp"

#include <set>

#include <nlohmann/json.hpp>

#include "dataset/grid/extent.hpp"

namespace eofkit::results {
namespace {

using Json = nlohmann::ordered_json;

Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json facts_of(const Variable& variable, bool is_field) {
  return {{"name", variable.name},
          {"type", name_of(variable.type)},
          {"dimensions", variable.dimensions},
          {"shape", variable.shape},
          {"chunks", variable.chunks.empty() ? Json() : Json(variable.chunks)},
          {"compressed", variable.filtered},
          {"units", unless_empty(variable.attributes.text("units"))},
          {"long_name", unless_empty(variable.attributes.text("long_name"))},
          {"is_field", is_field}};
}

Json facts_of_axis(const dataset::Field& field, Index position) {
  const dataset::Axis& axis = field.grid.axes[position];
  const Index length = field.selection.cropped_length(position, axis.length);
  Json facts = {{"name", axis.dimension},
                {"length", length},
                {"role", cf::name_of(axis.role)},
                {"reason", unless_empty(axis.evidence)}};
  if (const Variable* latitude = field.schema.find(field.grid.latitude);
      latitude != nullptr && latitude->axis_of(axis.dimension)) {
    if (axis.role == cf::Role::other)
      facts["role"] = cf::holds_stations(field.schema, field.variable) ? "station" : "horizontal";
    if (axis.role == cf::Role::other) facts["reason"] = latitude->name + " runs along it";
  }
  if (axis.centres.empty()) return facts;
  const auto value = [&](Index entry) {
    return axis.levels.factor * axis.centres[field.selection.stored_index(position, axis.length, entry)] +
           0.0;
  };
  facts.update({{"first", value(0)},
                {"last", value(length - 1)},
                {"units", axis.role == cf::Role::vertical ? axis.levels.units : "degrees"}});
  return facts;
}

Json facts_of_axes(const dataset::Field& field) {
  std::vector<Index> counts(field.timeline.members.size());
  for (const dataset::Sample& sample : field.timeline.samples) ++counts[sample.member];
  Json axes = Json::array();
  axes.push_back({{"name", field.variable.dimensions[field.sample_axis.position]},
                  {"length", std::ranges::max(counts)},
                  {"role", "time"},
                  {"reason", field.sample_axis.evidence}});
  for (std::size_t d = 0; d < field.member_dimensions.size(); ++d) {
    std::set<double> labels;
    for (std::size_t member = 0; member < counts.size(); ++member) {
      if (counts[member] > 0) labels.insert(field.timeline.members[member][d]);
    }
    axes.push_back({{"name", field.member_dimensions[d]},
                    {"length", std::ssize(labels)},
                    {"role", "member"},
                    {"reason", "--sample-dim"}});
  }
  for (Index d = 0; d < std::ssize(field.grid.axes); ++d) axes.push_back(facts_of_axis(field, d));
  return axes;
}

Json facts_of_field(const Description& description) {
  const dataset::Field& field = *description.field;
  const dataset::Timeline& timeline = field.timeline;
  const auto [first, last] = std::ranges::minmax(timeline.samples, {}, &dataset::Sample::instant);
  const auto date = [&](const dataset::Sample& sample) {
    return timeline.calendar ? Json(timeline.describe(sample)) : Json();
  };
  const Index value_size = field.fits_float32() ? 4 : 8;
  return {{"name", field.variable.name},
          {"units", unless_empty(field.variable.attributes.text("units"))},
          {"long_name", unless_empty(field.variable.attributes.text("long_name"))},
          {"files", field.files.size()},
          {"axes", facts_of_axes(field)},
          {"latitude", unless_empty(field.grid.latitude)},
          {"longitude", unless_empty(field.grid.longitude)},
          {"calendar", timeline.calendar ? Json(cf::name_of(*timeline.calendar)) : Json()},
          {"start", date(first)},
          {"end", date(last)},
          {"step_seconds",
           timeline.calendar && first.instant < last.instant ? Json(timeline.usual_step) : Json()},
          {"samples", field.columns()},
          {"points", field.selected_points},
          {"held_as", fmt::format("float{}", 8 * value_size)},
          {"matrix_bytes", real(field.selected_points) * real(field.columns() * value_size)},
          {"memory_bytes", std::ceil(description.memory)},
          {"weights", description.has_weights ? Json(description.weights) : Json()},
          {"weights_problem", description.has_weights ? Json() : Json(description.weights)}};
}

Json facts_of(const Description& description) {
  const std::vector<const Variable*> fields = cf::candidate_fields(description.schema);
  Json variables = Json::array();
  for (const Variable& variable : description.schema.variables)
    variables.push_back(facts_of(variable, std::ranges::count(fields, &variable) > 0));
  return {{"files", description.files},
          {"format", description.format},
          {"variables", variables},
          {"field", description.field == nullptr ? Json() : facts_of_field(description)},
          {"problem", unless_empty(description.problem)},
          {"notices", description.notices}};
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

/// Rows with their columns aligned, under a label at the left.
std::string section(std::string_view label, const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min<std::size_t>(row[i].size(), 60));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line = fmt::format("{:<8}", std::exchange(label, ""));
    for (std::size_t i = 0; i < row.size(); ++i)
      line += widths[i] == 0 ? "" : fmt::format("  {:<{}}", row[i], widths[i]);
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string line(std::string_view label, const std::string& text) { return section(label, {{text}}); }

std::string describe_variables(const Schema& schema) {
  const std::vector<const Variable*> fields = cf::candidate_fields(schema);
  std::vector<std::vector<std::string>> rows;
  for (const Variable* field : fields) {
    std::vector<std::string> chunks;
    for (const Index extent : field->chunks) chunks.push_back(std::to_string(extent));
    rows.push_back({field->name, std::string(name_of(field->type)), describe_shape(*field),
                    chunks.empty()
                        ? ""
                        : fmt::format("{}chunks {}", field->filtered ? "compressed " : "", join(chunks, "x")),
                    field->attributes.text("units"), field->attributes.text("long_name")});
  }
  std::vector<std::string> others;
  for (const Variable& variable : schema.variables) {
    if (std::ranges::count(fields, &variable) == 0) others.push_back(variable.name);
  }
  return section("Fields", rows) + (others.empty() ? "" : line("Besides", join(others)));
}

std::string describe_field(const Json& field) {
  std::vector<std::vector<std::string>> axes;
  for (const Json& axis : field["axes"]) {
    const std::string range = axis.contains("first") && axis["first"].is_number() && axis["last"].is_number()
                                  ? fmt::format("{:g} to {:g} {}", axis["first"].get<double>(),
                                                axis["last"].get<double>(), text_of(axis["units"]))
                                  : "";
    axes.push_back({text_of(axis["name"]), text_of(axis["length"]),
                    axis["role"] == "other" ? "points" : text_of(axis["role"]), range,
                    axis["reason"].is_null() ? "nothing marks it" : "because: " + text_of(axis["reason"])});
  }
  const std::string step =
      field["step_seconds"].is_null() ? "" : ", every " + dataset::describe_duration(field["step_seconds"]);
  return "\n" + line("Field", text_of(field["name"])) + section("Axes", axes) +
         line("Time", field["calendar"].is_null()
                          ? "no dates; --time-axis gives some"
                          : fmt::format("{} to {}{}, in the {} calendar", text_of(field["start"]),
                                        text_of(field["end"]), step, text_of(field["calendar"]))) +
         line("Weights", text_of(field["weights"]) + text_of(field["weights_problem"])) +
         line("Matrix", fmt::format("at most {} by {}, {} as {}", counted(field["points"], "point"),
                                    counted(field["samples"], "sample"), byte_size(field["matrix_bytes"]),
                                    text_of(field["held_as"]))) +
         line("Memory", fmt::format("at most about {} for 10 modes; points that are always missing take none",
                                    byte_size(field["memory_bytes"])));
}

}  // namespace

std::string as_json(const Description& description) {
  return facts_of(description).dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string as_text(const Description& description) {
  const std::vector<std::string>& files = description.files;
  const std::string names =
      files.size() == 1
          ? files[0]
          : fmt::format("{}, from {} to {}", counted(std::ssize(files), "file"), files.front(), files.back());
  return line("Input", fmt::format("{} ({})", names, description.format)) +
         describe_variables(description.schema) +
         (description.field == nullptr ? "\n" + line("Field", description.problem)
                                       : describe_field(facts_of_field(description)));
}

}  // namespace eofkit::results
