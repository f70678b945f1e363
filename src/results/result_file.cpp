#include "results/result_file.hpp"

#include <numeric>

#include "results/writers/slab_exchange.hpp"

namespace eofkit::results {
namespace {

constexpr Index slab_points = 128 * kibibyte;

/// For maps of integers, which must be bytes or wider.
constexpr double integer_fill = -127;

/// A slab of maps that are worked out together has no fewer points, since each map's are one write.
constexpr Index least_slab_points = 8 * kibibyte;

/// Maps of one grid, as the columns of a table with a row for each point.
struct MapTable {
  std::vector<std::pair<const Variable*, Index>> maps;
  std::function<void(Range columns, std::span<const Index> own, linalg::View values)> pick;
  Index unit = 1;  ///< Columns are picked in multiples of this.
  Index points = slab_points;
};

/// A variable of maps.
struct Stack {
  const Variable& variable;
  const ResultFile::Picker& pick;
};

MapTable table_of_stacks(std::span<const Stack> stacks, Index cells) {
  MapTable table;
  std::vector<std::pair<const ResultFile::Picker*, Index>> pickers;
  for (const Stack& stack : stacks) {
    for (Index map = 0; map < volume(stack.variable.shape) / cells; ++map) {
      table.maps.emplace_back(&stack.variable, map);
      pickers.emplace_back(&stack.pick, map);
    }
  }
  table.pick = [pickers](Range columns, std::span<const Index> own, linalg::View values) {
    for (Index j = 0; j < values.cols; ++j) {
      const auto [pick, map] = pickers[columns.begin + j];
      (*pick)(map, own, values.col(j));
    }
  };
  return table;
}

MapTable joint_table(std::span<const Variable> variables, const ResultFile::JointPicker& pick, Index cells) {
  MapTable table{.unit = std::ssize(variables)};
  for (Index map = 0; map < volume(variables[0].shape) / cells; ++map) {
    for (const Variable& variable : variables) table.maps.emplace_back(&variable, map);
  }
  table.points = std::clamp(slab_values / std::ssize(table.maps), least_slab_points, slab_points);
  table.pick = [&pick, unit = table.unit](Range columns, std::span<const Index> own, linalg::View values) {
    pick({columns.begin / unit, columns.end / unit}, own, values);
  };
  return table;
}

/// Collective. A slab is a batch of maps over a stretch of the grid.
void write_maps(SharedOutput& output, const MapTable& table, const Shape& grid, std::span<const Index> places,
                const Journal& journal) {
  const auto& maps = table.maps;
  const BlockGrid stretches = BlockGrid::of_size(grid, table.points);
  const Index batch = slab_values / volume(stretches.block()) / table.unit * table.unit;
  // Ranks mostly hold ranges of the grid. A round takes a stretch from each writer's share of it, so that all
  // ranks work, and most points stay where they are.
  const Index writers = std::ssize(output.writers());
  std::vector<Index> order;
  for (Index round = 0; std::ssize(order) < stretches.count(); ++round) {
    for (Index writer = 0; writer < writers; ++writer) {
      const Range share = even_share(stretches.count(), writers, writer);
      if (round < share.size()) order.push_back(share.begin + round);
    }
  }
  const auto box_of = [&](Index number) { return stretches.box(order[number % stretches.count()]); };
  const auto slab = [&](Index number) {
    const Box box = box_of(number);
    const Index first = position_in(whole(grid), box, 0);
    const Index first_map = number / stretches.count() * batch;
    return Slab{{first, first + volume(box)},
                intersect({first_map, first_map + batch}, {0, std::ssize(maps)})};
  };
  const auto tabulate = [&](const Slab& own_slab, std::span<const Index> own, linalg::View values) {
    table.pick(own_slab.columns, own, values);
    for (Index j = 0; j < values.cols; ++j) mark_missing(values.col(j));
  };
  const auto write = [&](Index number, linalg::ConstView values, const std::vector<bool>& /*is_present*/) {
    const Index first = slab(number).columns.begin;
    const Box box = box_of(number);
    for (Index j = 0; j < values.cols; ++j) {
      const auto [stack, map] = maps[first + j];
      std::vector<double> integers;
      if (is_integer(stack->type)) {
        integers.resize(values.rows);
        std::ranges::replace_copy(values.col(j), integers.begin(), cf::default_real_fill, integer_fill);
      }
      output.write(stack->name, box_of_map(*stack, map, box), integers.empty() ? values.col(j) : integers);
    }
  };
  exchange_slabs(
      output, places,
      {stretches.count() * ceil_div(std::ssize(maps), batch), slab, tabulate, write, cf::default_real_fill},
      journal);
}

/// Collective. The stretches of the maps are dealt to the writers.
void copy_maps(SharedOutput& output, const Variable& stack, const Shape& grid,
               const ResultFile::Copier& copy) {
  const BlockGrid stretches = BlockGrid::of_size(grid, slab_points);
  const Index count = volume(stack.shape) / volume(grid) * stretches.count();
  output.comm().agree([&] {
    for (Index i = output.own_place().value_or(count); i < count; i += std::ssize(output.writers())) {
      const Box box = stretches.box(i % stretches.count());
      std::vector<double> values = copy(i / stretches.count(), box);
      mark_missing(values);
      output.write(stack.name, box_of_map(stack, i / stretches.count(), box), values);
    }
  });
}

}  // namespace

void ResultFile::add_grid(const dataset::Field& field, std::string name, std::vector<Index> places) {
  grids_.push_back({field, std::move(name), std::move(places)});
}

Index ResultFile::add_sample_axes(const dataset::Field& source, const dataset::Timeline& samples,
                                  std::string suffix) {
  samplings_.push_back({&source, &samples, std::move(suffix)});
  return std::ssize(samplings_) - 1;
}

Index ResultFile::set_later_grids_apart(std::string suffix) {
  grids_apart_[grids_.size()] = std::move(suffix);
  return std::ssize(grids_);
}

Attributes& ResultFile::add_maps(Index grid, Output output, Picker pick) {
  return entries_.emplace_back(Entry{Kind::maps, std::move(output), {}, grid, std::move(pick)}).attributes;
}

Attributes& ResultFile::add_joint_maps(Index grid, std::vector<Output> outputs, JointPicker pick) {
  const std::size_t first = entries_.size();
  for (Output& output : outputs) add_maps(grid, std::move(output), {});
  entries_[first].pick_jointly = std::move(pick);
  entries_[first].joined = std::ssize(outputs);
  return entries_[first].attributes;
}

Attributes& ResultFile::add_copied_maps(Index grid, Output output, Copier copy) {
  Attributes& attributes = add_maps(grid, std::move(output), {});
  entries_.back().copy = std::move(copy);
  return attributes;
}

Attributes& ResultFile::add_table(Output output, std::vector<double> values) {
  return entries_.emplace_back(Entry{Kind::table, std::move(output), std::move(values)}).attributes;
}

Attributes& ResultFile::add_series(Output output, std::vector<double> rows, Index sample_axes) {
  Entry& entry = entries_.emplace_back(Entry{Kind::series, std::move(output), std::move(rows)});
  entry.sample_axes = sample_axes;
  return entry.attributes;
}

Dimension ResultFile::add_numbered(const Dimension& dimension, const std::string& long_name) {
  std::vector<double> numbers(dimension.length);
  std::iota(numbers.begin(), numbers.end(), 1.0);
  add_table({dimension.name, long_name, "1", {dimension}, ValueType::int32}, std::move(numbers));
  return dimension;
}

bool ResultFile::declares(std::string_view name) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.output.name == name; });
}

