#include "io/formats/zarr/layout.hpp"

#include "core/text.hpp"
#include "io/formats/zarr/codecs.hpp"

namespace eofkit::io::zarr {
namespace {

Shape block_shape(const Json& list, const Node& array) {
  Shape shape = list.integers(1);
  if (shape.size() != array.metadata["shape"].items().size()) list.refuse("one size for each dimension");
  return shape;
}

/// The configuration of the sharding codec, if that is the array's only codec.
std::optional<Json> sharding_settings(const Node& array) {
  const std::vector<Json> codecs = array.metadata["codecs"].items();
  if (codecs.size() != 1) return std::nullopt;
  const Extension codec(codecs[0]);
  return codec.name == "sharding_indexed" ? std::optional(codec.configuration) : std::nullopt;
}

Sharding sharding_of(const Json& settings, const Shape& shard, const Shape& chunk) {
  Sharding sharding;
  for (std::size_t d = 0; d < shard.size(); ++d) {
    if (shard[d] % chunk[d] != 0) settings["chunk_shape"].refuse("a shape that divides the shard's");
    sharding.chunks.push_back(shard[d] / chunk[d]);
  }
  const DataType integer{.kind = DataType::Kind::number, .size = bytes_of<std::uint64_t>};
  check_size(nominal_size(sharding.chunks, 2 * integer.size), largest_metadata, "the index of each shard");
  const Codecs codecs = codecs_v3(settings["index_codecs"], integer, std::ssize(shard) + 1);
  const auto is_checksum = [](Filter filter) { return filter.codec >= Codec::fletcher32; };
  if (!std::ranges::is_sorted(codecs.order) || !std::ranges::all_of(codecs.filters, is_checksum))
    throw unsupported("index codecs", settings["index_codecs"].spelling());
  sharding.index = {codecs.filters, volume(sharding.chunks) * 2 * integer.size};
  sharding.index_is_big_endian = codecs.big_endian;

  const Json location = settings["index_location"];
  if (!is_one_of(location.text_or("end"), {"start", "end"})) location.refuse("start or end");
  sharding.index_is_first = location.text_or("end") == "start";
  return sharding;
}

std::string separator_of(const Json& separator, std::string_view usual) {
  if (!is_one_of(separator.text_or(usual), {".", "/"})) separator.refuse("a dot or a slash");
  return separator.text_or(usual);
}

/// A reader must stop at anything in version 3 that it does not know, unless that is marked as optional.
void refuse_extensions(const Json& metadata) {
  for (const Json& transformer : metadata["storage_transformers"].items())
    throw unsupported("storage transformer", Extension(transformer).name);
  for (const Json& member : metadata.members()) {
    const bool is_known = is_one_of(
        member.name(), {"zarr_format", "node_type", "shape", "data_type", "chunk_grid", "chunk_key_encoding",
                        "fill_value", "codecs", "attributes", "storage_transformers", "dimension_names"});
    if (!is_known && (member.kind() != Json::Kind::object || member["must_understand"].spelling() != "false"))
      throw unsupported("extension", member.name());
  }
}

/// Sets the keys and the shards.
Codecs read_v3(const Node& array, Layout& layout) {
  refuse_extensions(array.metadata);
  const Extension grid(array.metadata["chunk_grid"]);
  if (grid.name != "regular") throw unsupported("chunk grid", grid.name);
  const Extension keys(array.metadata["chunk_key_encoding"]);
  if (!is_one_of(keys.name, {"default", "v2"})) throw unsupported("chunk key encoding", keys.name);
  layout.keys_start_with_c = keys.name == "default";
  layout.separator = separator_of(keys.configuration["separator"], layout.keys_start_with_c ? "/" : ".");
  if (const Json fill = array.metadata["fill_value"]; fill.is_null()) fill.refuse("a value");

  const std::optional<Json> settings = sharding_settings(array);
  if (settings)
    layout.sharding =
        sharding_of(*settings, block_shape(grid.configuration["chunk_shape"], array), layout.chunk);
  return codecs_v3(settings.value_or(array.metadata)["codecs"], layout.type, std::ssize(layout.shape));
}

}  // namespace

std::string Layout::key(const Shape& indices) const {
  std::vector<std::string> parts;
  if (keys_start_with_c) parts.emplace_back("c");
  for (const Index index : indices) parts.push_back(std::to_string(index));
  return prefix + (parts.empty() ? "0" : join(parts, separator));
}

Shape chunk_shape_of(const Node& array) {
  if (array.version == 2)
    return array.shape().empty() ? Shape() : block_shape(array.metadata["chunks"], array);
  const Extension grid(array.metadata["chunk_grid"]);
  if (grid.name != "regular") return {};
  return block_shape(sharding_settings(array).value_or(grid.configuration)["chunk_shape"], array);
}

Layout layout_of(const Node& array) {
  if (const Json version = array.metadata["zarr_format"]; version.integer(0) != array.version)
    throw unsupported("version", version.spelling());
  Layout layout{.type = data_type_of(array),
                .shape = array.shape(),
                .chunk = chunk_shape_of(array),
                .prefix = array.prefix()};
  if (layout.type.kind == DataType::Kind::unknown) throw unsupported("data type", layout.type.name);
  check_size(nominal_size(layout.chunk, layout.type.size), largest_chunk, "each chunk");

  if (array.version == 2) layout.separator = separator_of(array.metadata["dimension_separator"], ".");
  const Codecs codecs = array.version == 2 ? codecs_v2(array.metadata, layout.type, std::ssize(layout.shape))
                                           : read_v3(array, layout);
  layout.type.stored.big_endian = codecs.big_endian;
  const bool is_object = layout.type.kind == DataType::Kind::object;
  layout.format = {.filters = codecs.filters,
                   .decoded_size = is_object ? largest_text : volume(layout.chunk) * layout.type.size,
                   .may_be_smaller = is_object};

  layout.strides.resize(layout.chunk.size());
  for (Index stride = 1, i = std::ssize(codecs.order) - 1; i >= 0; --i) {
    layout.strides[codecs.order[i]] = stride;
    stride *= layout.chunk[codecs.order[i]];
  }
  return layout;
}

}  // namespace eofkit::io::zarr
