// A field's axes and levels, joined to a target's cells in a file that exists only in memory.

#include "core/text.hpp"
#include "dataset/mesh/target.hpp"
#include "dataset/weights/cell_sizes.hpp"
#include "dataset/weights/layers.hpp"
#include "io/memory_file.hpp"
#include "io/store_version.hpp"

namespace eofkit::dataset {
namespace {

class JoinedFile final : public io::File {
 public:
  explicit JoinedFile(Attributes attributes) { schema_.attributes = std::move(attributes); }

  void add(Variable variable, Opener open) {
    schema_.variables.push_back(std::move(variable));
    openers_.push_back(std::move(open));
  }
  [[nodiscard]] Schema schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<io::Array> open(const std::string& variable) const override {
    struct Shared final : io::Array {
      std::shared_ptr<const io::Array> array;
      void read(const Box& box, io::Destination destination, io::Workspace& workspace) const override {
        array->read(box, destination, workspace);
      }
    };
    const Opener& opener = openers_[io::position_of(variable, schema_)];
    require(opener != nullptr, "no read of a regridded field's own variable");
    auto shared = std::make_unique<Shared>();
    shared->array = opener();
    return shared;
  }

 private:
  Schema schema_;
  std::vector<Opener> openers_;
};

/// Without those that describe the old grid.
Attributes without_grid(const Attributes& attributes, std::initializer_list<std::string_view> names) {
  Attributes kept;
  for (const Attribute& attribute : attributes) {
    if (!is_one_of(attribute.name, names) && !attribute.name.starts_with("geospatial_l")) kept.set(attribute);
  }
  return kept;
}

/// The product of the factors at some points.
std::vector<double> product_at(const Field& field, const View& view, const Sizes& sizes,
                               std::span<const Index> points) {
  const Shape grid = field.grid.shape();
  const Shape strides = strides_of(grid);
  std::vector<double> product(points.size(), 1.0);
  for (const auto& [axis, factors] : sizes.along_axes) {
    for (std::size_t i = 0; i < points.size(); ++i)
      product[i] *= factors[points[i] / strides[axis] % grid[axis]];
  }
  for (const CellFactor& factor : sizes.factors)
    for_each_point(evaluate(factor, field, view), grid, points,
                   [&](Index i, double size) { product[i] *= size; });
  return product;
}

/// The thickness of layers on a new grid: its mean over those of the old cells that have any.
struct RegriddedLayers {
  std::shared_ptr<const Field> input;
  Index axis = 0;
  Sizes sizes;
  bool are_volumes = false;
  Shape target;
  RowsOf rows_of;

  /// Levels × the input's cells.
  [[nodiscard]] std::vector<double> of_input(Range levels) const {
    const Shape grid = input->grid.shape();
    Box map(grid.size(), {0, 1});
    for (const Index d : horizontal_axes(*input)) map[d] = {0, grid[d]};
    const std::vector<Index> points = sums_of_offsets(
        with(box_offsets(map, strides_of(grid)), 0, offsets_of(levels, strides_of(grid)[axis])));
    const View view = input->open_grid();
    std::vector<double> thicknesses = product_at(*input, view, sizes, points);
    if (!are_volumes) return thicknesses;
    Journal silent;
    Sizes areas = stated_areas(*input);
    if (!areas.is_found()) areas = areas_from_coordinates(*input, silent);
    if (!areas.is_found()) throw input_error("its volumes need cell areas too. Give them with <grid>.");
    std::ranges::transform(thicknesses, product_at(*input, view, areas, points), thicknesses.begin(),
                           std::divides());
    return thicknesses;
  }

