#include "analysis/streaming/copy_list.hpp"

#include <set>

#include "cf/units.hpp"
#include "core/text.hpp"
#include "dataset/weights/cell_sizes.hpp"
#include "io/remote/network.hpp"
#include "io/stored_type.hpp"
#include "load/read/cropped_reader.hpp"
#include "results/axes/sample_axes.hpp"

namespace eofkit::analysis {
namespace {

using dataset::AxisSelector;
using dataset::Field;
using dataset::SelectedVariable;
using dataset::SourceFile;

struct FieldNames {
  std::vector<std::string> wanted;
  std::vector<std::string> all;

  void serialize(auto& archive) { archive(wanted, all); }
};

FieldNames field_names(const std::string& path, const spec::Input& input) {
  const dataset::View view(path);
  FieldNames names;
  for (const Variable* field : cf::candidate_fields(view.schema())) names.all.push_back(field->name);
  for (const std::string& name : input.variables)
    names.wanted.push_back(cf::choose_field(view.schema(), name).name);
  if (names.wanted.empty()) names.wanted = names.all;
  if (names.wanted.empty()) names.wanted = {cf::choose_field(view.schema(), "").name};
  return names;
}

/// How one file stores a variable along time.
struct Stored {
  SourceFile file;
  std::string units;
  std::string calendar;
  std::string problem;

  void serialize(auto& archive) { archive(file, units, calendar, problem); }
};

SourceFile storage_of(const std::string& path, const dataset::View& view, const Variable& variable,
                      const spec::Input& input) {
  return {.path = path,
          .encoding = is_numeric(variable.type)
                          ? about(variable.name, [&] { return cf::encoding_of(variable, input.masking); })
                          : cf::Encoding(),
          .type = variable.type,
          .chunks = variable.chunks,
          .filtered = variable.filtered,
          .is_as_stored = view.is_as_stored(variable.name)};
}

/// Another file may call them otherwise, but not by each other's names.
bool are_same_axes(const Variable& own, const Variable& first, Index time) {
  for (Index d = 0; d < own.rank(); ++d) {
    if (d != time && first.axis_of(own.dimensions[d]).value_or(d) != d) return false;
  }
  return true;
}

bool are_encoded_alike(const SourceFile& a, const SourceFile& b) {
  return a.type == b.type && a.encoding == b.encoding;
}

/// The attributes that compare with stored numbers get the variable's type, as netCDF insists and Zarr cannot
/// say.
void match_types(Variable& variable) {
  for (const char* name : {"_FillValue", "missing_value", "valid_range", "valid_min", "valid_max"}) {
    const Attribute* attribute = variable.attributes.find(name);
    if (attribute == nullptr || attribute->type == variable.type) continue;
    const std::vector<double> numbers = variable.attributes.numbers(name);
    const bool is_fill = attribute->name == "_FillValue";
    const bool fits =
        is_numeric(variable.type) && !numbers.empty() && std::ranges::all_of(numbers, [&](double number) {
          return io::can_hold(variable.type, number) || (is_fill && !is_integer(variable.type));
        });
    if (fits && (is_fill || is_integer(attribute->type) == is_integer(variable.type))) {
      variable.attributes.set(name, variable.type, numbers);
    } else if (is_fill) {
      variable.attributes.erase(name);
    }
  }
}

class Lister {
 public:
  Lister(runtime::RunContext& context, const spec::Input& input, Journal& journal)
      : context_(context), comm_(context.machine().comm()), input_(input), journal_(journal) {}

  CopyList run() && {
    const std::string& first = dataset::first_data_file(context_.paths(), input_);
    names_ = comm_.from_root([&] { return about(first, [&] { return field_names(first, input_); }); });
    for (const std::string& name : names_.wanted) add_field(name);
    for (const Field& field : list_.fields) add_companions(field);
    comm_.agree([&] {
      for (const Entry& entry : entries_) context_.watch(*entry.field, *entry.variable);
    });
    for (const Field& field : list_.fields) add_timed(field);
    comm_.agree([&] { add_untimed(); });
    return std::move(list_);
  }

 private:
  struct Entry {
    const Field* field;
    const Variable* variable;
    bool is_field;
  };

