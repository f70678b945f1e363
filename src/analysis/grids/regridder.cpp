#include "analysis/grids/regridder.hpp"

#include "core/text.hpp"
#include "dataset/mesh/intervals.hpp"
#include "dataset/mesh/weights_file.hpp"
#include "parallel/resources.hpp"

namespace eofkit::analysis {
namespace {

using dataset::Field;
using transform::Remap;

/// Mixes in all that weights depend on.
void add_to_hash(const regrid::Mesh& mesh, std::uint64_t& hash) {
  const auto add = [&](const auto& numbers) {
    const auto bytes = std::as_bytes(std::span(numbers));
    hash = 31 * hash +
           std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  add(mesh.shape);
  add(mesh.repeats);
  if (const auto* axes = std::get_if<regrid::Rectilinear>(&mesh.cells)) {
    for (const regrid::Intervals* axis : {&axes->latitude, &axes->longitude}) {
      add(axis->centres);
      add(axis->bounds);
    }
    return add(std::array{axes->is_latitude_first});
  }
  const auto& cells = std::get<regrid::Polygons>(mesh.cells);
  for (const auto* degrees :
       {&cells.latitudes, &cells.longitudes, &cells.corner_latitudes, &cells.corner_longitudes})
    add(*degrees);
}

/// The axis of latitude or of longitude, if that is all that two fields have in common, as zonal means do.
std::optional<cf::Role> role_of_sections(const dataset::Grid& a, const dataset::Grid& b) {
  const auto have = [&](cf::Role role) { return a.axis_for(role) && b.axis_for(role); };
  if (have(cf::Role::latitude) == have(cf::Role::longitude)) return std::nullopt;
  return have(cf::Role::latitude) ? cf::Role::latitude : cf::Role::longitude;
}

/// One line of cells, each of which goes round the globe or from pole to pole.
dataset::Horizontal section_of(const Field& field, cf::Role role) {
  const Index position = field.grid.axis_for(role).value();
  const dataset::Axis& axis = field.grid.axes[position];
  const regrid::Intervals line = dataset::intervals_of(role, axis.centres, axis.bounds);
  dataset::Horizontal section = {.axes = {position}};
  section.mesh.shape = {1, axis.length};
  section.mesh.cells = role == cf::Role::latitude ? regrid::Rectilinear{line, {{180}, {0, 360}}, false}
                                                  : regrid::Rectilinear{{{0}, {-90, 90}}, line, true};
  return section;
}

/// The axes that are not horizontal keep their order and their selection, and come first.
dataset::GridMatch same_other_axes(const Field& input, std::span<const Index> plane, const Field& output) {
  dataset::GridMatch match = {.fixed = Shape(input.grid.axes.size(), dataset::GridMatch::absent)};
  for (Index d = 0; d < std::ssize(input.grid.axes); ++d) {
    if (std::ranges::count(plane, d) > 0) continue;
    match.axes.push_back({d, Shape(input.grid.axes[d].length, dataset::GridMatch::absent)});
    for (const Index index : input.kept_indices(d)) match.axes.back().indices[index] = index;
  }
  match.axes.resize(output.grid.axes.size());
  return match;
}

}  // namespace

Regridder::Regridder(runtime::RunContext& context, RegridOptions options, RegridMethod usual)
    : context_(context),
      options_(std::move(options)),
      method_(options_.method == RegridMethod::automatic ? usual : options_.method) {
  if (!options_.weights.empty()) context.add_input(options_.weights);
  if (!options_.save_weights.empty()) saved_weights_ = context.add_output(options_.save_weights);
}

dataset::Corners Regridder::corners() const {
  if (options_.weights.empty() && method_ == RegridMethod::conservative) return dataset::Corners::required;
  return options_.weights.empty() || !options_.save_weights.empty() ? dataset::Corners::if_any
                                                                    : dataset::Corners::skipped;
}

bool Regridder::may_pick_from(const Field& field) const {
  // Along axes, a finer grid can have all the centres of a coarser one.
  return (options_.weights + options_.save_weights).empty() &&
         !(method_ == RegridMethod::conservative && field.grid.axis_for(cf::Role::latitude));
}

void Regridder::find_weights(const Field& field, Remap& remap) const {
  const parallel::Communicator& comm = context_.comm();
  remap.method = method_;
  if (options_.weights.empty()) {
    // Small weights fit in what reading needs later, and a refusal then names a cap that does for both.
    const double peak = regrid::weights_memory(method_, remap.source, *remap.target).peak;
    if (peak > 48.0 * mebibyte) (void)context_.machine().plan_memory({{"weights", peak}});
    try {
      remap.weights =
          regrid::compute_weights(comm, context_.machine().pool(), method_, remap.source, *remap.target);
    } catch (const parallel::SharedError& error) {
      throw parallel::SharedError({error.kind(), field.subject() + ": " + error.draft()});
    }
  } else {
    dataset::SavedWeights saved = dataset::read_weights(comm, options_.weights, remap.source, *remap.target);
    if (options_.method != RegridMethod::automatic && options_.method != saved.method)
      throw parallel::SharedError(input_error("{}: its weights are {}. Leave <regrid-method> out.",
                                              options_.weights, spec::word_for(saved.method)));
    remap.weights = std::move(saved.rows);
    remap.method = saved.method;
  }
  if (options_.min_cover && remap.method != RegridMethod::conservative)
    throw parallel::SharedError(
        input_error("<min-cover> is for conservative weights, and these are {}. Leave it out, or change "
                    "<regrid-method>.",
                    spec::word_for(remap.method)));
}

std::shared_ptr<const Remap> Regridder::remap_for(const Field& field, regrid::Mesh source,
                                                  std::shared_ptr<const regrid::Mesh> target,
                                                  const std::string& target_name) {
  std::uint64_t hash = 0;
  add_to_hash(source, hash);
  add_to_hash(*target, hash);
  for (const auto& [known, remap] : remaps_) {
    if (known == hash) return remap;
  }
  if (!remaps_.empty() && !options_.save_weights.empty())
    throw parallel::SharedError(
        input_error("{} is on another grid than the rest, and <save-weights> holds the weights of one. Save "
                    "those of each grid in a run of its own.",
                    field.subject()));
  const auto remap = std::make_shared<Remap>();
  remap->source = std::move(source);
  remap->target = std::move(target);
  find_weights(field, *remap);
  context_.journal().info("Regridding {} from {} onto {}, with {} weights.", field.subject(),
                          counted(remap->source.size(), "cell"), target_name, spec::word_for(remap->method));
  context_.comm().from_root([&] {
    if (saved_weights_ == nullptr) return;
    about(saved_weights_->path(), [&] {
      dataset::write_weights(saved_weights_->staging_path(), remap->weights, remap->source, *remap->target,
                             remap->method);
    });
  });
  if (std::holds_alternative<regrid::Polygons>(remap->source.cells)) remap->source.cells = regrid::Polygons();
  parallel::release_free_memory();
  return remaps_.emplace_back(hash, remap).second;
}

void Regridder::append(transform::TransformedField& transformed, transform::Regridding regridding) const {
  const runtime::Machine& machine = context_.machine();
  // In few steps, so that the cap which a refusal names seldom asks for more.
  const Index share = machine.cap() / machine.threads();
  regridding.room = (share >= 2048 * mebibyte ? 128 : share >= 512 * mebibyte ? 32 : 8) * mebibyte;
  regridding.min_cover = options_.min_cover.value_or(regridding.min_cover);
  context_.comm().agree([&] { transform::regrid_maps(transformed, std::move(regridding)); });
}

void Regridder::onto_target(transform::TransformedField& transformed, const spec::TargetGrid& grid,
                            const spec::Input& user, const spec::NamedVariable& weights, Journal& journal) {
  const parallel::Communicator& comm = context_.comm();
  if (!target_) {
    if (!grid.path.empty()) context_.add_input(grid.path);
    target_ = dataset::open_target(
        comm, grid, user.variables,
        corners() == dataset::Corners::required ? corners() : dataset::Corners::if_any, journal);
    if (target_->path != grid.path) context_.add_input(target_->path);  // The first file of a glob.
  }
  // The first chain gives the output its other axes, and the rest must have the same entries.
  std::shared_ptr<const Field> output;
  for (transform::TransformedField& chain : transformed.chains()) {
    const Field& input = chain.field();
    dataset::Horizontal source =
        comm.agree([&] { return dataset::horizontal_of(input, corners(), journal); });
    const auto remap = remap_for(chain.source, std::move(source.mesh), target_->mesh, target_->name);
    const auto rows_of = [remap](Range cells) {
      return regrid::expanded(remap->weights, remap->source, *remap->target, cells);
    };
    const bool is_first = output == nullptr;
    if (is_first) output = dataset::field_on_grid(comm, input, *target_, user, weights, rows_of, journal);
    transform::Regridding regridding = {.remap = remap, .output = output, .source_plane = source.axes};
    const Index rank = std::ssize(output->grid.axes);
    regridding.target_plane = offsets_of({rank - std::ssize(remap->target->shape), rank});
    const auto match_first = [&] {
      return about(fmt::format("{} does not fit {}", chain.source.subject(), transformed.source.grid_path),
                   [&] {
                     return dataset::match_grids(
                         input, *output, {true, source.axes, regridding.target_plane, "the first files"});
                   });
    };
    regridding.others = is_first ? same_other_axes(input, source.axes, *output) : comm.from_root(match_first);
    append(chain, std::move(regridding));
  }
}

void Regridder::onto_saved(transform::TransformedField& transformed, std::shared_ptr<const Field> saved,
                           bool may_skip, const std::string& who) {
  const parallel::Communicator& comm = context_.comm();
  const Field& input = transformed.field();
  const auto horizontal_of = [&](const Field& field) {
    return comm.agree([&] {
      const std::optional<cf::Role> role = role_of_sections(input.grid, saved->grid);
      return role ? section_of(field, *role) : dataset::horizontal_of(field, corners(), context_.journal());
    });
  };
  dataset::Horizontal source = horizontal_of(input);
  dataset::Horizontal target = horizontal_of(*saved);
  transform::Regridding regridding;
  regridding.others = comm.from_root([&] {
    return about(who, [&] {
      return dataset::match_grids(input, *saved, {may_skip, source.axes, target.axes});
    });
  });
  regridding.remap =
      remap_for(transformed.source, std::move(source.mesh),
                std::make_shared<const regrid::Mesh>(std::move(target.mesh)), "the grid of the modes");
  regridding.source_plane = source.axes;
  regridding.target_plane = target.axes;
  regridding.output = std::move(saved);
  transformed.match = std::make_shared<const dataset::GridMatch>(regridding.others);
  append(transformed, std::move(regridding));
}

Error missing_on_new_grid(const Field& source) {
  return input_error(
      "{}: every chosen cell of the new grid is missing. Check the data, or if it covers too little of each "
      "cell, lower <min-cover> or choose a finer grid.",
      source.subject());
}

}  // namespace eofkit::analysis
