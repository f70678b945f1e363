#include "results/result_file.hpp"

#include <numeric>

#include "results/writers/slab_exchange.hpp"

namespace eofkit::results {
namespace {

constexpr Index slab_points = 128 * kibibyte;

/// For maps of integers, which must be bytes or wider.
constexpr double integer_fill = -127;

/// A variable of maps.
struct Stack {
  Variable variable;
  const ResultFile::Picker& pick;
};

/// Collective. A slab is a batch of maps over a stretch of the grid.
void write_maps(SharedOutput& output, std::span<const Stack> stacks, const Shape& grid,
                std::span<const Index> places, const Journal& journal) {
  std::vector<std::pair<const Stack*, Index>> maps;
  for (const Stack& stack : stacks) {
    for (Index map = 0; map < volume(stack.variable.shape) / volume(grid); ++map)
      maps.emplace_back(&stack, map);
  }
  const BlockGrid stretches = BlockGrid::of_size(grid, slab_points);
  const Index batch = slab_values / volume(stretches.block());
  const auto slab = [&](Index number) {
    const Box box = stretches.box(number % stretches.count());
    const Index first = position_in(whole(grid), box, 0);
    const Index first_map = number / stretches.count() * batch;
    return Slab{{first, first + volume(box)},
                intersect({first_map, first_map + batch}, {0, std::ssize(maps)})};
  };
  const auto tabulate = [&](const Slab& own_slab, std::span<const Index> own, linalg::View values) {
    for (Index j = 0; j < values.cols; ++j) {
      const auto [stack, map] = maps[own_slab.columns.begin + j];
      stack->pick(map, own, values.col(j));
      mark_missing(values.col(j));
    }
  };
  const auto write = [&](Index number, linalg::ConstView values, const std::vector<bool>& /*is_present*/) {
    for (Index j = 0; j < values.cols; ++j) {
      const auto [stack, map] = maps[slab(number).columns.begin + j];
      std::vector<double> integers;
      if (is_integer(stack->variable.type)) {
        integers.resize(values.rows);
        std::ranges::replace_copy(values.col(j), integers.begin(), cf::default_real_fill, integer_fill);
      }
      output.write(stack->variable.name,
                   box_of_map(stack->variable, map, stretches.box(number % stretches.count())),
                   integers.empty() ? values.col(j) : integers);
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
  std::vector<std::vector<Stack>> stacks(grids_.size());
  for (const Entry& entry : entries_) {
    if (entry.kind == Kind::maps) large.push_back(variable_of(entry, series, grids));
    if (entry.pick) stacks[entry.grid].push_back({large.back(), entry.pick});
  }
  SharedOutput output(comm, writer, large);
  for (std::size_t i = 0; i < grids_.size(); ++i)
    write_maps(output, stacks[i], grids[i].shape(), grids_[i].places, journal);
  for (const Entry& entry : entries_) {
    if (entry.copy)
      copy_maps(output, variable_of(entry, series, grids), grids[entry.grid].shape(), entry.copy);
  }
  return output.close();
}

}  // namespace eofkit::results
