#include "eofkit/synth.hpp"

#include <cmath>
#include <map>

#include "commands/planted_field.hpp"
#include "core/journal.hpp"
#include "eofkit/options.hpp"
#include "io/bytes/staged_file.hpp"
#include "io/remote/network.hpp"
#include "io/writer.hpp"
#include "linalg/blas.hpp"
#include "parallel/collective_call.hpp"
#include "runtime/machine.hpp"
#include "spec/option_table.hpp"

namespace eofkit {
namespace {

using commands::PlantedField;

constexpr Index values_per_write = mebibyte;
constexpr double packed_limit = 32766;

SynthFormat format_of(const SynthRequest& request) {
  if (request.format != SynthFormat::automatic) return request.format;
  return io::has_hdf5_suffix(request.output) ? SynthFormat::hdf5 : SynthFormat::netcdf4;
}

void check_request(const SynthRequest& request) {
  const SynthSizes& shape = request.shape;
  if (request.output.empty()) throw input_error("there is no output. Name one with <output>.");
  if (std::min({shape.time, shape.depth, shape.lat, shape.lon}) < 1)
    throw input_error("every size in <shape> must be at least 1.");
  if (std::max({shape.time, shape.lon, volume(Shape{shape.depth, shape.lat})}) > 10'000'000) {
    throw input_error("in <shape>, time, lon, and depth times lat can each be 10000000 at most.");
  }
  (void)volume(Shape{shape.time, shape.depth, shape.lat, shape.lon, bytes_of<double>});
  if (std::min({request.chunks.time, request.chunks.depth, request.chunks.lat, request.chunks.lon}) < -1) {
    throw input_error("every size in <chunks> must be positive, or -1 for the whole axis.");
  }
  if (!(request.land >= 0 && request.land < 1))
    throw input_error("<land> must be from 0 to below 1, not {:g}.", request.land);
  if (!(request.noise >= 0 && request.noise < 1e10))
    throw input_error("<noise> must be from 0 to 1e10, not {:g}.", request.noise);
  if (!(request.decay >= 0 && request.decay <= 100))
    throw input_error("<decay> must be from 0 to 100, not {:g}.", request.decay);
  if (request.deflate < 0 || request.deflate > 9)
    throw input_error("<deflate> must be from 0 to 9, not {}.", request.deflate);
  if (format_of(request) == SynthFormat::classic && (request.deflate > 0 || request.chunks != SynthSizes())) {
    throw input_error("the classic format has no chunks and no compression. Use <format netcdf4>.");
  }
}

/// The file's variables, and the values of all but the field.
class SynthFile {
 public:
  SynthFile(const SynthRequest& request, const PlantedField& planted) : request_(request), planted_(planted) {
    Variable field = format_of(request) == SynthFormat::hdf5 ? matrix_variable() : gridded_variable();
    if (volume(field.chunks) > 256 * mebibyte)
      throw input_error("a chunk can hold 2^28 values at most. Lower <chunks>.");
    if (request.deflate == 0 && request.chunks == SynthSizes()) field.chunks.clear();
    field.filtered = request.deflate > 0;
    field.type = request.type == SynthType::float32   ? ValueType::float32
                 : request.type == SynthType::float64 ? ValueType::float64
                                                      : ValueType::int16;
    if (request.type == SynthType::packed_int16) {
      scale_ = planted.amplitude() / packed_limit;
      fill_ = -packed_limit - 1;
      field.attributes.set("scale_factor", ValueType::float64, {scale_});
      field.attributes.set("add_offset", ValueType::float64, {PlantedField::mean});
    }
    field.attributes.set("_FillValue", field.type, {fill_});
    field.attributes.set("long_name", "field with planted modes");
    field.attributes.set("units", "K");
    schema_.variables.push_back(std::move(field));
    schema_.attributes.set("history", spec::command_line<SynthRequest>("synth", synth_options(), request));
    schema_.attributes.set("eofkit_version", std::string(version()));
    add("planted_eigenvalue", {"mode"}, planted.eigenvalues(),
        {{"long_name", "eigenvalue of each planted mode"}});
    std::swap(schema_.variables.end()[-1],
              schema_.variables.end()[-2]);  // The classic writer wants the field last.
  }

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] const Variable& field() const { return schema_.variables.back(); }
  [[nodiscard]] const std::map<std::string, std::vector<double>>& small_values() const {
    return small_values_;
  }

