// Zarr's data types and fill values.
#pragma once

#include "io/formats/zarr/hierarchy.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io::zarr {

struct DataType {
  enum class Kind : std::uint8_t {
    number,

    bytes,   ///< Strings of one size, padded with NUL.
    utf32,   ///< The same in 32-bit code points.
    object,  ///< Values of any size, which a codec lays out.
    unknown,
  };

  std::string name;  ///< As the metadata spells it.
  Kind kind = Kind::unknown;
  StoredType stored;   ///< The type presented. Version 3 leaves the byte order to a codec.
  Index size = 1;      ///< Bytes in a chunk for each value, unless it is an object.
  Attributes implied;  ///< What makes CF of NumPy's dates and durations.

  [[nodiscard]] bool is_text() const { return kind >= Kind::bytes && kind <= Kind::object; }
};

/// Version 3 gives a data type, codec, grid or key encoding as a name, with or without a configuration.
struct Extension {
  explicit Extension(const Json& json);

  std::string name;
  Json configuration;
};

[[nodiscard]] DataType data_type_of(const Node& array);

/// What absent chunks hold. Without a fill value that is 0 or "", since writers leave out such chunks.
[[nodiscard]] double fill_number(const Node& array, const DataType& type);
[[nodiscard]] std::string fill_text(const Node& array, const DataType& type);

/// As in "f4", without the byte order.
[[nodiscard]] std::string numpy_code(ValueType type);

}  // namespace eofkit::io::zarr
