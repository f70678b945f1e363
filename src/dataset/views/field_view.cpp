#include "dataset/views/field_view.hpp"

#include <cmath>

#include "core/text.hpp"
#include "dataset/views/values.hpp"
#include "io/formats/grib/file.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index most_members = 1'000'000;

/// An index counts the dimensions as they are stored, and adaptors move them, so it becomes a name if it can.
std::string by_name(const Variable& field, const std::string& choice, std::string_view option) {
  if (!parse_integer(choice) || !field.has_named_dimensions()) return choice;
  return base_name(field.dimensions[cf::chosen_axis(field, choice, option)]);
}

const Variable* scalar_time(const Schema& schema, const Variable& field) {
  std::vector candidates = {schema.resolve("valid_time", field), schema.resolve("time", field)};
  append(candidates, cf::coordinates_of(schema, field));
  return first_variable(candidates,
                        [](const Variable& time) { return time.has_numbers(0) && cf::has_time_units(time); });
}

/// Whether every dimension has a coordinate in space, so that the field can only be one sample.
bool is_one_map(const Schema& schema, const Variable& field) {
  const std::vector<const Variable*> auxiliaries = cf::coordinates_of(schema, field);
  return std::ranges::all_of(field.dimensions, [&](const std::string& dimension) {
    return cf::axis_coordinate(schema, field, dimension) != nullptr ||
           std::ranges::any_of(auxiliaries, [&](const Variable* coordinate) {
             return coordinate->axis_of(dimension) && cf::is_geographic(*coordinate);
           });
  });
}

/// The one index that --isel keeps along each dimension of which it keeps only one.
std::map<std::string, Index> single_indices(const Variable& field, const spec::Input& input) {
  std::map<std::string, Index> indices;
  for (const cf::Slice& slice : input.slices) {
    const auto axis = std::ranges::find(field.dimensions, slice.dimension, base_name);
    if (axis == field.dimensions.end()) continue;
    const Index length = field.shape[axis - field.dimensions.begin()];
    const Index first = slice.begin < 0 ? slice.begin + length : slice.begin;
    if (Range{0, length}.contains(first) &&
        !(first + slice.step < length && slice.contains(first + slice.step, length)))
      indices[*axis] = first;
  }
  return indices;
}

std::optional<Index> version_axis(const Variable& field, const spec::Input& input,
                                  const std::vector<std::string>& chosen) {
  if (std::ranges::count(chosen, "expver") +
          std::ranges::count(input.slices, "expver", &cf::Slice::dimension) >
      0)
    return std::nullopt;
  const auto found = std::ranges::find(field.dimensions, "expver", base_name);
  return found == field.dimensions.end() ? std::nullopt : std::optional(found - field.dimensions.begin());
}

void add_axis(Ensemble& ensemble, std::string dimension, std::span<const double> labels,
              std::string name = {}) {
  if (const Index count = volume(Shape{std::ssize(ensemble.members), std::ssize(labels)});
      count > most_members)
    throw input_error("<sample-dim> gives {} members, and the limit is {}.", count, most_members);
  ensemble.dimensions.push_back(std::move(dimension));
  ensemble.names.push_back(std::move(name));
  for (const Member& member : std::exchange(ensemble.members, {})) {
    for (const double label : labels) ensemble.members.push_back(with(member, std::ssize(member), label));
  }
}

/// The names that the `numbers` of the members along a dimension stand for, a line for each. They are those
/// of a coordinate of texts, or what an output of eofkit lists. Empty unless they tell the members apart.
std::string names_of_members(const View& view, const std::string& dimension,
                             std::span<const double> numbers) {
  const Schema& schema = view.schema();
  std::vector<std::string> names;
  if (const Variable* numbered = schema.coordinate(dimension)) {
    names = split(numbered->attributes.text("labels"), "\n");
  } else if (const Variable* texts =
                 first_variable(std::vector{schema.find(dimension), schema.find(dimension + "_name")},
                                [&](const Variable& one) {
                                  return one.type == ValueType::character && one.rank() == 2 &&
                                         one.dimensions[0] == dimension;
                                })) {
    names = read_strings(*view.open(texts->name), *texts);
  }
  const std::string lines = join(names, "\n");
  const auto has_a_name = [&](double number) {
    return number >= 0 && number < real(std::ssize(names)) && number == std::floor(number);
  };
  const bool are_sound = split(lines, "\n") == names && sorted_distinct(names).size() == names.size() &&
                         std::ranges::all_of(numbers, has_a_name);
  return are_sound ? lines : "";
}

