#include "dataset/saved/joined_references.hpp"

#include <cmath>

#include "cf/sphere.hpp"
#include "io/bytes/names.hpp"

namespace eofkit::dataset {
namespace {

/// In values. Larger variables without time are referred to.
constexpr Index largest_held_array = 4096;

/// A variable that goes with the fields: their times, or one without time.
struct Companion {
  Variable variable;
  std::vector<double> values;  ///< As stored, if it is held.
  std::string file;            ///< Otherwise.
  bool is_disputed = false;    ///< A scalar, such as a height, that the fields do not agree on.
};

using Companions = std::map<std::string, Companion>;

/// In the units of the timeline, since those of the files may differ.
void add_times(const Joint& joint, Companions& companions) {
  const Field& field = joint.field;
  const Timeline& timeline = field.timeline;
  const Variable* stored = cf::time_coordinate(field.schema, field.variable, field.sample_axis.position);
  if (stored == nullptr || !timeline.has_values) return;
  Companion& times = companions[stored->name];
  times.variable = decoded(*stored);
  times.variable.shape = {std::ssize(timeline.samples)};
  Attributes& attributes = times.variable.attributes;
  for (const char* stale : {"bounds", "climatology", "calendar"}) attributes.erase(stale);
  if (!timeline.units.empty()) attributes.set("units", timeline.units);
  if (!timeline.calendar_name.empty()) attributes.set("calendar", timeline.calendar_name);
  for (const Sample& sample : timeline.samples) times.values.push_back(sample.value);

  const Variable* stored_bounds = cf::bounds_of(field.schema, *stored);
  if (stored_bounds == nullptr || !timeline.has_bounds) return;
  attributes.set("bounds", base_name(stored_bounds->name));
  Companion& bounds = companions[stored_bounds->name];
  bounds.variable.name = stored_bounds->name;
  bounds.variable.dimensions = stored_bounds->dimensions;
  bounds.variable.shape = {std::ssize(timeline.samples), 2};
  for (const Sample& sample : timeline.samples)
    bounds.values.insert(bounds.values.end(), {sample.lower_bound, sample.upper_bound});
}

Companions companions_of(const Joint& joint) {
  Companions companions;
  add_times(joint, companions);
  const std::string& path = joint.field.grid_path;
  const View view(path);
  const std::vector<const Variable*> fields = cf::candidate_fields(view.schema());
  for (const Variable& variable : view.schema().variables) {
    if (companions.contains(variable.name) || variable.axis_of(joint.time) || volume(variable.shape) == 0 ||
        cf::has_time(view.schema(), variable) || std::ranges::count(fields, &variable) > 0 ||
        variable.type == ValueType::other || std::ranges::count(variable.dimensions, "") > 0)
      continue;
    Companion& companion = companions[variable.name];
    companion.variable = variable;
    companion.file = path;
    if (volume(variable.shape) > largest_held_array) continue;
    io::Workspace workspace;
    companion.values.resize(volume(variable.shape));
    view.open(variable.name)->read(whole(variable.shape), std::span(companion.values), workspace);
  }
  return companions;
}

bool are_alike(const Companion& a, const Companion& b) {
  const auto is_near = [&](double x, double y) {
    return (std::isnan(x) && std::isnan(y)) || std::abs(x - y) <= (a.file.empty() ? 0 : cf::tolerance_at(x));
  };
  const auto has_same = [&](const char* name) {
    return a.variable.attributes.text(name) == b.variable.attributes.text(name);
  };
  return a.variable.shape == b.variable.shape && std::ranges::equal(a.values, b.values, is_near) &&
         (!a.file.empty() || (has_same("units") && has_same("calendar")));
}

/// What the joints so far have fixed, for all that is in one Dataset.
class Dataset {
 public:
  /// Throws an input error, and changes nothing, if the joint does not fit in.
  void add(const Joint& joint) {
    Companions own = companions_of(joint);
    std::map<std::string, Index> lengths = lengths_;
    const auto add_dimensions = [&](const Variable& variable) {
      for (Index d = 0; d < variable.rank(); ++d) {
        if (lengths.try_emplace(variable.dimensions[d], variable.shape[d]).first->second != variable.shape[d])
          throw input_error("its {} is not that of the other variables", variable.dimensions[d]);
      }
    };
    add_dimensions(joint.arrays[0].variable);
    std::vector<Companion*> disputed;
    for (const auto& [name, companion] : own) {
      add_dimensions(companion.variable);
      const auto earlier = companions.find(name);
      if (earlier == companions.end() || are_alike(earlier->second, companion)) continue;
      if (companion.variable.rank() > 0) throw input_error("its {} is not that of the other variables", name);
      disputed.push_back(&earlier->second);
    }
    for (Companion* companion : disputed) companion->is_disputed = true;
    companions.merge(own);
    lengths_ = std::move(lengths);
  }