std::vector<std::string> ResultFile::declared_names() const {
  std::vector<std::string> names = reserved_;
  for (const Entry& entry : entries_) {
    names.push_back(entry.output.name);
    for (const Dimension& dimension : entry.output.dimensions) names.push_back(dimension.name);
  }
  return names;
}

Variable ResultFile::variable_of(const Entry& entry, std::span<const SampleAxes> series,
                                 const GridSet& grids) {
  const Output& output = entry.output;
  const bool is_maps = entry.kind == Kind::maps;
  Variable variable = is_maps                      ? grids[entry.grid].variable(output.name)
                      : entry.kind == Kind::series ? series[entry.sample_axes].variable(output.name)
                                                   : Variable{.name = output.name};
  // CDO would take a height for a second vertical axis.
  if (is_maps && !output.dimensions.empty()) grids[entry.grid].leave_out_scalars(variable);
  variable = with_dimensions(variable, is_maps ? 0 : variable.rank(), output.dimensions);
  if (const auto axis = output.levels_of ? grids[*output.levels_of].level_axis() : std::nullopt) {
    const Variable map = grids[*output.levels_of].variable("");
    variable = with_dimension(variable, variable.rank(), map.dimensions[*axis], map.shape[*axis]);
  }
  variable.type = output.type;
  if (is_maps)
    variable.attributes.set("_FillValue", output.type,
                            {is_integer(output.type) ? integer_fill : cf::default_real_fill});
  variable = labelled(variable, output.long_name, output.units);
  for (const Attribute& attribute : entry.attributes) variable.attributes.set(attribute);
  return variable;
}

