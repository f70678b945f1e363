#include "io/formats/zarr/codecs.hpp"

#include <numeric>

#include "core/text.hpp"

namespace eofkit::io::zarr {
namespace {

/// Takes codecs in the writer's order: those on arrays, one that makes bytes, and those on bytes.
class Chain {
 public:
  Chain(const DataType& type, Index rank) : type_(type), codecs_{Shape(rank), type.stored.big_endian} {
    std::iota(codecs_.order.begin(), codecs_.order.end(), 0);
  }

  /// Both versions use the names and settings of the library numcodecs, where it has the codec.
  void add(std::string_view spelling, const Json& settings) {
    constexpr std::string_view library = "numcodecs.";
    const std::string_view name = spelling.substr(spelling.starts_with(library) ? library.size() : 0);
    if (const std::optional<Filter> filter = filter_named(name, settings)) {
      codecs_.filters.push_back(*filter);
      check_count(std::ssize(codecs_.filters), most_filters, "codec");
    } else if (has_bytes_ || !codecs_.filters.empty() || !add_array_codec(name, settings)) {
      throw unsupported("codec", spelling);
    }
  }

  [[nodiscard]] bool has_bytes() const { return has_bytes_; }
  [[nodiscard]] const Codecs& codecs() const { return codecs_; }

 private:
  [[nodiscard]] std::optional<Filter> filter_named(std::string_view name, const Json& settings) const {
    static const std::map<std::string_view, Codec> codecs = {
        {"blosc", Codec::blosc},   {"zstd", Codec::zstd},
        {"gzip", Codec::gzip},     {"zlib", Codec::deflate},
        {"lz4", Codec::lz4},       {"shuffle", Codec::shuffle},
        {"crc32c", Codec::crc32c}, {"fletcher32", Codec::fletcher32}};
    const auto found = codecs.find(name);
    if (found == codecs.end()) return std::nullopt;
    if (settings["location"].text_or("end") != "end")
      throw unsupported("checksum location", settings["location"].text());
    if (found->second != Codec::shuffle) return Filter{found->second};
    const Json width = settings["elementsize"];
    const Index stated = width.is_null() ? 4 : width.integer(0);
    return Filter{Codec::shuffle, stated == 0 ? type_.size : stated};  // NCZarr writes 0 for that.
  }

  bool add_array_codec(std::string_view name, const Json& settings) {
    if (name == "transpose") {
      transpose(settings["order"]);
      return true;
    }
    if (type_.kind == DataType::Kind::object)
      return has_bytes_ = is_one_of(name, {"vlen-utf8", "vlen-bytes"});
    if (name == "bytes") {
      const bool has_order = type_.size > 1 && type_.kind != DataType::Kind::bytes;
      const Json endian = settings["endian"];
      if (has_order && !is_one_of(endian.text(), {"little", "big"})) endian.refuse("little or big");
      codecs_.big_endian = has_order && endian.text() == "big";
      return has_bytes_ = true;
    }
    // These round values for the compressor's sake, which leaves nothing to undo.
    const std::string plain = name == "quantize" ? settings["dtype"].text() : "";
    return name == "bitround" || (name == "quantize" && settings["astype"].text_or(plain) == plain);
  }

  void transpose(const Json& permutation) {
    Shape order = permutation.integers(0);
    if (!std::ranges::is_permutation(order, codecs_.order)) permutation.refuse("an order of the dimensions");
    for (Index& axis : order) axis = codecs_.order[axis];
    codecs_.order = std::move(order);
  }

  const DataType& type_;
  Codecs codecs_;
  bool has_bytes_ = false;
};

}  // namespace

Codecs codecs_v2(const Json& metadata, const DataType& type, Index rank) {
  Chain chain(type, rank);
  for (const Json& filter : metadata["filters"].items()) chain.add(filter["id"].text(), filter);
  if (const Json compressor = metadata["compressor"]; !compressor.is_null())
    chain.add(compressor["id"].text(), compressor);
  if (type.kind == DataType::Kind::object && !chain.has_bytes())
    metadata["filters"].refuse("a list with a codec for objects");

  Codecs codecs = chain.codecs();
  const Json order = metadata["order"];
  if (!is_one_of(order.text(), {"C", "F"})) order.refuse("C or F");
  if (order.text() == "F") std::ranges::reverse(codecs.order);
  return codecs;
}

Codecs codecs_v3(const Json& list, const DataType& type, Index rank) {
  Chain chain(type, rank);
  for (const Json& item : list.items()) {
    const Extension codec(item);
    if (codec.name == "sharding_indexed")
      throw unsupported("codec", "sharding_indexed with other codecs around it");
    chain.add(codec.name, codec.configuration);
  }
  if (!chain.has_bytes()) list.refuse("a list with a codec that makes bytes");
  return chain.codecs();
}

Error unsupported(std::string_view feature, std::string_view name) {
  return input_error(
      "it uses the Zarr {} '{}', which eofkit does not read. Write the array again without that, for example "
      "with xarray.",
      feature, name);
}

}  // namespace eofkit::io::zarr
