#include "eofkit/rechunk.hpp"

#include "analysis/job_size.hpp"
#include "analysis/streaming/array_copy.hpp"
#include "eofkit/options.hpp"
#include "io/store_version.hpp"
#include "io/writer.hpp"
#include "runtime/command.hpp"
#include "runtime/restart.hpp"
#include "spec/option_table.hpp"

namespace eofkit {
namespace {

using analysis::Copy;

constexpr Index usual_chunk_bytes = 2 * mebibyte;
constexpr Index largest_chunk_bytes = 1024 * mebibyte;

/// Chunk lengths by dimension, with 0 for whole. It is empty for the solver's layout.
using ChunkLengths = std::map<std::string, Index>;

ChunkLengths parse_chunks(const std::string& text) {
  ChunkLengths lengths;
  if (text == "eof") return lengths;
  for (const std::string& item : split(text, ",")) {
    const std::vector<std::string> sides = split(item, "=");
    const Index length = sides.size() == 2 ? parse_integer(sides[1]).value_or(0) : 0;
    if (length == 0 || length < -1 || !lengths.emplace(sides[0], std::max<Index>(length, 0)).second)
      throw input_error(
          "<chunks> takes eof, or a length for each dimension such as time=-1,lat=30, and not '{}'.", text);
  }
  if (lengths.empty())
    throw input_error("name the new layout with <chunks>, as in <chunks time=-1,lat=30> or <chunks eof>.");
  return lengths;
}

io::Compression parse_codec(const RechunkRequest& request, bool source_is_compressed) {
  using io::Codec;
  const bool is_zarr = io::has_zarr_suffix(request.output);
  const std::string text = request.codec != "auto" ? request.codec
                           : is_zarr               ? "blosc"
                           : source_is_compressed  ? "deflate"
                                                   : "none";
  if (text == "none") return {};
  const std::string name = text.substr(0, text.find(':'));
  if (!is_one_of(name, {"deflate", "zstd", "blosc"}))
    throw input_error(
        "<codec> takes auto, none, or deflate, zstd or blosc with :LEVEL if wanted, and not '{}'.", text);
  if (name != "deflate" && !is_zarr)
    throw input_error("<codec {}>: most NetCDF and HDF5 readers lack it. Use deflate, or write .zarr.", name);
  const int highest = name == "zstd" ? 19 : 9;
  const Index level =
      name == text ? (name == "blosc" ? 5 : 1) : parse_integer(text.substr(name.size() + 1)).value_or(0);
  if (level < 1 || level > highest)
    throw input_error("<codec {}>: the level must be from 1 to {}.", text, highest);
  // Version 3 of Zarr has gzip in place of zlib, and no shuffle.
  const bool is_zlib = name == "deflate" && !(is_zarr && request.zarr_format == 3);
  return {name == "zstd"    ? Codec::zstd
          : name == "blosc" ? Codec::blosc
          : is_zlib         ? Codec::deflate
                            : Codec::gzip,
          static_cast<int>(level), is_zlib};
}

struct RechunkSpec {
  spec::Run run;
  runtime::Traits traits;
  ChunkLengths lengths;
  std::array<io::Compression, 2> compression;  ///< For a source that is not compressed, and one that is.
  int zarr_format = 3;
};

RechunkSpec parse_rechunk(const RechunkRequest& request) {
  RechunkSpec spec{.run = spec::parse_run("rechunk", rechunk_options(), request),
                   .zarr_format = request.zarr_format};
  spec.run.require_output("series.zarr");
  spec.run.refuse_output({".csv", ".parquet", ".html", ".json"},
                         "rechunk writes NetCDF, HDF5 or Zarr. End the name in .nc, .h5 or .zarr.");
  if (request.zarr_format != 2 && request.zarr_format != 3)
    throw input_error("<zarr-format> takes 2 or 3, and not {}.", request.zarr_format);
  if (!request.input.sample_dimension.empty())
    throw input_error("rechunk keeps every dimension as it is. Leave <sample-dim> out.");
  spec.lengths = parse_chunks(request.chunks);
  spec.compression = {parse_codec(request, false), parse_codec(request, true)};
  spec.traits = runtime::traits_of("rechunk", rechunk_options(), request);
  spec.traits.push_back({"the format of the output", io::has_zarr_suffix(request.output) ? "Zarr" : "HDF5"});
  return spec;
}

/// Fields and whatever else varies in both time and space get the user's layout. Small chunks would only slow
/// the reading of the rest.
Shape chunks_for(const Copy& copy, const ChunkLengths& lengths,
                 const std::vector<std::string>& field_dimensions) {
  const Variable& target = copy.target;
  Shape shape = target.shape;
  for (Index& length : shape) length = std::max<Index>(length, 1);
  const Index time = copy.source ? copy.source->time_axis().value_or(-1) : -1;
  const auto is_of_a_field = [&](const std::string& name) {
    return std::ranges::count(field_dimensions, name) > 0;
  };
  const bool follows_fields =
      copy.is_field || (time >= 0 && std::ranges::count_if(target.dimensions, is_of_a_field) > 1);
  if (!follows_fields || lengths.empty()) {
    Shape unit(shape.size(), 1);
    if (follows_fields) unit[time] = shape[time];
    return BlockGrid::of_size(shape, unit, usual_chunk_bytes / size_of(target.type)).block();
  }
  for (Index d = 0; d < target.rank(); ++d) {
    const auto given = lengths.find(target.dimensions[d]);
    if (given != lengths.end() && given->second > 0) shape[d] = std::min(shape[d], given->second);
  }
  return shape;
}

/// Gives every target its chunks, and returns them all.
Schema lay_out(std::vector<Copy>& copies, const ChunkLengths& lengths, bool compresses) {
  std::vector<std::string> dimensions;
  std::map<std::string, Index> extents;
  for (const Copy& copy : copies) {
    if (copy.target.name.starts_with('.') || copy.target.name == "zarr.json")
      throw input_error("the name '{}' cannot be written. Rename the variable.", copy.target.name);
    for (Index d = 0; d < copy.target.rank(); ++d) {
      const std::string& name = copy.target.dimensions[d];
      if (extents.emplace(name, copy.target.shape[d]).first->second != copy.target.shape[d])
        throw input_error(
            "{} has another length along {} than the variables before it. Choose fewer with <var>.",
            copy.target.name, name);
      if (copy.is_field && std::ranges::count(dimensions, name) == 0) dimensions.push_back(name);
    }
  }

  for (const auto& [name, length] : lengths) {
    if (std::ranges::count(dimensions, name) == 0)
      throw input_error("<chunks> names {}, but the dimensions are {}.", name, join(dimensions));
  }
  Schema schema;
  for (Copy& copy : copies) {
    Variable& target = copy.target;
    target.chunks = chunks_for(copy, lengths, dimensions);
    target.filtered = compresses && target.rank() > 0;
    if (const Index bytes = volume(target.chunks) * size_of(target.type); bytes > largest_chunk_bytes) {
      throw input_error(
          "a chunk of {} would take {}, and the limit is {}. Dimensions that <chunks> does not name are "
          "whole; shorten some of {}.",
          target.name, byte_size(real(bytes)), byte_size(real(largest_chunk_bytes)), join(target.dimensions));
    }
    schema.variables.push_back(target);
  }
  return schema;
}

std::string describe(const Copy& copy, const plan::Rechunking& plan, int ranks) {
  Variable chunk = copy.target;
  chunk.shape = chunk.chunks;
  const std::string route =
      plan.route() == plan::Route::direct ? "directly"
      : plan.route() == plan::Route::through_memory
          ? "through the ranks' memory"
          : fmt::format("through {} of scratch", byte_size(real(plan.store_bytes()) * ranks));
  return fmt::format("{} {}: {} of {}, {} each, copied {}\n", copy.target.name, describe_shape(copy.target),
                     counted(BlockGrid(copy.target.shape, chunk.shape).count(), "chunk"),
                     describe_shape(chunk), byte_size(real(volume(chunk.shape) * size_of(chunk.type))),
                     route);
}

io::ChunkOptions options_for(const RechunkSpec& request, const dataset::Field& field,
                             io::Compression compression) {
  // NetCDF-4 is HDF5 that keeps the names of dimensions. A bare matrix has none, and stays bare.
  const bool is_bare = !field.variable.has_named_dimensions() && !request.run.input.time_axis;
  return {compression, request.zarr_format, is_bare && io::has_hdf5_suffix(request.run.output)};
}

Attributes global_attributes(const RechunkSpec& request, const dataset::Field& field) {
  Attributes attributes = field.schema.attributes;
  const std::string earlier = attributes.text("history");
  attributes.set("history", request.run.command + (earlier.empty() ? "" : "\n" + earlier));
  attributes.set("eofkit_version", std::string(version()));
  attributes.set(io::store_version_attribute, ValueType::int32, {io::store_format_version});
  return attributes;
}

RechunkResult run_rechunk(const parallel::Communicator& comm, const RechunkSpec& request, Journal& journal) {
  runtime::RunContext context(comm, request.run, journal);
  runtime::Machine& machine = context.machine();
  analysis::CopyList list = analysis::list_copies(context, request.run.input, journal);
  const dataset::Field& first = list.fields.front();
  const io::Compression compression = request.compression.at(first.variable.filtered ? 1 : 0);
  Schema schema = comm.agree([&] {
    return about(first.grid_path,
                 [&] { return lay_out(list.copies, request.lengths, compression.codec.has_value()); });
  });
  schema.attributes = global_attributes(request, first);
  journal.end_phase("open");

  const std::map<Index, analysis::CopyPlan> plans = analysis::plan_copies(
      machine, list.copies, compression,
      {"output", real(results::ChunkedFile::library_bytes(schema, io::output_format(request.run.output)))});
  RechunkResult result;
  Index scratch = 0;
  for (const auto& [i, plan] : plans) {
    if (plan.blocks.route() == plan::Route::through_scratch)
      scratch = std::max(scratch, plan.blocks.store_bytes());
    if (!list.copies[i].is_field) continue;
    result.description += describe(list.copies[i], plan.blocks, comm.size());
    if (request.run.explain) result.description += fmt::format("  Memory: {}\n", plan.memory.describe());
  }
  if (request.run.explain)
    return {result.description + analysis::sbatch_lines(machine, real(machine.cap()), real(scratch))};
  machine.require_scratch(real(scratch));
  journal.end_phase("plan");

  const auto work = [&](parallel::Progress& progress, const io::CheckpointFolder* folder) {
    std::optional<results::ChunkLogs> logs;
    if (progress.is_on()) logs.emplace(comm, request.run.checkpoints, folder, schema, journal);
    results::ChunkedFile file(comm, context.output(), std::move(schema),
                              options_for(request, first, compression));
    const io::ReadCounts counts =
        analysis::copy_arrays(machine, list.copies, plans, file, logs ? &*logs : nullptr, journal);
    journal.end_phase("copy");
    file.close();

    results::Stats stats;
    runtime::add_counts(stats, counts);
    stats.add_count("bytes_written", file.bytes_written());
    stats.add_count("scratch_bytes", scratch);
    context.finish(std::move(stats));
  };
  runtime::run_restartable(context, request.traits, work);
  return result;
}

}  // namespace

RechunkResult rechunk(MPI_Comm comm, const RechunkRequest& request, const Observer& observer) {
  return runtime::run_command(comm, request, observer, parse_rechunk, run_rechunk);
}

}  // namespace eofkit
