// Writing a Parquet file.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/schema.hpp"

namespace eofkit::io {

/// A column, with its cells in some rows.
struct OutputColumn {
  enum class Type : std::uint8_t {
    float32,
    float64,
    integer,
    boolean,
    instant,  ///< Seconds since 1970-01-01, which become a timestamp without a zone.
    text,
  };

  std::string name;
  Type type = Type::float64;
  std::vector<double> numbers;  ///< NaN becomes a null, as does an empty text.
  std::vector<std::string> texts;
};

/// Errors give the cause; the caller adds the file's name.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  /// Adds a row group. The first, which there must be, settles the columns.
  virtual void write(std::span<const OutputColumn> columns) = 0;
  /// Must be called for the file to be complete. The attributes become its metadata.
  virtual void close(const Attributes& attributes) = 0;
};

}  // namespace eofkit::io
