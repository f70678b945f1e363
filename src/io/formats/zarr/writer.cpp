#include "io/formats/zarr/writer.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

#include "io/bytes/folder_writer.hpp"
#include "io/codecs/base64.hpp"
#include "io/formats/zarr/documents.hpp"
#include "io/formats/zarr/type.hpp"

namespace eofkit::io {
namespace {

using zarr::attributes_document;
using zarr::Document;
using zarr::missing_marker;
using zarr::number_of;

void write_document(FolderWriter& store, const std::string& key, const Document& document) {
  const std::string text = document.dump(2, ' ', true, Document::error_handler_t::replace);
  store.put(key, std::as_bytes(std::span(text)));
}

Document array_version_2(const Variable& variable, Compression compression) {
  const Index size = size_of(variable.type);
  const char* byte_order = size == 1 ? "|" : is_big_endian ? ">" : "<";
  Document array = {{"zarr_format", 2},
                    {"shape", variable.shape},
                    {"chunks", variable.chunks},
                    {"dtype", byte_order + zarr::numpy_code(variable.type)},
                    {"fill_value", missing_marker(variable)},
                    {"order", "C"},
                    {"filters", nullptr},
                    {"compressor", nullptr}};
  if (!variable.filtered) return array;
  if (compression.shuffles && size > 1)
    array["filters"].push_back({{"id", "shuffle"}, {"elementsize", size}});
  if (compression.codec == Codec::blosc) {
    array["compressor"] = {
        {"id", "blosc"}, {"cname", "lz4"}, {"clevel", compression.level}, {"shuffle", 1}, {"blocksize", 0}};
  } else {
    array["compressor"] = {{"id", compression.codec == Codec::zstd ? "zstd" : "zlib"},
                           {"level", compression.level}};
  }
  return array;
}

Document named(const char* name, Document configuration) {
  return {{"name", name}, {"configuration", std::move(configuration)}};
}

/// xarray keeps a real marker as a little-endian double in base64.
std::string marker_in_base64(double marker) {
  std::array<char, sizeof marker> bytes{};
  store({ValueType::float64, false}, std::span(&marker, 1), std::as_writable_bytes(std::span(bytes)).data());
  return to_base64({bytes.data(), bytes.size()});
}

Document array_version_3(const Variable& variable, Compression compression) {
  const bool is_text = variable.type == ValueType::character;
  const Document marker = missing_marker(variable);
  Document array = {
      {"zarr_format", 3},
      {"node_type", "array"},
      {"shape", variable.shape},
      {"data_type",
       is_text ? named("null_terminated_bytes", {{"length_bytes", 1}}) : Document(name_of(variable.type))},
      {"chunk_grid", named("regular", {{"chunk_shape", variable.chunks}})},
      {"chunk_key_encoding", named("default", {{"separator", "/"}})},
      {"fill_value", is_text             ? ""
                     : !marker.is_null() ? marker
                                         : number_of(variable.type, is_integer(variable.type) ? 0 : NAN)},
      {"dimension_names", variable.dimensions},
      {"attributes", attributes_document(variable.attributes)}};
  if (!marker.is_null())
    array["attributes"]["_FillValue"] =
        is_integer(variable.type) ? marker
                                  : Document(marker_in_base64(variable.attributes.numbers("_FillValue")[0]));
  Document& codecs = array["codecs"];
  codecs.push_back(named("bytes", {{"endian", is_big_endian ? "big" : "little"}}));
  if (!variable.filtered) return array;
  if (compression.codec == Codec::blosc) {
    codecs.push_back(named("blosc", {{"cname", "lz4"},
                                     {"clevel", compression.level},
                                     {"shuffle", "shuffle"},
                                     {"typesize", size_of(variable.type)},
                                     {"blocksize", 0}}));
  } else if (compression.codec == Codec::zstd) {
    codecs.push_back(named("zstd", {{"level", compression.level}, {"checksum", false}}));
  } else {
    codecs.push_back(named("gzip", {{"level", compression.level}}));
  }
  return array;
}

void write_version_2(FolderWriter& store, const Schema& schema, Compression compression) {
  Document all = Document::object();
  for (const Variable& variable : schema.variables) {
    all[variable.name + "/.zarray"] = array_version_2(variable, compression);
    (all[variable.name + "/.zattrs"] = attributes_document(variable.attributes))["_ARRAY_DIMENSIONS"] =
        variable.dimensions;
  }
  all[".zattrs"] = attributes_document(schema.attributes);
  all[".zgroup"] = {{"zarr_format", 2}};
  for (const auto& entry : all.items()) write_document(store, entry.key(), entry.value());
  write_document(store, ".zmetadata", {{"zarr_consolidated_format", 1}, {"metadata", all}});
}

void write_version_3(FolderWriter& store, const Schema& schema, Compression compression) {
  Document all = Document::object();
  for (const Variable& variable : schema.variables)
    write_document(store, variable.name + "/zarr.json",
                   all[variable.name] = array_version_3(variable, compression));
  write_document(
      store, "zarr.json",
      {{"zarr_format", 3},
       {"node_type", "group"},
       {"attributes", attributes_document(schema.attributes)},
       {"consolidated_metadata", {{"kind", "inline"}, {"must_understand", false}, {"metadata", all}}}});
}

class ZarrChunkWriter final : public ChunkWriter {
 public:
  ZarrChunkWriter(const std::string& path, const Schema& schema, const ChunkOptions& options)
      : store_(write_folder(path)), schema_(schema), options_(options) {}

  void write(const Variable& variable, const Shape& origin, std::span<const std::byte> encoded) override {
    const bool is_v3 = options_.version == 3;
    std::string key = variable.name + (is_v3 ? "/c" : origin.empty() ? "/0" : "");
    for (std::size_t d = 0; d < origin.size(); ++d)
      key += (is_v3 || d == 0 ? "/" : ".") + std::to_string(origin[d] / variable.chunks[d]);
    store_->put(key, encoded);
  }

  void close() override {
    if (options_.is_first)
      (options_.version == 2 ? write_version_2 : write_version_3)(*store_, schema_, options_.compression);
    store_->finish();
  }

 private:
  std::unique_ptr<FolderWriter> store_;
  const Schema& schema_;
  ChunkOptions options_;
};

}  // namespace

std::unique_ptr<ChunkWriter> create_zarr_chunks(const std::string& path, const Schema& schema,
                                                const ChunkOptions& options) {
  return std::make_unique<ZarrChunkWriter>(path, schema, options);
}

}  // namespace eofkit::io