Contents ResultFile::take_contents(std::span<const SampleAxes> series, const GridSet& grids) {
  Contents contents({grids.coordinates(), provenance_}, title_);
  for (const SampleAxes& axes : series) {
    for (const HeldVariable& held : axes.coordinates()) contents.add(held);
  }
  for (Entry& entry : entries_) {
    std::vector<double> values = std::move(entry.values);
    if (entry.kind == Kind::series)
      values = series[entry.sample_axes].arranged(
          values, std::ssize(values) / std::ssize(samplings_[entry.sample_axes].timeline->samples));
    if (entry.attributes.find("_FillValue") != nullptr) mark_missing(values);
    Variable variable = variable_of(entry, series, grids);
    contents.add({std::move(variable), std::move(values)});
  }
  return contents;
}

Index ResultFile::write(const parallel::Communicator& comm, const io::StagedFile* file,
                        const Journal& journal) && {
  std::vector<std::string> reserved = declared_names();
  std::vector<SampleAxes> series;
  std::vector<std::string> taken;
  std::vector<std::string> of_samples;  // With the dimensions of their bounds.
  for (const auto& [source, timeline, suffix] : samplings_) {
    const SampleAxes& axes =
        series.emplace_back(*source, *timeline, Naming(reserved).avoiding(of_samples, suffix));
    append(taken, axes.names());
    append(of_samples, axes.names());
    for (const HeldVariable& held : axes.coordinates()) append(of_samples, held.variable.dimensions);
  }
  if (are_grids_foreign_) append(reserved, of_samples);
  GridSet grids(Naming(reserved, shed_suffix_), taken);
  for (std::size_t i = 0; i < grids_.size(); ++i) {
    if (grids_apart_.contains(i)) grids.set_apart(grids_apart_[i]);
    grids.add(grids_[i].field, grids_[i].name);
  }
  RootWriter writer(comm, file, io::create_netcdf4, [&] { return take_contents(series, grids); });
  writer.attempt([&] { grids.write(writer); });

  std::vector<Variable> large;
  for (const Entry& entry : entries_) {
    if (entry.kind == Kind::maps) large.push_back(variable_of(entry, series, grids));
  }
  SharedOutput output(comm, writer, large);
  std::vector<std::vector<Stack>> stacks(grids_.size());
  std::size_t next = 0;
  for (const Entry& entry : entries_) {
    if (entry.kind != Kind::maps) continue;
    const std::span variables = std::span(large).subspan(next++);
    const Shape shape = grids[entry.grid].shape();
    if (entry.pick) stacks[entry.grid].push_back({variables[0], entry.pick});
    if (entry.copy) copy_maps(output, variables[0], shape, entry.copy);
    if (entry.pick_jointly)
      write_maps(output, joint_table(variables.first(entry.joined), entry.pick_jointly, volume(shape)), shape,
                 grids_[entry.grid].places, journal);
  }
  for (std::size_t i = 0; i < grids_.size(); ++i) {
    const Shape shape = grids[i].shape();
    write_maps(output, table_of_stacks(stacks[i], volume(shape)), shape, grids_[i].places, journal);
  }
  return output.close();
}

}  // namespace eofkit::results
