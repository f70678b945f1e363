// The only chunk or shard of a 4 × 4 array, after one byte that chooses its type and codecs.

#include <array>

#include "../io/memory_bytes.hpp"
#include "harness.hpp"
#include "io/formats/zarr/text.hpp"

namespace eofkit::fuzz {
namespace {

namespace zarr = io::zarr;

/// Parsed once, since that takes far longer than decoding a chunk.
struct Described {
  Described(std::string_view type, std::string_view codecs)
      : node{.is_array = true,
             .metadata = io::Json::parse(fmt::format(R"({{"zarr_format":3, "shape":[4,4],
            "data_type":{}, "fill_value":0, "chunk_key_encoding":"v2", "codecs":[{}],
            "chunk_grid":{{"name":"regular", "configuration":{{"chunk_shape":[4,4]}}}}}})",
                                                     type, codecs))},
        layout(zarr::layout_of(node)) {}

  zarr::Node node;
  zarr::Layout layout;
};

std::string sharded(std::string_view codecs, std::string_view index_codecs, std::string_view location) {
  return fmt::format(R"({{"name":"sharding_indexed", "configuration":{{"chunk_shape":[2,2], "codecs":[{}],
      "index_codecs":[{}], "index_location":"{}"}}}})",
                     codecs, index_codecs, location);
}

}  // namespace

void run(std::string_view input) {
  static const std::string bytes = R"({"name":"bytes", "configuration":{"endian":"little"}})";
  static const std::string transpose = R"({"name":"transpose", "configuration":{"order":[1,0]}},)";
  static const std::array arrays = {
      Described(R"("float64")", bytes + R"(,"blosc")"),
      Described(R"("float16")", transpose + bytes + R"(,"zstd")"),
      Described(R"("int32")", transpose + bytes + R"(,"numcodecs.lz4","gzip")"),
      Described(R"("int16")", sharded(bytes, bytes, "start")),
      Described(R"("float32")", sharded(bytes + R"(,"zstd")", bytes + R"(,"crc32c")", "end")),
      Described(R"("string")", sharded(R"("vlen-utf8")", bytes, "end")),
      Described(R"({"name":"fixed_length_utf32", "configuration":{"length_bytes":8}})", bytes)};
  const auto& [node, layout] = arrays[take_byte(input) % arrays.size()];
  const auto store = test::in_memory(input, "0.0");
  if (layout.type.is_text()) return require(zarr::read_strings(store, node).size() == 16, "all the strings");
  std::array<double, 12> values{};
  io::Workspace workspace;
  zarr::ChunkedArray(store, layout).read({{0, 4}, {1, 4}}, std::span(values), workspace);
}

}  // namespace eofkit::fuzz
