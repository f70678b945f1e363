#include "io/catalog/catalog_writer.hpp"

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/catalog/catalog_text.hpp"
#include "io/codecs/base64.hpp"
#include "io/formats/zarr/documents.hpp"
#include "io/formats/zarr/type.hpp"

namespace eofkit::io::catalog {
namespace {

using zarr::Document;

std::string spelt(const Document& document) {
  return document.dump(-1, ' ', true, Document::error_handler_t::replace);
}

/// The value of a reference that holds a document is the text of that.
std::string as_value(const Document& document) { return spelt(spelt(document)); }

/// As numcodecs names it, with only the settings that decoding needs. Null if it has no such codec.
Document codec_document(Filter filter) {
  switch (filter.codec) {
    case Codec::deflate: return {{"id", "zlib"}};
    case Codec::gzip: return {{"id", "gzip"}};
    case Codec::zstd: return {{"id", "zstd"}};
    case Codec::blosc: return {{"id", "blosc"}};
    case Codec::lz4: return {{"id", "lz4"}};
    case Codec::shuffle: return {{"id", "shuffle"}, {"elementsize", filter.width}};
    case Codec::fletcher32: return {{"id", "fletcher32"}};
    case Codec::crc32c: return {{"id", "crc32c"}};
    case Codec::lzf: break;
  }
  return {};
}

std::string chunk_key(const std::string& array, const Shape& indices) {
  std::string key = array + (indices.empty() ? "/0" : "");
  for (std::size_t d = 0; d < indices.size(); ++d) key += (d == 0 ? '/' : '.') + std::to_string(indices[d]);
  return key;
}

}  // namespace

bool has_zarr_codecs(const Placement& placement) {
  return std::ranges::none_of(placement.filters,
                              [](Filter filter) { return codec_document(filter).is_null(); });
}

CatalogWriter::CatalogWriter(const std::string& path, std::string_view index)
    : file_(path, PosixFile::Access::write) {
  write(opening_text());
  for (std::size_t at = 0; at < index.size(); at += mebibyte) write(index.substr(at, mebibyte));
  write("\"");
}

void CatalogWriter::add_root(const Attributes& attributes) {
  write(",\n\"version\": 1,\n\"refs\": {\n\".zgroup\": " + as_value({{"zarr_format", 2}}));
  groups_.insert("");
  add_member(".zattrs", as_value(zarr::attributes_document(attributes)));
}

void CatalogWriter::add_array(const Variable& variable, StoredType stored, std::span<const Filter> filters) {
  const std::string& name = variable.name;
  for (auto slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
    if (const std::string group = name.substr(0, slash + 1); groups_.insert(group).second)
      add_member(group + ".zgroup", as_value({{"zarr_format", 2}}));
  }
  const char* byte_order = stored.size() == 1 ? "|" : stored.big_endian ? ">" : "<";
  Document array = {{"zarr_format", 2},
                    {"shape", variable.shape},
                    {"chunks", variable.chunks},
                    {"dtype", byte_order + (stored.is_half ? "f2" : zarr::numpy_code(stored.type))},
                    {"fill_value", zarr::missing_marker(variable)},
                    {"order", "C"},
                    {"filters", nullptr},
                    {"compressor", nullptr}};
  for (const Filter& filter : filters) {
    if (&filter == &filters.back() && is_compression(filter.codec)) {
      array["compressor"] = codec_document(filter);
    } else {
      array["filters"].push_back(codec_document(filter));
    }
  }
  add_member(name + "/.zarray", as_value(array));

  Document attributes = zarr::attributes_document(variable.attributes);
  Document& dimensions = attributes["_ARRAY_DIMENSIONS"] = Document::array();
  for (const std::string& dimension : variable.dimensions) dimensions.push_back(base_name(dimension));
  add_member(name + "/.zattrs", as_value(attributes));
}

void CatalogWriter::add_chunk(const std::string& array, const Shape& indices, const std::string& target,
                              Range bytes) {
  add_member(chunk_key(array, indices), fmt::format("[{},{},{}]", spelt(target), bytes.begin, bytes.size()));
}

void CatalogWriter::add_held_array(Variable variable, std::span<const double> values) {
  const StoredType stored = {variable.type, false};
  variable.chunks = variable.shape;
  add_array(variable, stored, {});
  std::string bytes(values.size() * stored.size(), '\0');
  store(stored, values, reinterpret_cast<std::byte*>(bytes.data()));
  add_member(chunk_key(variable.name, Shape(variable.rank())), "\"base64:" + to_base64(bytes) + '"');
}

void CatalogWriter::close() {
  pending_ += groups_.empty() ? "}\n" : "\n}}\n";
  file_.write(size_, std::as_bytes(std::span(pending_)));
  file_.close();
}

void CatalogWriter::add_member(const std::string& key, std::string_view value) {
  write(",\n" + spelt(key) + ": ");
  write(value);
}

void CatalogWriter::write(std::string_view text) {
  pending_ += text;
  if (std::ssize(pending_) < mebibyte) return;
  file_.write(size_, std::as_bytes(std::span(pending_)));
  size_ += std::ssize(pending_);
  pending_.clear();
}

}  // namespace eofkit::io::catalog