  /// For a box of levels × the target's shape.
  void operator()(const Box& box, auto values, io::Workspace& /*workspace*/) const {
    const Range levels = box[0];
    const std::vector<double> old = of_input(levels);
    const Index cells = volume(target);
    std::vector<double> maps(levels.size() * cells);
    for (Index first = 0; first < cells; first += 16 * kibibyte) {
      const regrid::SparseRows rows = rows_of({first, std::min(cells, first + 16 * kibibyte)});
      for (Index level = 0; level < levels.size(); ++level) {
        const double* map = &old[level * (old.size() / levels.size())];
        for (Index row = 0; row + 1 < std::ssize(rows.starts); ++row) {
          double sum = 0;
          double cover = 0;
          for (Index k = rows.starts[row]; k < rows.starts[row + 1]; ++k) {
            const double thickness = map[rows.sources[k]];
            if (!(thickness > 0 && std::isfinite(thickness))) continue;
            sum += rows.values[k] * thickness;
            cover += rows.values[k];
          }
          maps[level * cells + first + row] = cover > 0 ? sum / cover : 0;
        }
      }
    }
    Box within = box;
    within[0] = {0, levels.size()};
    take(maps, box_offsets(within, strides_of(with(target, 0, levels.size()))), values);
  }
};

void add_thickness(JoinedFile& file, const std::shared_ptr<const Field>& input, const Target& target,
                   RowsOf rows_of) {
  const std::optional<Index> axis = level_axis(*input);
  const std::vector<Index> horizontal = horizontal_axes(*input);
  if (!axis || std::ranges::count(horizontal, *axis) > 0) return;
  RegriddedLayers layers{input, *axis, stated_volumes(*input)};
  layers.are_volumes = layers.sizes.is_found();
  if (!layers.are_volumes) layers.sizes = stated_thicknesses(*input);
  if (!layers.sizes.is_found()) {
    const std::optional<LevelFormula> formula = level_formula(*input);
    if (!formula || !formula->lacking.empty()) return;
    layers.sizes.factors = {{CellFactor::Rule::formula, formula->surfaces, *formula}};
  }
  layers.target = target.mesh->shape;
  layers.rows_of = std::move(rows_of);
  const Axis& levels = input->grid.axes[*axis];
  const Variable like{.dimensions = with(target.dimensions, 0, levels.dimension),
                      .shape = with(layers.target, 0, levels.length)};
  Variable thickness = derived_variable(like, "regridded_thickness", "cell_thickness", nullptr);
  Index cells = 1;
  for (const Index d : horizontal) cells *= input->grid.axes[d].length;
  // A read takes a pass over time, so it is of as many levels as 16 MiB hold.
  thickness.chunks = with(layers.target, 0, std::clamp<Index>(512 * kibibyte / cells, 1, levels.length));
  file.add(std::move(thickness), [array = make_array(std::move(layers))] { return array; });
}

/// Sorts the input's variables by whether they still hold on the new grid.
class Survivors {
 public:
  Survivors(const Field& input, const Target& target) : input_(input), gone_(target.dimensions) {
    for (const Index axis : horizontal_axes(input)) gone_.push_back(input.grid.axes[axis].dimension);
    for (const auto& [variable, open] : target.coordinates) {
      taken_.push_back(variable.name);
      if (variable.rank() > 1 && variable.shape.back() != 2) gone_.push_back(variable.dimensions.back());
    }
  }

  /// The axes of levels and the like, with their bounds and formula terms, and scalars.
  [[nodiscard]] bool is_constant(const Variable& variable) const {
    return survives(variable) && !input_.time_axis_of(variable) && variable.rank() <= 2;
  }
  /// Times and their bounds.
  [[nodiscard]] bool is_of_samples(const Variable& variable) const {
    return survives(variable) && input_.time_axis_of(variable) &&
           std::ranges::none_of(variable.dimensions,
                                [&](auto& name) { return input_.grid.axis_of(name).has_value(); });
  }

 private:
  [[nodiscard]] bool survives(const Variable& variable) const {
    const auto has = [&](const char* name) { return variable.attributes.has(name); };
    return variable.name != input_.variable.name && !variable.name.starts_with("--") &&
           !cf::is_geographic(variable) && std::ranges::count(taken_, variable.name) == 0 &&
           std::ranges::none_of(std::array{"grid_mapping_name", "crs_wkt", "cf_role", "compress",
                                           "sample_dimension", "instance_dimension"},
                                has) &&
           std::ranges::none_of(variable.dimensions,
                                [&](auto& name) { return std::ranges::count(gone_, name) > 0; });
  }