  /// A field that is stored like one before it shares that one's grid and times.
  void add_field(const std::string& name) {
    if (!taken_.insert(base_name(name)).second) {
      if (std::ranges::count(entries_, name, [](const Entry& entry) { return entry.variable->name; }) > 0)
        return;
      throw parallel::SharedError(
          input_error("two groups have a field called {}. Choose one with <var>.", base_name(name)));
    }
    for (const Field& field : list_.fields) {
      const Variable* variable = field.schema.find(name);
      if (variable == nullptr || !variable->has_named_dimensions() ||
          variable->dimensions != field.variable.dimensions ||
          !std::ranges::all_of(field.files, &SourceFile::is_as_stored))
        continue;
      entries_.push_back({&field, variable, true});
      return;
    }
    const Field& field = list_.fields.emplace_back(context_.open({}, name));
    entries_.push_back({&field, &field.variable, true});
    const std::vector<AxisSelector> selectors = dataset::selectors_of(field);
    for (Index d = 0; d < field.variable.rank() && field.variable.has_named_dimensions(); ++d)
      selectors_.emplace(field.variable.dimensions[d], selectors[d]);
  }

  /// Variables of the field's group and those around it, the nearest first.
  void add_companions(const Field& field) {
    const auto group_of = [](const Variable& variable) {
      return variable.name.substr(0, variable.name.rfind('/') + 1);
    };
    const bool is_whole = field.files.size() == 1 && SelectedVariable(field).shape() == field.variable.shape;
    std::set<std::string> other_fields(names_.all.begin(), names_.all.end());
    for (const dataset::CellFactor& thickness : dataset::stated_thicknesses(field).factors)
      other_fields.erase(thickness.variables[0]);
    std::vector<const Variable*> near;
    for (const Variable& variable : field.schema.variables) {
      if (group_of(field.variable).starts_with(group_of(variable)) && !variable.name.starts_with("--") &&
          !variable.is_derived && !other_fields.contains(variable.name))
        near.push_back(&variable);
    }
    std::ranges::stable_sort(near, std::greater(),
                             [&](const Variable* variable) { return group_of(*variable).size(); });
    for (const Variable* variable : near) {
      if (!taken_.insert(base_name(variable->name)).second) continue;
      const std::vector<AxisSelector> selectors = selectors_for(field, *variable);
      const auto time = std::ranges::find_if(selectors, &AxisSelector::is_time);
      const Field* owner = time == selectors.end() ? &field : time->field;
      if (variable->type == ValueType::other) {
        leave_out(*variable, "it holds neither numbers nor plain text");
      } else if (!is_whole && variable->rank() > 0 && !variable->has_named_dimensions()) {
        leave_out(*variable, "its dimensions have no names, so it cannot follow the selection");
      } else if (owner->schema.find(variable->name) == nullptr ||
                 std::ranges::count_if(selectors, &AxisSelector::is_time) > 1 ||
                 (time == selectors.end() && field.files.size() > 1 && variable->rank() > 0 &&
                  cf::is_time(field.schema, *variable, 0))) {
        leave_out(*variable, "it does not run along the fields' time");
      } else {
        entries_.push_back({owner, owner->schema.find(variable->name), false});
      }
    }
  }

  void leave_out(const Variable& variable, const std::string& reason) {
    journal_.notice("Left out {}: {}.", variable.name, reason);
  }

  [[nodiscard]] std::vector<AxisSelector> selectors_for(const Field& field, const Variable& variable) const {
    if (variable.name == field.variable.name && !variable.has_named_dimensions())
      return dataset::selectors_of(field);
    std::vector<AxisSelector> selectors;
    for (const std::string& dimension : variable.dimensions) {
      const auto found = selectors_.find(dimension);
      selectors.push_back(found == selectors_.end() ? AxisSelector() : found->second);
    }
    // A field's samples follow its own files.
    if (variable.name == field.variable.name) selectors[field.sample_axis.position] = {&field};
    return selectors;
  }

  [[nodiscard]] std::optional<Index> time_axis_of(const Entry& entry) const {
    const std::vector<AxisSelector> selectors = selectors_for(*entry.field, *entry.variable);
    const auto time = std::ranges::find_if(selectors, &AxisSelector::is_time);
    return time == selectors.end() ? std::nullopt : std::optional(time - selectors.begin());
  }

  [[nodiscard]] Stored look_up(const Entry& entry, const SourceFile& file, const dataset::View& view) const {
    const Variable* own = view.schema().find(entry.variable->name);
    if (own == nullptr || own->type == ValueType::other) return {.problem = "it is not in " + file.path};
    const Index time = time_axis_of(entry).value_or(0);
    if (own->rank() != entry.variable->rank() ||
        (!entry.is_field && without(own->dimensions, time) != without(entry.variable->dimensions, time)) ||
        (entry.is_field && !are_same_axes(*own, *entry.variable, time)) ||
        without(own->shape, time) != without(entry.variable->shape, time) ||
        own->shape[time] <= file.steps.back() || is_numeric(own->type) != is_numeric(entry.variable->type))
      return {.problem = "it has another shape in " + file.path};
    return {storage_of(file.path, view, *own, entry.is_field ? input_ : spec::Input()),
            own->attributes.text("units"),
            std::string(cf::name_of(
                cf::parse_calendar(own->attributes.text("calendar")).value_or(cf::Calendar::standard)))};
  }