  Companions companions;

 private:
  std::map<std::string, Index> lengths_;
};

/// `first_step` is the part's along `axis` in the whole array.
void write_chunks(const StoredPart& part, const std::string& path, Index axis, Index first_step,
                  io::catalog::CatalogWriter& writer) {
  const Variable& variable = part.variable;
  const BlockGrid grid(variable.shape, variable.chunks);
  for (Index number = 0; number < grid.count(); ++number) {
    const Range place = part.placement.places[number];
    if (place.empty()) continue;
    Shape indices;
    for (const Range range : grid.box(number)) {
      const Index d = std::ssize(indices);
      indices.push_back((range.begin + (d == axis ? first_step : 0)) / variable.chunks[d]);
    }
    const std::vector<std::string>& keys = part.placement.keys;
    writer.add_chunk(variable.name, indices, keys.empty() ? path : io::joined(path, keys[number]), place);
  }
}

void write_companion(const Companion& companion, io::catalog::CatalogWriter& writer) {
  if (companion.is_disputed) return;
  if (!companion.values.empty()) return writer.add_held_array(companion.variable, companion.values);
  std::optional<StoredPart> part;
  try {
    part = FileParts(companion.file).part(companion.variable.name, "");
  } catch (const Error&) {
    return;  // The fields are right without it.
  }
  writer.add_array(part->variable, part->placement.stored, part->placement.filters);
  write_chunks(*part, companion.file, 0, 0, writer);
}

void write_joint(const Joint& joint, io::catalog::CatalogWriter& writer) {
  const Index axis = joint.field.sample_axis.position;
  for (const StoredPart& array : joint.arrays) {
    Variable variable = array.variable;
    variable.attributes.erase("actual_range");
    writer.add_array(variable, array.placement.stored, array.placement.filters);
  }
  Index step = 0;
  for (const std::string& path : joint.files) {
    const FileParts file(path);
    Index steps = 0;
    for (const StoredPart& array : joint.arrays) {
      const StoredPart part = file.part(array.variable.name, joint.time);
      write_chunks(part, path, axis, step, writer);
      steps = part.variable.shape[axis];
    }
    step += steps;
  }
}

}  // namespace

std::vector<std::string> write_references(Joining& joining, io::catalog::CatalogWriter& writer) {
  Dataset dataset;
  std::vector<std::string> names;
  for (const Joint& joint : joining.joints) {
    try {
      dataset.add(joint);
    } catch (const Error& error) {
      for (const StoredPart& array : joint.arrays)
        joining.left_out.emplace_back(array.variable.name, error.draft());
      continue;
    }
    if (names.empty()) writer.add_root(joint.field.schema.attributes);
    write_joint(joint, writer);
    for (const StoredPart& array : joint.arrays) names.push_back(array.variable.name);
  }
  for (const std::string& name : names) dataset.companions.erase(name);
  for (const auto& [name, companion] : dataset.companions) write_companion(companion, writer);
  return names;
}

}  // namespace eofkit::dataset