  const Field& input_;
  std::vector<std::string> gone_;   ///< Dimensions.
  std::vector<std::string> taken_;  ///< Variables.
};

/// With one sample.
Variable variable_on_grid(const Field& input, std::span<const Index> kept_axes, const Target& target,
                          const Survivors& survivors) {
  const std::string& time = input.variable.dimensions[input.sample_axis.position];
  Variable variable{input.variable.name, input.variable.type, {time.empty() ? "time" : time}, {1}};
  for (const Index axis : kept_axes) {
    variable.dimensions.push_back(input.grid.axes[axis].dimension);
    variable.shape.push_back(input.grid.axes[axis].length);
  }
  for (const Target::Coordinate& coordinate : target.coordinates) {
    for (const std::string& name : with(variable.dimensions, 0, variable.name)) {
      if (name == coordinate.variable.name || std::ranges::count(target.dimensions, name) > 0)
        throw input_error("{} uses the name {} too, for something else. Rename one of them.", target.name,
                          name);
    }
  }
  append(variable.dimensions, target.dimensions);
  append(variable.shape, target.mesh->shape);
  variable.attributes =
      without_grid(input.variable.attributes,
                   {"coordinates", "grid_mapping", "cell_measures", "ancillary_variables", "mesh", "location",
                    "grid", "grid_loc", "stagger", "grid_type", "CDI_grid_type", "CDI_grid_num_LPE",
                    "number_of_grid_in_reference", "GRIB_gridType", "esri_pe_string"});
  for (const Attribute& tie : target.ties) variable.attributes.set(tie);
  std::vector<std::string> names = split(target.ties.text("coordinates"));
  for (const Variable* named : cf::coordinates_of(input.schema, input.variable)) {
    if (survivors.is_constant(*named) || survivors.is_of_samples(*named)) names.push_back(named->name);
  }
  if (!names.empty()) variable.attributes.set("coordinates", join(names, " "));
  return variable;
}

struct MountedField {
  std::optional<io::Mount> mount;
  Field field;
};

}  // namespace

std::shared_ptr<const Field> field_on_grid(const parallel::Communicator& comm, const Field& input,
                                           const Target& target, const spec::Input& user,
                                           const spec::NamedVariable& weights, RowsOf rows_of,
                                           Journal& journal) {
  std::vector<Index> kept_axes = offsets_of({0, std::ssize(input.grid.axes)});
  for (const Index axis : horizontal_axes(input)) std::erase(kept_axes, axis);
  const Survivors survivors(input, target);
  const auto mounted = std::make_shared<MountedField>();
  const std::string name = comm.from_root([&] {
    std::string free = fmt::format("{} on {}", base_name(input.variable.name), target.name);
    for (std::size_t end = free.size(), number = 2; io::Mount::find(free); ++number)
      free.replace(end, std::string::npos, fmt::format(" ({})", number));
    return free;
  });
  FieldRequest request{{name}};
  comm.agree([&] {
    about(input.subject(), [&] {
      Attributes globals = without_grid(
          input.schema.attributes, {"featureType", "on_a_sphere", "CoordinateSystem", "grid", "grid_label",
                                    "nominal_resolution", io::store_version_attribute});
      if (target.holds_stations) globals.set("featureType", "timeSeries");
      std::vector<std::string> from_target;
      for (const Target::Coordinate& coordinate : target.coordinates)
        from_target.push_back(coordinate.variable.name);
      globals.set(target_variables_attribute, join(from_target, "\n"));
      const auto file = std::make_shared<JoinedFile>(std::move(globals));
      const auto source = std::make_shared<const Field>(input);
      const Variable variable = variable_on_grid(input, kept_axes, target, survivors);
      file->add(variable, nullptr);
      for (const auto& [coordinate, open] : target.coordinates) file->add(coordinate, open);
      add_thickness(*file, source, target, std::move(rows_of));
      for (const Variable& other : input.schema.variables) {
        if (survivors.is_constant(other))
          file->add(other, [source, own = other.name] { return source->open_grid().open(own); });
      }
      mounted->mount.emplace(name, file);
      request.input.variables = {variable.name};
      request.input.time_dimension = base_name(variable.dimensions[0]);
    });
  });

  request.input.latitude = user.latitude;
  request.input.longitude = user.longitude;
  request.input.mask = user.mask;
  for (const auto& slice : input.input.slices) {
    if (std::ranges::any_of(
            kept_axes, [&](Index d) { return base_name(input.grid.axes[d].dimension) == slice.dimension; }))
      request.input.slices.push_back(slice);
  }
  request.options.weight_variable = weights;
  Domain domain = std::move(scan_files(comm, std::span(&request, 1), journal)[0].domain);

  for (Index d = 0; d < std::ssize(kept_axes); ++d) {
    domain.selection.points.keep_along(d, domain.grid.axes[d].length, [&](Index i) {
      return !input.selection.points.places(kept_axes[d], {i, i + 1}).empty();
    });
  }
  domain.selected_points = domain.selection.points.count_in(whole(domain.grid.shape()));
  if (domain.selected_points == 0)
    throw parallel::SharedError(
        input_error("{}: the mask has no point on the chosen levels. Widen it.", name));
  domain.variable.shape[0] = input.variable.shape[input.sample_axis.position];
  domain.member_dimensions = input.member_dimensions;
  for (const Variable& other : input.schema.variables) {
    if (survivors.is_of_samples(other)) domain.schema.variables.push_back(other);
  }
  Field& field = mounted->field = input;
  static_cast<Domain&>(field) = std::move(domain);
  request.input.level = input.input.level;
  request.input.trusts_values = input.input.trusts_values;
  field.input = std::move(request.input);
  field.options = request.options;
  return {mounted, &field};
}

}  // namespace eofkit::dataset
