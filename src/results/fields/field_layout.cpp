#include "results/fields/field_layout.hpp"

#include <numeric>

#include "core/text.hpp"
#include "dataset/catalog/selected_variable.hpp"
#include "dataset/weights/point_weights.hpp"

namespace eofkit::results {
namespace {

constexpr Index weights_at_once = 256 * kibibyte;

/// The source's global attributes that say whose data it is.
constexpr std::array credits = {"institution", "source",        "references",    "license",
                                "source_id",   "experiment_id", "variant_label", "institution_id"};

std::vector<std::string> names_of(std::span<const FieldToWrite> fields) {
  std::vector<std::string> names;
  for (const FieldToWrite& field : fields) names.push_back(base_name(field.source->variable.name));
  return names;
}

/// The variable's dimensions as its first file stores them, before members were folded or time was added.
std::vector<std::string> stored_dimensions(const dataset::Field& source) {
  const dataset::View view(source.grid_path);
  const Variable* stored = view.schema().find(source.variable.name);
  return (stored == nullptr ? source.variable : *stored).dimensions;
}

std::vector<Index> axes_in_stored_order(const FieldToWrite& field, const std::vector<std::string>& stored) {
  const dataset::Field& source = *field.source;
  const dataset::Grid& grid = field.prepared->grid;
  const auto place_of = [&](const std::string& name) { return std::ranges::find(stored, name); };
  const auto time = place_of(source.variable.dimensions[source.sample_axis.position]);
  const bool is_one_map = time == stored.end() && !source.timeline.has_values && source.columns() == 1;
  std::vector<Index> axes = offsets_of({2, 2 + std::ssize(grid.axes)});
  Index position = is_one_map ? 0 : field.prepared->sample_axis.position;
  if (!is_one_map) axes = with(axes, position++, Index{0});
  if (source.member_dimensions.empty()) return axes;
  if (const auto member = place_of(source.member_dimensions[0]); member != stored.end())
    position = std::ranges::count_if(axes, [&](Index axis) {
      return (axis == 0 ? time : place_of(grid.axes[axis - 2].dimension)) < member;
    });
  return with(axes, position, Index{1});
}

/// `map` and `series` are the variable on the grid alone, and along the samples alone.
FieldArray joined_array(Variable map, const Variable& series, std::vector<Index> axes) {
  const bool has_members = series.rank() > 1;
  const std::vector<std::string> dimensions =
      with(with(map.dimensions, 0, has_members ? series.dimensions[1] : ""), 0, series.dimensions[0]);
  FieldArray array;
  array.shape = with(with(map.shape, 0, has_members ? series.shape[1] : 1), 0, series.shape[0]);
  array.axes = std::move(axes);
  array.variable = std::move(map);
  array.variable.dimensions = array.stored(dimensions);
  array.variable.shape = array.stored(array.shape);
  Attributes& attributes = array.variable.attributes;
  if (const std::string time = series.attributes.text("coordinates"); !time.empty())
    attributes.set("coordinates", std::string(trim(time + " " + attributes.text("coordinates"))));
  return array;
}

void number_entries(const SampleAxes& axes, Index samples, FieldArray& array) {
  std::vector<double> numbers(samples);
  std::iota(numbers.begin(), numbers.end(), 0.0);
  array.entry_of_sample.resize(samples);
  for (const double number : axes.arranged(numbers, 1)) {
    const Index sample = number < real(samples) ? static_cast<Index>(number) : FieldArray::no_sample;
    if (sample >= 0) array.entry_of_sample[sample] = std::ssize(array.sample_of_entry);
    array.sample_of_entry.push_back(sample);
  }
}

}  // namespace

FieldLayout::FieldLayout(const parallel::Communicator& comm, std::span<const FieldToWrite> fields)
    : first_(*fields[0].source),
      naming_(names_of(fields)),
      samples_(first_, fields[0].prepared->timeline, naming_),
      grids_(naming_, samples_.names()) {
  for (const FieldToWrite& field : fields) {
    const std::vector<std::string> stored = comm.from_root([&] { return stored_dimensions(*field.source); });
    FieldArray& array = arrays.emplace_back(
        joined_array(add_grid(comm, *field.prepared, base_name(field.source->variable.name)),
                     samples_.variable(""), axes_in_stored_order(field, stored)));
    number_entries(samples_, std::ssize(field.prepared->timeline.samples), array);
  }
}

Variable FieldLayout::add_grid(const parallel::Communicator& comm, const dataset::Field& field,
                               const std::string& name) {
  const CellMeasures measures = comm.from_root([&] { return cell_measures_of(field); });
  dataset::Field& own = with_measures_.emplace_back(field);
  if (!measures.copied.empty())
    own.variable.attributes.set(
        "coordinates", field.variable.attributes.text("coordinates") + " " + join(measures.copied, " "));
  const Variable map = grids_.add(own, name).variable(name);
  const Schema grids = {grids_.coordinates()};
  // A grid that differs from an earlier one has the variable's name as a suffix.
  const auto written_name = [&](const std::string& source) {
    return grids.find(naming_(source) + "_" + name) != nullptr ? naming_(source) + "_" + name
                                                               : naming_(source);
  };

  for (const auto& [coordinate, values] : measures.edges) {
    const Variable* centres = grids.find(written_name(coordinate));
    if (centres == nullptr) continue;
    const Variable edges = {.name = centres->name + "_edges",
                            .dimensions = {centres->dimensions[0], "edge"},
                            .shape = {centres->shape[0], 2}};
    edges_.try_emplace(centres->name, HeldVariable{edges, values});
  }
  std::map<std::string, std::string> named;
  if (!measures.area.empty()) named["area"] = written_name(measures.area);
  if (!measures.volume.empty()) named["volume"] = written_name(measures.volume);
  if (measures.weights.kind != Weights::none) {
    const std::string measure = measures.weights.kind == Weights::volume ? "volume" : "area";
    Variable variable = labelled(map, fmt::format("relative {} of each cell", measure), "1");
    variable.name = named[measure] = name + "_cell_weight";
    for (const char* tie : {"coordinates", "grid_mapping"}) variable.attributes.erase(tie);
    weights_.push_back({&own, measures.weights, variable});
  }

  Variable result = map;
  result.type = field.variable.type;
  result.attributes = naming_.translated(field.variable).attributes;
  result.attributes.set("_FillValue", result.type, {cf::default_real_fill});
  if (const Attribute* mapping = map.attributes.find("grid_mapping")) result.attributes.set(*mapping);
  std::vector<std::string> words = split(map.attributes.text("coordinates"));
  for (const std::string& measure : measures.copied) std::erase(words, written_name(measure));
  if (!words.empty()) result.attributes.set("coordinates", join(words, " "));
  words.clear();
  for (const auto& [measure, variable] : named) words.push_back(fmt::format("{}: {}", measure, variable));
  if (!words.empty()) result.attributes.set("cell_measures", join(words, " "));
  return result;
}

Contents FieldLayout::contents(Attributes provenance) const {
  const Attributes& earlier = first_.schema.attributes;
  // Members that are told apart by name, in files of their own, have credits of their own.
  const bool is_mixed =
      first_.files[0].members < std::ssize(first_.timeline.members) &&
      std::ranges::any_of(first_.timeline.member_names, [](const auto& names) { return names.size() > 1; });
  for (const char* name : credits) {
    if (const Attribute* credit = earlier.find(name); credit != nullptr && !is_mixed) provenance.set(*credit);
  }
  if (const std::string history = earlier.text("history"); !history.empty())
    provenance.set("history", provenance.text("history") + "\n" + history);
  if (const dataset::Field& field = with_measures_[0];
      field.grid.axes.size() == 1 && cf::holds_stations(field.schema, field.variable))
    provenance.set("featureType", "timeSeries");

  Schema schema = {grids_.coordinates(), std::move(provenance)};
  for (Variable& variable : schema.variables) {
    if (const auto edges = edges_.find(variable.name); edges != edges_.end())
      variable.attributes.set("bounds", edges->second.variable.name);
  }
  std::vector<std::string> names;
  for (const FieldArray& array : arrays) names.push_back(array.variable.name);
  Contents all(std::move(schema), join(names));
  for (const auto& [coordinate, edges] : edges_) all.add(edges);
  for (const HeldVariable& held : samples_.coordinates()) all.add(held);
  for (const OwnWeights& weights : weights_) all.add({weights.variable});
  for (const FieldArray& array : arrays) all.add({array.variable});
  return all;
}

void FieldLayout::write_grids(const parallel::Communicator& comm, RootWriter& writer) const {
  writer.attempt([&] { grids_.write(writer); });
  for (const OwnWeights& own : weights_) {
    const dataset::SelectedVariable selected(*own.field);
    const BlockGrid blocks = BlockGrid::of_size(own.variable.shape, weights_at_once);
    for (Index block = 0, first = 0; block < blocks.count(); first += volume(blocks.box(block++))) {
      std::vector<Index> points =
          offsets_of({first, first + (comm.is_root() ? volume(blocks.box(block)) : 0)});
      for (Index& point : points) point = selected.point_at(point);
      std::vector<double> sizes = dataset::sizes_at(comm, *own.field, own.recipe, points);
      mark_missing(sizes);
      writer.attempt([&] { writer.write(own.variable.name, blocks.box(block), sizes); });
    }
  }
}

}  // namespace eofkit::results