/// A file that holds one member may name it in a scalar coordinate or a global attribute.
void take_members(FieldView& file, const std::string& choice) {
  const Variable field = file.variable();
  const Variable* labels = file.view.schema().resolve(choice, field);

  if (std::ranges::count(file.ensemble.dimensions, choice, base_name) > 0)
    throw input_error("<sample-dim> names {} twice. Give each axis once.", choice);
  if (labels != nullptr && labels->has_numbers(0))
    return add_axis(file.ensemble, labels->name, file.view.values(*labels));
  if (labels == nullptr && std::ranges::count(field.dimensions, choice, base_name) == 0) {
    const Attributes& attributes = file.view.schema().attributes;
    if (const std::vector<double> numbers = attributes.numbers(choice); numbers.size() == 1)
      return add_axis(file.ensemble, choice, numbers);
    if (const std::string name = choice == file_axis ? choice : attributes.text(choice); !name.empty())
      return add_axis(file.ensemble, choice, std::array{0.0}, join(split(name, "\n"), " "));
  }
  const Index axis = cf::chosen_axis(field, choice, phrase("<sample-dim>"));
  if (axis == file.axis.position) {
    throw input_error(
        "<sample-dim {}> is the sample axis already. Leave the option out, or name another axis.", choice);
  }
  const Index members = field.shape[axis];
  if (members > most_members)
    throw input_error("<sample-dim {}> has {} members, and the limit is {}.", choice, members, most_members);
  const std::string& dimension = field.dimensions[axis];
  labels = file.view.schema().coordinate(dimension);
  std::vector<double> values = labels == nullptr ? std::vector<double>() : file.view.values(*labels);
  std::erase_if(values, [](double label) { return std::isnan(label); });
  if (std::ssize(sorted_distinct(values)) != members) {
    values.resize(members);
    std::ranges::transform(offsets_of({0, members}), values.begin(), real);
  }
  add_axis(file.ensemble,
           !dimension.empty()                 ? dimension
           : file.ensemble.dimensions.empty() ? "member"
                                              : "member_" + choice,
           values, names_of_members(file.view, dimension, values));
  fold_members(file.view, file.field, file.axis.position, axis);
  file.axis.position -= axis < file.axis.position ? 1 : 0;
}

}  // namespace

FieldView present(View view, std::string_view name, const spec::Input& input) {
  FieldView file{std::move(view)};
  spread_gathered(file.view, file.remarks);
  file.field = cf::choose_field(file.view.schema(), name).name;
  if (const Attribute* problem = file.variable().attributes.find(io::grib::problem_attribute))
    throw Error(ErrorKind::input, problem->text);
  std::string time = by_name(file.variable(), input.time_dimension, phrase("<time-dim>"));
  std::vector<std::string> members = input.sample_dimensions;
  for (std::string& choice : members) choice = by_name(file.variable(), choice, phrase("<sample-dim>"));
  // Axes that have only an index keep it if the later ones are taken out first.
  if (!file.variable().has_named_dimensions()) std::ranges::sort(members, std::greater());
  align_stations(file.view, file.field, file.remarks);
  decode_text_dates(file.view, file.field, file.remarks);
  find_valid_times(file.view, file.field, single_indices(file.variable(), input), file.remarks);
  simplify_geography(file.view, file.remarks);
  if (const auto axis = version_axis(file.variable(), input, with(members, 0, time)))
    merge_versions(file.view, file.field, *axis, input, file.remarks);

  const Schema& schema = file.view.schema();
  if (time.empty() && file.variable().has_named_dimensions() && !cf::has_time(schema, file.variable())) {
    if (const Variable* scalar = scalar_time(schema, file.variable());
        scalar != nullptr || is_one_map(schema, file.variable())) {
      add_time_axis(file.view, file.field, scalar);
    } else if (!members.empty()) {  // Members are the only samples.
      time = members[0];
      members.erase(members.begin());
    }
  }
  file.axis = cf::choose_sample_axis(schema, file.variable(), time);
  for (const std::string& choice : members) take_members(file, choice);
  return file;
}

}  // namespace eofkit::dataset