  /// The field's numbers in a box, as stored.
  [[nodiscard]] std::vector<double> stored_values(const Box& box) const {
    const Index time_axis = format_of(request_) == SynthFormat::hdf5 ? 1 : 0;
    const Box space = without(box, time_axis);
    const Box grid = whole(without(field().shape, time_axis));
    std::vector<Index> points(volume(space));
    for (Index i = 0; i < std::ssize(points); ++i) points[i] = position_in(grid, space, i);
    const linalg::Dense values = planted_.values(points, box[time_axis]);

    std::vector<double> stored(volume(box));
    for (Index t = 0; t < values.cols(); ++t) {
      for (Index i = 0; i < values.rows(); ++i) {
        const double value =
            scale_ > 0 ? std::round((values(i, t) - PlantedField::mean) / scale_) : values(i, t);
        stored[time_axis == 0 ? t * values.rows() + i : i * values.cols() + t] =
            std::isnan(value) ? fill_ : value;
      }
    }
    return stored;
  }

 private:
  /// Time, depth, latitude and longitude.
  [[nodiscard]] Shape sizes() const {
    return {request_.shape.time, request_.shape.depth, request_.shape.lat, request_.shape.lon};
  }

  [[nodiscard]] Shape chunk_sizes(const SynthSizes& by_default) const {
    const SynthSizes& asked = request_.chunks == SynthSizes() ? by_default : request_.chunks;
    Shape chunks = {asked.time, asked.depth, asked.lat, asked.lon};
    for (std::size_t d = 0; d < chunks.size(); ++d)
      chunks[d] = chunks[d] <= 0 ? sizes()[d] : std::min(chunks[d], sizes()[d]);
    return chunks;
  }

  [[nodiscard]] Variable matrix_variable() const {
    const Shape chunks = chunk_sizes({.depth = 1, .lat = 1});
    return {.name = "rows",
            .shape = {volume(without(sizes(), 0)), sizes()[0]},
            .chunks = {volume(without(chunks, 0)), chunks[0]}};
  }

  Variable gridded_variable() {
    const auto tabulate = [](Index count, const std::function<double(Index)>& value) {
      std::vector<double> values(count);
      for (Index i = 0; i < count; ++i) values[i] = value(i);
      return values;
    };
    const SynthSizes& shape = request_.shape;
    schema_.attributes.set("Conventions", "CF-1.11");
    add("time", {"time"}, tabulate(shape.time, [](Index t) { return 30 * real(t) + 15; }),
        {{"standard_name", "time"}, {"units", "days since 2000-01-01"}, {"calendar", "360_day"}});
    add("lat", {"lat"}, tabulate(shape.lat, [&](Index j) { return planted_.latitude(j); }),
        {{"standard_name", "latitude"}, {"units", "degrees_north"}});
    add("lon", {"lon"}, tabulate(shape.lon, [&](Index i) { return planted_.longitude(i); }),
        {{"standard_name", "longitude"}, {"units", "degrees_east"}});
    Variable field{.name = "field",
                   .dimensions = {"time", "depth", "lat", "lon"},
                   .shape = sizes(),
                   .chunks = chunk_sizes({.time = 1, .depth = 1})};
    if (shape.depth == 1)
      return {.name = "field",
              .dimensions = without(field.dimensions, 1),
              .shape = without(field.shape, 1),
              .chunks = without(field.chunks, 1)};

    add("depth", {"depth"},
        tabulate(shape.depth,
                 [](Index l) { return (PlantedField::layer_top(l) + PlantedField::layer_top(l + 1)) / 2; }),
        {{"standard_name", "depth"}, {"units", "m"}, {"positive", "down"}, {"bounds", "depth_bnds"}});
    add("depth_bnds", {"depth", "bnds"},
        tabulate(2 * shape.depth, [](Index i) { return PlantedField::layer_top((i + 1) / 2); }), {});
    return field;
  }

