#include "analysis/regression/stored_series.hpp"

#include <cmath>

#include <boost/algorithm/string/replace.hpp>

#include "cf/extremes.hpp"
#include "core/text.hpp"
#include "dataset/pivot/pivot.hpp"
#include "dataset/pivot/table_names.hpp"
#include "dataset/pivot/table_parts.hpp"
#include "dataset/views/values.hpp"
#include "eofkit/svd.hpp"
#include "io/bytes/names.hpp"
#include "io/bytes/paths.hpp"
#include "io/bytes/stamp.hpp"
#include "results/axes/map_axes.hpp"

namespace eofkit::analysis {
namespace {

/// What sorting a table of series may take. Only as much is touched as the table needs.
constexpr Index series_table_bytes = 512 * mebibyte;

/// What the header of the file shows.
struct SeriesHeader {
  SeriesRecord record;
  bool is_table = false;
  std::vector<std::string> arrays;  ///< Its columns or variables.

  [[nodiscard]] bool has(const std::string& name) const { return std::ranges::count(arrays, name) > 0; }
  void serialize(auto& archive) { archive(record, is_table, arrays); }
};

SeriesHeader header_of(std::vector<std::string> files, const spec::Input& input) {
  const std::vector<std::string> tables = dataset::take_tables(files);
  if (files.size() + (tables.empty() ? 0 : 1) != 1)
    throw input_error("the series must be in one file or table. Join them with `eofkit extract`.");
  SeriesHeader header{.is_table = !tables.empty()};
  if (header.is_table) {
    const dataset::OpenTable table(tables[0], input);
    header.record =
        dataset::is_named_like_csv(tables[0])
            ? SeriesRecord::from_csv(tables[0])
            : SeriesRecord::from([&](const std::string& key) { return table.file->metadata(key); });
    for (const io::Column& column : table.columns) header.arrays.push_back(column.name);
  } else {
    const dataset::View view(files[0]);
    header.record =
        SeriesRecord::from([&](const std::string& key) { return view.schema().attributes.text(key); });
    for (const Variable& variable : view.schema().variables) header.arrays.push_back(variable.name);
  }
  return header;
}

/// Collective. Dates are matched by their numbers, so any calendar that has them all will do.
void mount_table(const parallel::Communicator& comm, dataset::InputFiles& files, spec::Input input,
                 const std::string& scratch, Journal& journal) {
  parallel::ThreadPool alone(1);
  std::optional<Error> first_error;
  for (const char* calendar : {"", "360_day", "all_leap"}) {
    input.calendar = calendar;
    dataset::InputFiles trial = files;
    Journal own;
    try {
      dataset::assemble_table(trial, {comm, input, alone, series_table_bytes, scratch, own});
    } catch (const parallel::SharedError& error) {
      if (!first_error) first_error = error;
      continue;
    }
    for (const std::string& notice : own.notices()) journal.notice(notice);
    files = std::move(trial);
    return;
  }
  throw parallel::SharedError(first_error.value());
}

/// The variables to read if none is named. `picked` are names of single series, such as "pc_right2".
std::vector<std::string> usual_series(const Schema& schema, const std::vector<std::string>& picked) {
  std::vector<std::string> names;
  for (const char* side :
       {"pc_left", "pc_right", "pc_real", "pc_imag", "pc_amplitude", "pc_phase", "pc_filtered"}) {
    const auto is_of_side = [&](const std::string& name) { return name.starts_with(side); };
    if (schema.find(side) != nullptr && std::ranges::any_of(picked, is_of_side)) names.emplace_back(side);
  }
  const auto is_plain = [](const std::string& name) {
    return name.starts_with("pc") && !name.starts_with("pc_");
  };
  if (!names.empty() && schema.find("pc") != nullptr && std::ranges::any_of(picked, is_plain))
    names.emplace_back("pc");
  if (!names.empty()) return names;
  if (schema.find("pc_real") != nullptr && schema.find("pc_imag") != nullptr) return {"pc_real", "pc_imag"};
  for (const char* name : {"pc", "pc_left"}) {
    if (schema.find(name) != nullptr) return {name};
  }
  const std::vector<const Variable*> fields = cf::candidate_fields(schema);
  for (const Variable& variable : schema.variables) {
    const bool is_one_series = variable.has_numbers(1) && variable.name != variable.dimensions[0] &&
                               !cf::has_time_units(variable) && schema.find_if([&](const Variable& other) {
                                 return std::ranges::count(cf::coordinates_of(schema, other), &variable) > 0;
                               }) == nullptr;
    if ((is_one_series || std::ranges::count(fields, &variable) > 0) && cf::has_time(schema, variable))
      names.push_back(variable.name);
  }
  if (names.empty())
    throw input_error("it holds no series in time. Name an output with a pc, or a table, before the field.");
  return names;
}

/// How to open one of a file's variables. eofkit writes several axes of members as one.
spec::Input input_for(const Variable& variable, spec::Input input, bool is_saved,
                      const std::vector<std::string>& members) {
  input.variables = {variable.name};
  const bool is_pc = is_saved && variable.rank() > 1 && variable.dimensions.back() == "mode";
  if (is_pc && input.time_dimension.empty()) input.time_dimension = variable.dimensions[0];
  input.sample_dimensions = members;
  std::erase_if(input.sample_dimensions, [&](const std::string& name) { return !variable.axis_of(name); });
  if (is_saved && variable.rank() > 1 &&
      (variable.dimensions[1] == join(members, "_") || (is_pc && variable.rank() == 3)))
    input.sample_dimensions = {variable.dimensions[1]};
  return input;
}

/// Gives the members of an output the labels that they had on each axis of its input.
void restore_members(dataset::Field& field, const std::vector<std::string>& axes) {
  const dataset::View view = field.open_grid();
  std::vector<dataset::Member> members(field.timeline.members.size());
  std::vector<std::vector<std::string>> names;
  for (const std::string& axis : axes) {
    const Variable* labels = view.schema().find(axis);
    if (labels == nullptr || !labels->has_numbers(1) || labels->shape[0] != std::ssize(members)) return;
    const std::vector<double> values = view.values(*labels);
    if (axes.size() == 1 && !std::ranges::is_sorted(values)) return;
    for (std::size_t i = 0; i < members.size(); ++i) members[i].push_back(values[i]);
    names.push_back(split(labels->attributes.text("labels"), "\n"));
  }
  field.timeline.members = std::move(members);
  field.timeline.member_names = std::move(names);
}

/// One for each point of the variable: "pc2", "Darwin" or "thetao depth=5".
std::vector<std::string> names_of_series(const dataset::Field& field, bool is_one_of_several) {
  const std::string variable = base_name(field.variable.name);
  const dataset::View view = field.open_grid();
  std::vector<std::string> names = {variable};
  for (Index d = 0; d < std::ssize(field.grid.axes); ++d) {
    const dataset::Axis& axis = field.grid.axes[d];
    const Variable* texts = view.schema().find_if([&](const Variable& one) {
      return one.type == ValueType::character && one.rank() == 2 && one.dimensions[0] == axis.dimension;
    });
    std::vector<std::string> labels;
    if (texts != nullptr) labels = dataset::read_strings(*view.open(texts->name), *texts);
    for (const double number : texts == nullptr ? results::read_labels(field, d) : std::vector<double>())
      labels.push_back(axis.dimension == "mode"
                           ? fmt::format("{:g}", number)
                           : fmt::format(" {}={:.7g}", base_name(axis.dimension), number));
    for (const std::string& name : std::exchange(names, {})) {
      for (const std::string& label : labels)
        names.push_back(texts == nullptr ? name + label
                        : (d == 0 && !is_one_of_several) || label == variable
                            ? label
                            : fmt::format("{} {}", name, label));
    }
  }
  return names;
}

/// Adds a column for each point of the variable.
void append_values(const dataset::Field& field, linalg::Dense& columns) {
  const Shape& shape = field.variable.shape;
  const Index time = field.sample_axis.position;
  const std::vector<double> values =
      dataset::read_values(*field.open_array(field.files[0]), field.variable, whole(shape));
  const Shape strides = strides_of(shape);
  if (columns.cols() == 0) columns = linalg::Dense(shape[time], 0);
  Index column = columns.cols();
  columns.resize_cols(column + volume(field.grid.shape()));
  for (const Index first : sums_of_offsets(box_offsets(whole(field.grid.shape()), without(strides, time)))) {
    for (Index step = 0; step < shape[time]; ++step)
      columns(step, column) = values[first + step * strides[time]];
    ++column;
  }
}

void check_series_field(const dataset::Field& field, const dataset::Field& first) {
  if (volume(field.grid.shape()) > 1 &&
      ((field.grid.axis_for(cf::Role::latitude) && field.grid.axis_for(cf::Role::longitude)) ||
       volume(field.variable.shape) > series_table_bytes / 16))
    throw input_error(
        "{} is a field, and the series come first. `eofkit eof` and `eofkit extract` make some.",
        field.variable.name);
  const auto time_of = [](const dataset::Field& one) {
    return std::pair(one.variable.dimensions[one.sample_axis.position], one.member_dimensions);
  };
  if (time_of(field) != time_of(first))
    throw input_error("{} and {} are on different times. Choose one with <series-name>.", first.variable.name,
                      field.variable.name);
}

/// Keeps the series with these names, or with none all, and of those the leading `count`.
void pick_series(StoredSeries& series, const std::vector<std::string>& names, Index count, Journal& journal) {
  std::vector<Index> picked = offsets_of({0, names.empty() ? std::ssize(series.names) : 0});
  for (const std::string& name : names) {
    picked.push_back(std::ranges::find(series.names, name) - series.names.begin());
    if (picked.back() == std::ssize(series.names))
      throw input_error("it has no series '{}'. Choose among these with <series-name>: {}.", name,
                        dataset::some_names(series.names));
  }
  if (count > std::ssize(picked) && count != all_modes)
    journal.notice("{} has only {} series, and not the {} asked for.", series.path, picked.size(), count);
  if (count > 0 && count < std::ssize(picked)) picked.resize(count);
  const std::vector<std::string> all_names = std::exchange(series.names, {});
  const linalg::Dense all = std::exchange(series.values, {series.values.rows(), std::ssize(picked)});
  for (const Index j : picked) {
    std::ranges::copy(all.col(j), series.values.col(std::ssize(series.names)).begin());
    series.names.push_back(all_names[j]);
  }
}

/// The names of the two parts of each of the leading `count` complex series, such as "pc_real1" or a table's
/// "pc1_real", or none if there are no such. The imaginary part of a real POP is zero, and is left out.
std::vector<std::string> complex_parts(const StoredSeries& series, Index count) {
  std::vector<std::string> parts;
  Index modes = 0;
  for (const std::string& name : series.names) {
    const std::string other = boost::replace_first_copy(name, "_real", "_imag");
    const Index column = std::ranges::find(series.names, other) - series.names.begin();
    if (!name.starts_with("pc") || other == name || column == std::ssize(series.names)) continue;
    if (count > 0 && ++modes > count) break;
    parts.push_back(name);
    if (std::ranges::any_of(series.values.col(column), [](double value) { return std::abs(value) > 0; }))
      parts.push_back(other);
  }
  return parts;
}

/// Each series is judged alone, since they may be of any sizes.
void mask_series(const std::string& name, std::span<double> values, std::span<const double> markers,
                 bool is_trusted) {
  cf::Extremes extremes;
  for (double& value : values) {
    const auto marks = [&](double marker) { return std::abs(value - marker) <= 1e-7 * std::abs(marker); };
    if (!std::isfinite(value) || std::ranges::any_of(markers, marks)) value = NAN;
    if (std::isnan(value)) continue;
    extremes.high.add({value, 1});
    extremes.low.add({-value, 1});
    ++extremes.values;
    extremes.zeros += value == 0 ? 1 : 0;
  }
  if (extremes.values == 0 || is_trusted) return;
  const cf::Suspects suspects = cf::undeclared_markers(extremes, ValueType::float64, {});
  if (!suspects.markers.empty())
    throw input_error(
        "the series {0} has the value {1:.8g}, and the others lie from {2:.4g} to {3:.4g}. If that marks a "
        "missing one, add <series-missing {1:.8g}>. If it is data, add <trust-values true>.",
        name, suspects.markers[0].number, suspects.least, suspects.most);
}

StoredSeries open_and_read(const parallel::Communicator& comm, const SeriesInput& choice,
                           const spec::Input& field_input, const std::string& scratch, Journal& journal) {
  const auto from_root = [&](const auto& work) {
    return comm.from_root([&] { return about(choice.path, work); });
  };
  const std::string path = comm.from_root([&] {
    const std::string tables_pc = io::joined(choice.path, "pc.parquet");
    return io::is_folder(choice.path) && io::stamp_of(tables_pc) != 0 ? tables_pc : choice.path;
  });
  dataset::InputFiles files = dataset::expand_inputs(comm, {path}, journal);
  spec::Input input{.time_dimension = choice.time_dimension};
  input.point_dimensions = split(choice.point_dimension, ",");
  const SeriesHeader header = from_root([&] { return header_of(files.data, input); });
  const auto is_array = [&](const std::string& name) { return header.has(name); };
  const bool names_arrays = !choice.names.empty() && std::ranges::all_of(choice.names, is_array);
  const std::vector<std::string>& members = field_input.sample_dimensions;
  if (header.is_table) {
    if (names_arrays) input.variables = choice.names;
    std::ranges::copy_if(members, std::back_inserter(input.sample_dimensions), is_array);
    mount_table(comm, files, input, scratch, journal);
  }

  const bool is_saved = !header.is_table && !header.record.command.empty();
  const Schema schema = from_root([&] { return dataset::View(files.data[0]).schema(); });
  const std::vector<std::string> variables =
      names_arrays ? choice.names : from_root([&] { return usual_series(schema, choice.names); });
  if (choice.names.empty() && variables[0] == "pc_left")
    journal.info("The series are those of the left field. <series-name pc_right> takes the others.");
  std::vector<dataset::FieldRequest> requests;
  for (const std::string& name : variables)
    requests.push_back(
        {files.data, input_for(*schema.find(name), input, is_saved, members), {.is_saved = is_saved}});
  Journal silent;  // Holes in a series are no fault.
  std::vector<dataset::Field> fields = dataset::open_fields(comm, requests, silent);

  StoredSeries series{choice.path, header.record, fields[0]};
  from_root([&] {
    for (const dataset::Field& field : fields) {
      check_series_field(field, fields[0]);
      append(series.names, names_of_series(field, fields.size() > 1));
      append_values(field, series.values);
    }
    if (const auto parts = complex_parts(series, choice.count); choice.names.empty() && !parts.empty()) {
      pick_series(series, parts, 0, journal);
    } else {
      pick_series(series, names_arrays ? std::vector<std::string>() : choice.names, choice.count, journal);
    }
    for (Index j = 0; j < series.values.cols(); ++j)
      mask_series(series.names[j], series.values.col(j), choice.missing,
                  is_saved || field_input.trusts_values);
    if (is_saved && !members.empty() && !series.field.member_dimensions.empty())
      restore_members(series.field, members);
  });
  comm.broadcast(series.names);
  comm.broadcast(series.values);
  comm.broadcast(series.field.timeline);
  return series;
}

}  // namespace

StoredSeries read_series(const parallel::Communicator& comm, const SeriesInput& choice,
                         const spec::Input& field_input, const std::string& scratch, Journal& journal) {
  try {
    return open_and_read(comm, choice, field_input, scratch, journal);
  } catch (const parallel::SharedError& error) {
    std::string draft = error.draft();  // The readers name the options of a field.
    boost::replace_all(draft, phrase("<var>"), phrase("<series-name>"));
    boost::replace_all(draft, phrase("<time-dim>"), phrase("<series-time>"));
    boost::replace_all(draft, phrase("<point-dim>"), phrase("<series-by>"));
    throw parallel::SharedError({error.kind(), draft});
  }
}

}  // namespace eofkit::analysis