  /// Collective. For each entry, how each of the field's files stores it.
  [[nodiscard]] std::vector<std::vector<Stored>> look_up_all(const Field& field,
                                                             const std::vector<Entry>& entries) const {
    const std::vector<Stored> own = comm_.agree([&] {
      std::vector<Stored> found;
      const Range share = even_share(std::ssize(field.files), comm_.size(), comm_.rank());
      const auto own_files = std::span(field.files).subspan(share.begin, share.size());
      for (const SourceFile& file : own_files) {
        io::remote::expect_headers(&file - own_files.data(), share.size(),
                                   [&](Index i) { return own_files[i].path; });
        about(file.path, [&] {
          const dataset::View view = field.open(file).view;
          for (const Entry& entry : entries) found.push_back(look_up(entry, file, view));
        });
      }
      return found;
    });
    std::vector<std::vector<Stored>> all(entries.size());
    for (std::vector<Stored>& some : comm_.all_gather(own)) {
      for (std::size_t i = 0; i < some.size(); ++i) all[i % entries.size()].push_back(std::move(some[i]));
    }
    return all;
  }

  /// Collective. Adds the variables along a field's time.
  void add_timed(const Field& field) {
    std::vector<Entry> entries;
    std::ranges::copy_if(entries_, std::back_inserter(entries),
                         [&](const Entry& entry) { return entry.field == &field && time_axis_of(entry); });
    const std::vector<std::vector<Stored>> stored = look_up_all(field, entries);
    const auto problem_of = [&](std::size_t i) -> std::string {
      for (const Stored& one : stored[i]) {
        if (!one.problem.empty()) return one.problem;
        if (!cf::are_same_units(one.units, stored[i][0].units) || one.calendar != stored[i][0].calendar)
          return "it has other units in " + one.file.path;
      }
      return {};
    };

    // Times are copied as stored if they can be, and otherwise as the timeline has them.
    const Variable* time = cf::time_coordinate(field.schema, field.variable, field.sample_axis.position);
    const Variable* bounds = time == nullptr ? nullptr : cf::bounds_of(field.schema, *time);
    bool holds_times = input_.time_axis.has_value();
    for (std::size_t i = 0; i < entries.size(); ++i)
      holds_times |=
          (entries[i].variable == time || (entries[i].variable == bounds && field.timeline.has_bounds)) &&
          !problem_of(i).empty();
    std::set<std::string> held_names;
    if (holds_times && times_held_.insert(field.variable.dimensions[field.sample_axis.position]).second) {
      const results::SampleAxes axes(field, field.timeline, results::Naming({}));
      for (const auto& [variable, values] : axes.coordinates()) {
        list_.copies.push_back({.target = variable, .is_time = true, .held = values});
        held_names.insert(variable.name);
      }
    }

    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Variable& variable = *entries[i].variable;
      const bool is_time = &variable == time || &variable == bounds;
      const std::string problem = problem_of(i);
      if ((is_time && holds_times) || held_names.contains(base_name(variable.name))) continue;
      if (!problem.empty() && entries[i].is_field)
        throw parallel::SharedError(
            input_error("{} cannot be joined: {}. Leave it out by naming the others with <var>.",
                        variable.name, problem));
      if (!problem.empty()) {
        leave_out(variable, problem);
        continue;
      }
      std::vector<SourceFile> files;
      for (const Stored& one : stored[i]) files.push_back(one.file);
      add(entries[i], std::move(files)).is_time = is_time;
    }
  }

  void add_untimed() {
    for (const Field& field : list_.fields) {
      const dataset::View view = about(field.grid_path, [&] { return field.open_grid(); });
      for (const Entry& entry : entries_) {
        if (entry.field != &field || time_axis_of(entry)) continue;
        Copy& copy = add(
            entry,
            {about(field.grid_path, [&] { return storage_of(field.grid_path, view, *entry.variable, {}); })});
        if (entry.variable->rank() > 0) turn_if_longitudes(copy, selectors_for(field, *entry.variable)[0]);
      }
    }
  }