  /// A second dimension has length 2.
  void add(const std::string& name, const std::vector<std::string>& dimensions, std::vector<double> values,
           const std::map<std::string, std::string>& attributes) {
    const Index count = std::ssize(values);
    Variable variable{.name = name,
                      .dimensions = dimensions,
                      .shape = dimensions.size() == 1 ? Shape{count} : Shape{count / 2, 2}};
    for (const auto& [key, text] : attributes) variable.attributes.set(key, text);
    schema_.variables.push_back(std::move(variable));
    small_values_[name] = std::move(values);
  }

  const SynthRequest& request_;
  const PlantedField& planted_;
  Schema schema_;
  std::map<std::string, std::vector<double>> small_values_;
  double scale_ = 0;  ///< 0 unless packed.
  double fill_ = 1e20;
};

/// Blocks of whole chunks. Each spans many steps, since a block's patterns cost as much as a few dozen of
/// them.
BlockGrid writing_blocks(const Variable& field, bool steps_first) {
  Shape unit = field.chunks.empty() ? Shape(field.rank(), 1) : field.chunks;
  if (steps_first) unit[0] *= std::clamp<Index>(values_per_write / volume(unit), 1, ceil_div(64, unit[0]));
  return BlockGrid::of_size(field.shape, unit, values_per_write);
}

/// Collective. In each round every rank computes one block and all write together.
void write_file(const parallel::Communicator& comm, const SynthRequest& request, const SynthFile& contents,
                const std::string& path, const Journal& journal) {
  const SynthFormat format = format_of(request);
  const io::WriteOptions options{.deflate = request.deflate, .comm = &comm};
  const auto together = [&](const auto& work) {
    return comm.agree([&] { return about(request.output, work); });
  };
  const std::unique_ptr<io::Writer> writer =
      format == SynthFormat::classic ? io::create_classic(path, contents.schema(), comm) : together([&] {
        return (format == SynthFormat::hdf5 ? io::create_hdf5 : io::create_netcdf4)(path, contents.schema(),
                                                                                    options);
      });
  const auto write = [&](const Variable& variable, const Box& box, std::span<const double> values) {
    together([&] { writer->write(variable.name, values.empty() ? Box(box.size()) : box, values); });
  };

  for (const auto& [name, values] : contents.small_values()) {
    const Variable& variable = *contents.schema().find(name);
    write(variable, whole(variable.shape), comm.is_root() ? std::span(values) : std::span<const double>());
  }
  const BlockGrid blocks = writing_blocks(contents.field(), format != SynthFormat::hdf5);
  for (Index first = 0; first < blocks.count(); first += comm.size()) {
    journal.progress("writing", real(first) / real(blocks.count()));
    const Index own = first + comm.rank();
    const Box box = blocks.box(std::min(own, blocks.count() - 1));
    write(contents.field(), box, comm.agree([&] {
      return own < blocks.count() ? contents.stored_values(box) : std::vector<double>();
    }));
  }
  together([&] { writer->close(); });
}

}  // namespace

SynthResult synth(MPI_Comm comm, const SynthRequest& request, const Observer& observer) {
  const io::remote::Scope network;
  SynthResult result;
  parallel::collective_call(comm, [&](const parallel::Communicator& own) {
    Journal journal(own.is_root() ? observer : Observer());
    const runtime::Machine machine(own, 1, request.budget);
    const PlantedField planted = own.agree([&] {
      check_request(request);
      return PlantedField(request, format_of(request) != SynthFormat::hdf5);
    });
    const SynthFile contents = own.agree([&] { return SynthFile(request, planted); });
    if (request.modes != all_modes && std::ssize(planted.eigenvalues()) < request.modes) {
      journal.notice("This shape holds only {}.", counted(std::ssize(planted.eigenvalues()), "planted mode"));
    }

    // A block's values in two forms, its patterns and series, and the libraries' copies.
    const Index block =
        volume(writing_blocks(contents.field(), format_of(request) != SynthFormat::hdf5).block());
    (void)machine.plan_memory({{"block", 48 * real(block) + real(16 * mebibyte)}});

    std::optional<io::StagedFile> file;
    const std::string path = own.from_root([&] {
      file.emplace(request.output).check_room(io::data_size(contents.schema()));
      return file->staging_path();
    });
    write_file(own, request, contents, path, journal);
    own.from_root([&] { file->commit(); });
    result = {planted.wet_points(), planted.eigenvalues()};
  });
  return result;
}

}  // namespace eofkit
