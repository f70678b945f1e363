// Modes as CF NetCDF-4, on the input's grid.

#include <cmath>
#include <numeric>

#include "output/map_axes.hpp"
#include "output/modes_file.hpp"
#include "output/sample_axes.hpp"
#include "output/slab_gather.hpp"

namespace eofkit::output {
namespace {

constexpr Index slab_points = 128 * kibibyte;

Variable with_modes(Variable variable, Index position, Index modes) {
  return with_dimension(std::move(variable), position, "mode", modes);
}

Schema describe(const Analysis& analysis, const SampleAxes& series, const MapAxes& maps) {
  const Index k = analysis.modes.size();
  const Attributes& source = analysis.field.variable.attributes;
  const std::string units = source.text("units");
  const std::string squared_units = units.empty() || units == "1" ? units : fmt::format("({})^2", units);
  const std::string name = base_name(analysis.field.variable.name);
  const auto per_mode = [&](const char* variable) { return with_modes({.name = variable}, 0, k); };

  Schema schema{.attributes = analysis.provenance};
  for (const HeldVariable& held : series.coordinates()) schema.variables.push_back(held.variable);
  std::ranges::copy(maps.coordinates(), std::back_inserter(schema.variables));
  const Variable pc = series.variable("pc");
  schema.attributes.set("Conventions", "CF-1.11");
  schema.attributes.set("title",
                        "EOFs of " + (source.text("long_name").empty() ? name : source.text("long_name")));
  schema.variables.insert(
      schema.variables.end(),
      {labelled(with_modes({.name = "mode", .type = ValueType::int32}, 0, k), "mode number", "1"),
       labelled(with_modes(maps.variable("eof"), 0, k), "spatial EOF: regression of " + name + " on pc",
                units),
       labelled(with_modes(pc, pc.rank(), k), "principal component, with unit variance", "1"),
       labelled(per_mode("eigenvalue"), "weighted variance of the mode", squared_units),
       labelled(per_mode("variance_fraction"), "fraction of the total variance", "1"),
       labelled(per_mode("eigenvalue_error"), "sampling error of the eigenvalue by North's rule",
                squared_units),
       labelled(per_mode("effective_samples"), "effective number of independent samples", "1"),
       labelled(per_mode("residual"), "relative residual of the eigenvector", "1"),
       labelled({.name = "total_variance"}, "weighted variance of the field", squared_units),
       labelled(maps.variable("mean"), "mean removed from " + name, units),
       labelled(maps.variable("weight"), "weight of the point", "1")});
  return schema;
}

void write_spectrum(RootWriter& writer, const modes::Modes& modes) {
  std::vector<double> numbers(modes.size());
  std::iota(numbers.begin(), numbers.end(), 1.0);
  writer.write("mode", numbers);
  writer.write("eigenvalue", modes.eigenvalues());
  writer.write("variance_fraction", modes.variance_fractions());
  writer.write("eigenvalue_error", modes.eigenvalue_errors());
  writer.write("effective_samples", modes.effective_samples);
  writer.write("residual", modes.residuals);
  writer.write("total_variance", std::vector{modes.total_variance()});
}

void write_maps(const parallel::Communicator& comm, RootWriter& writer, const MapAxes& maps,
                const modes::Modes& modes, const Journal& journal) {
  const std::vector<Index> places = maps.places_of(comm, modes.points);
  const Shape& grid = maps.shape();
  const BlockGrid slabs = BlockGrid::of_size(grid, slab_points);
  SlabGather gather(comm, places);
  std::vector<double> own;
  std::vector<double> map;
  for (Index slab = 0; slab < slabs.count(); ++slab) {
    journal.progress("writing", real(slab) / real(slabs.count()));
    const Box box = slabs.box(slab);
    const Index first = position_in(whole(grid), box, 0);
    gather.select({first, first + volume(box)});
    map.assign(comm.is_root() ? volume(box) : 0, cf::default_real_fill);
    own.resize(gather.own().size());
    const auto write_own = [&](const char* name, const Box& where, double factor) {
      const std::span<const double> values = gather.gather(own);
      for (std::size_t i = 0; i < values.size(); ++i) map[gather.points()[i] - first] = factor * values[i];
      writer.write(name, where, map);
    };
    std::ranges::transform(gather.own(), own.begin(), [&](Index i) { return modes.means[i]; });
    write_own("mean", box, 1);
    std::ranges::transform(gather.own(), own.begin(), [&](Index i) { return modes.weights[i]; });
    write_own("weight", box, 1);
    for (Index j = 0; j < modes.size(); ++j) {
      writer.guard([&] { modes.projections.pick(gather.own(), j, own); });
      write_own("eof", with(box, 0, Range{j, j + 1}), 1 / std::sqrt(modes.degrees_of_freedom()));
    }
    writer.check();
  }
}

}  // namespace

void write_netcdf(const parallel::Communicator& comm, const storage::StagedFile* file,
                  const Analysis& analysis, const Journal& journal) {
  const Naming naming({"mode", "eof", "pc", "eigenvalue", "variance_fraction", "eigenvalue_error",
                       "effective_samples", "residual", "total_variance", "mean", "weight"});
  const SampleAxes series(analysis.field, analysis.samples, naming);
  std::vector<std::string> taken = series.variable("pc").dimensions;
  for (const HeldVariable& held : series.coordinates()) taken.push_back(held.variable.name);
  const MapAxes maps(analysis.field, naming, std::move(taken));

  RootWriter writer(comm, file, storage::create_netcdf4, [&] { return describe(analysis, series, maps); });
  writer.attempt([&] {
    for (const auto& [variable, values] : series.coordinates()) writer.write(variable.name, values);
    maps.write(writer);
    writer.write("pc", series.arranged(analysis.modes.pcs(), analysis.modes.size()));
    write_spectrum(writer, analysis.modes);
  });
  write_maps(comm, writer, maps, analysis.modes, journal);
  writer.close();
}

}  // namespace eofkit::output