  Copy& add(const Entry& entry, std::vector<SourceFile> files) {
    const Variable& variable = *entry.variable;
    // The attributes are those of the first input, which may not be among the files that are read.
    const SourceFile described = {
        .encoding = is_numeric(variable.type)
                        ? cf::encoding_of(variable, entry.is_field ? input_.masking : cf::Masking())
                        : cf::Encoding(),
        .type = variable.type};
    const bool are_alike = std::ranges::all_of(
        files, [&](const SourceFile& file) { return are_encoded_alike(file, described); });
    const bool is_plain_float = std::ranges::all_of(files, [](const SourceFile& file) {
      return file.type == ValueType::float32 && file.encoding.packing == cf::Packing();
    });
    Copy copy{.is_field = entry.is_field};
    SelectedVariable& source =
        copy.source.emplace(*entry.field, variable, selectors_for(*entry.field, variable), std::move(files));
    copy.decodes =
        is_numeric(variable.type) &&
        (!are_alike || (entry.is_field && (source.has_holes() || !input_.masking.missing.empty())));

    Variable& target = copy.target = {.name = base_name(variable.name),
                                      .type = variable.type,
                                      .shape = source.shape(),
                                      .attributes = variable.attributes};
    for (Index d = 0; d < variable.rank(); ++d) target.dimensions.push_back(dimension_name(entry, d));
    target.attributes.erase("_ChunkSizes");  // Servers add it, and it would now be wrong.
    // Zarr would lose the type that shows a range to be stale.
    for (const char* name : {"valid_range", "valid_min", "valid_max"}) {
      if (entry.is_field && !described.encoding.has_range()) target.attributes.erase(name);
    }
    if (copy.decodes) {
      source.take_holes();
      cf::erase_encoding(target.attributes);
      target.type = is_plain_float ? ValueType::float32 : ValueType::float64;
      target.attributes.set("_FillValue", target.type, {std::numeric_limits<double>::quiet_NaN()});
      if (!are_alike && entry.is_field)
        journal_.notice("{} is not packed or marked alike in all files, so it is written unpacked, as {}.",
                        variable.name, name_of(target.type));
    }
    match_types(target);
    return list_.copies.emplace_back(std::move(copy));
  }

  [[nodiscard]] static std::string dimension_name(const Entry& entry, Index d) {
    const Variable& variable = *entry.variable;
    if (!variable.dimensions[d].empty()) return base_name(variable.dimensions[d]);
    if (!entry.is_field) return fmt::format("size_{}", variable.shape[d]);
    return d == entry.field->sample_axis.position ? "time"
           : variable.rank() == 2                 ? "row"
                                                  : fmt::format("dim_{}", d);
  }

  /// A box across the seam gets longitudes, and their bounds, that stay in order.
  static void turn_if_longitudes(Copy& copy, AxisSelector first) {
    if (first.field == nullptr || first.axis != first.field->selection.turned_axis || !copy.source) return;
    const Field& field = *first.field;
    const SelectedVariable& source = *copy.source;
    const Variable* longitude = field.schema.find(field.grid.axes[first.axis].coordinate);
    const Variable* bounds = cf::bounds_of(field.schema, *longitude);
    if (source.stored().name != longitude->name &&
        (bounds == nullptr || source.stored().name != bounds->name))
      return;

    load::OpenVariable open(source);
    const plan::Cropping cropping = load::cropping_of(source);
    load::CroppedReader<double>(open, cropping, true)
        .read(whole(source.shape()), [&](const Box& /*part*/, std::span<const double> values) {
          copy.held.insert(copy.held.end(), values.begin(), values.end());
        });
    for (Index i = 0, each = std::ssize(copy.held) / source.shape()[0]; i < std::ssize(copy.held); ++i)
      copy.held[i] += field.selection.longitude_shift(field.grid, source.stored_index(0, i / each));
    copy.target = dataset::decoded(copy.target);
    copy.target.attributes.erase("actual_range");
    copy.source.reset();
  }

  runtime::RunContext& context_;
  const parallel::Communicator& comm_;
  const spec::Input& input_;
  Journal& journal_;
  FieldNames names_;
  std::set<std::string> taken_;       ///< Names in the output.
  std::set<std::string> times_held_;  ///< By dimension.
  std::map<std::string, AxisSelector> selectors_;
  std::vector<Entry> entries_;
  CopyList list_;
};

}  // namespace

CopyList list_copies(runtime::RunContext& context, const spec::Input& input, Journal& journal) {
  return Lister(context, input, journal).run();
}

}  // namespace eofkit::analysis
