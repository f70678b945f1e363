#include "dataset/saved/joining.hpp"

#include <cmath>

#include "io/catalog/catalog_writer.hpp"

namespace eofkit::dataset {
namespace {

bool is_same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

/// Cuts a flat array into its records, or its steps along the first axis.
void cut_into_chunks(io::Placement& placement, bool by_steps) {
  placement.chunk = placement.shape;
  const bool is_cut = by_steps || placement.record_stride > 0;
  if (is_cut) placement.chunk[0] = 1;
  const Index size = volume(placement.chunk) * placement.stored.size();
  const Index stride = placement.record_stride > 0 ? placement.record_stride : size;
  for (Index i = 0, start = placement.offset.value(); i < (is_cut ? placement.shape[0] : 1);
       ++i, start += stride)
    placement.places.push_back({start, start + size});
}

/// Throws an input error that says in what a part differs from the first, unless that is only its length.
void check_alike(const StoredPart& first, const StoredPart& part, Index axis) {
  const auto demand = [](bool is_same, std::string_view what) {
    if (!is_same) throw input_error("its {} from the first file's", what);
  };
  const Variable& a = first.variable;
  const Variable& b = part.variable;
  demand(a.dimensions == b.dimensions && without(a.shape, axis) == without(b.shape, axis),
         "dimensions differ");
  const io::StoredType x = first.placement.stored;
  const io::StoredType y = part.placement.stored;
  demand(x.type == y.type && x.big_endian == y.big_endian && x.is_half == y.is_half, "type differs");
  for (const char* name : {"scale_factor", "add_offset", "_FillValue", "missing_value", "valid_range",
                           "valid_min", "valid_max", "_Unsigned", "units", "calendar"}) {
    demand(a.attributes.text(name) == b.attributes.text(name) &&
               std::ranges::equal(a.attributes.numbers(name), b.attributes.numbers(name), is_same_number),
           fmt::format("{} differs", name));
  }
  demand(a.chunks == b.chunks, "chunks differ");
  demand(
      std::ranges::equal(first.placement.filters, part.placement.filters,
                         [](io::Filter f, io::Filter g) { return f.codec == g.codec && f.width == g.width; }),
      "codecs differ");
}

/// Throws an input error unless the samples are whole files, one after another.
std::vector<std::string> files_in_order(const Field& field) {
  std::vector<std::string> files;
  const Sample* before = nullptr;
  for (const Sample& sample : field.timeline.samples) {
    const std::string& path = field.files[sample.file].path;
    if (sample.step == 0) {
      files.push_back(path);
    } else if (before == nullptr || before->file != sample.file || before->step != sample.step - 1) {
      throw input_error("{}: its steps are not one run of the series", path);
    }
    before = &sample;
  }
  return files;
}

/// Fields on the same dimensions in the same files.
struct Group {
  std::vector<std::string> files;
  std::vector<std::string> variables;
};

std::vector<Group> group_variables(std::span<const std::string> files) {
  std::map<Index, std::vector<Index>> files_of_form;
  for (Index i = 0; i < std::ssize(files); ++i)
    files_of_form[io::catalog::SavedFile::find(files[i])->entry().form].push_back(i);
  files_of_form.erase(io::catalog::Entry::of_grib);  // Each message has its own packing.
  std::map<std::string, std::vector<Index>> forms_of_field;
  std::map<std::string, std::vector<std::string>> dimensions;
  for (const auto& [form, numbers] : files_of_form) {
    const Schema schema = io::catalog::SavedFile::find(files[numbers[0]])->schema();
    for (const Variable* field : cf::candidate_fields(schema)) {
      forms_of_field[field->name].push_back(form);
      dimensions.try_emplace(field->name, field->dimensions);
    }
  }
  std::map<std::pair<std::vector<Index>, std::vector<std::string>>, std::vector<std::string>> alike;
  for (const auto& [name, forms] : forms_of_field) alike[{forms, dimensions[name]}].push_back(name);

  std::vector<Group> groups;
  for (const auto& [key, names] : alike) {
    std::vector<Index> numbers;
    for (const Index form : key.first) append(numbers, files_of_form[form]);
    Group& group = groups.emplace_back();
    for (const Index number : sorted_distinct(numbers)) group.files.push_back(files[number]);
    group.variables = names;
  }
  // Where groups disagree about time or the grid, the largest is kept.
  std::ranges::stable_sort(groups, std::greater(), [](const Group& group) { return group.files.size(); });
  return groups;
}

/// Makes `array` longer by a file's part.
void extend(StoredPart& array, const StoredPart& part, Index axis) {
  check_alike(array, part, axis);
  Index& steps = array.variable.shape[axis];
  if (steps % part.variable.chunks[axis] != 0) throw input_error("the file before ends within a chunk");
  steps += part.variable.shape[axis];
}

/// Leaves out the arrays that cannot be joined.
void join_arrays(const Group& group, Joint& joint, Joining& joining) {
  std::map<std::string, StoredPart> arrays;
  std::vector<std::string> names = group.variables;
  for (const std::string& path : joint.files) {
    if (names.empty()) return;
    const FileParts file(path);
    for (const std::string& name : std::exchange(names, {})) {
      try {
        const StoredPart part = file.part(name, joint.time);
        if (const auto [array, is_new] = arrays.try_emplace(name, part); !is_new)
          extend(array->second, part, joint.field.sample_axis.position);
        names.push_back(name);
      } catch (const Error& error) {
        joining.left_out.emplace_back(name, path + ": " + error.draft());
      }
    }
  }
  for (const std::string& name : names) joint.arrays.push_back(std::move(arrays.at(name)));
}

Joint open_joint(const Group& group) {
  const parallel::Communicator alone(MPI_COMM_SELF);
  Journal unheard;
  spec::Input input;
  input.variables = {group.variables[0]};
  Joint joint{.field = open_field(alone, group.files, input, {}, unheard)};
  const Field& field = joint.field;
  const Variable stored = View(field.grid_path)[field.variable.name];
  const bool is_one_step =
      field.sample_axis.position == 0 && stored.dimensions == without(field.variable.dimensions, 0);
  if (!stored.has_named_dimensions()) throw input_error("its dimensions have no names");
  if (!field.files[0].is_as_stored && !is_one_step) throw input_error("it is not stored as time and a grid");
  if (is_one_step && !field.timeline.has_values) throw input_error("it has no time");
  joint.time = field.variable.dimensions[field.sample_axis.position];
  joint.files = files_in_order(field);
  return joint;
}

}  // namespace

FileParts::FileParts(const std::string& name) {
  const std::shared_ptr<const io::catalog::SavedFile> file = io::catalog::SavedFile::find(name);
  schema_ = file->schema();
  block_ = file->contents().block(file->entry().placements);
  placements_ = io::catalog::placements_in(*block_);
}

StoredPart FileParts::part(const std::string& variable, const std::string& time) const {
  const Index number = io::position_of(variable, schema_);
  StoredPart part{.variable = schema_.variables[number]};
  Variable& own = part.variable;
  std::optional<io::Placement> found = io::catalog::placement_from(placements_.at(number), own);
  if (!found || !io::catalog::has_zarr_codecs(*found) || volume(own.shape) == 0)
    throw input_error("Zarr cannot describe its storage");
  io::Placement& placement = part.placement = std::move(*found);
  if (placement.offset) cut_into_chunks(placement, !time.empty() && own.axis_of(time) == 0);
  own.chunks = placement.chunk;

  const std::vector<double> marker = own.attributes.numbers("_FillValue");
  if (std::ranges::any_of(placement.places, &Range::empty) &&
      !is_same_number(marker.size() == 1 ? marker[0] : 0, placement.fill))
    throw input_error("its absent chunks do not hold its _FillValue");
  if (!time.empty() && !own.axis_of(time)) {
    own.dimensions = with(own.dimensions, 0, time);
    own.shape = with<Index>(own.shape, 0, 1);
    own.chunks = with<Index>(own.chunks, 0, 1);
  }
  return part;
}

Joining join_variables(std::span<const std::string> files) {
  Joining joining;
  for (const Group& group : group_variables(files)) {
    try {
      Joint joint = open_joint(group);
      join_arrays(group, joint, joining);
      if (!joint.arrays.empty()) joining.joints.push_back(std::move(joint));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      for (const std::string& name : group.variables) joining.left_out.emplace_back(name, error.draft());
    }
  }
  return joining;
}

}  // namespace eofkit::dataset
