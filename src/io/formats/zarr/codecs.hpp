// What a Zarr array's list of codecs amounts to.
#pragma once

#include "io/codecs/chunk_codec.hpp"
#include "io/formats/zarr/type.hpp"

namespace eofkit::io::zarr {

struct Codecs {
  Shape order;  ///< The dimensions as they are stored, slowest first.
  bool big_endian = false;
  std::vector<Filter> filters;
};

/// From an array's order, filters and compressor.
[[nodiscard]] Codecs codecs_v2(const Json& metadata, const DataType& type, Index rank);
/// From a list without sharding.
[[nodiscard]] Codecs codecs_v3(const Json& list, const DataType& type, Index rank);

/// The error for a `feature`, such as "codec", that is valid Zarr for all that eofkit knows.
[[nodiscard]] Error unsupported(std::string_view feature, std::string_view name);

}  // namespace eofkit::io::zarr
