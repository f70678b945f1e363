// What eofkit asks of Apache Arrow. Its libraries take 50 MB, so only the module in module/ links them, and
// that is loaded when a run first meets a table.
#pragma once

#include "io/arrow/table_file.hpp"
#include "io/arrow/table_writer.hpp"
#include "io/bytes/byte_source.hpp"

namespace eofkit::io {

struct CsvRows {
  std::vector<std::string_view> cells;  ///< Row by row, without their quotes.
  std::vector<std::string> uneven;      ///< The text of rows that have more or fewer cells.
};

/// Gives the next `count` bytes, or fewer at the end.
using TextStream = std::function<std::string(Index count)>;

struct Arrow {
  std::unique_ptr<TableFile> (*open_parquet)(std::shared_ptr<const ByteSource> bytes);
  std::unique_ptr<TableWriter> (*create_parquet)(const std::string& path);
  /// Hands over some rows from the start of `text`, and returns the bytes that they took: 0 if none is whole.
  Index (*split_csv)(std::string_view text, char separator, Index width,
                     const std::function<void(CsvRows&)>& visit);
  /// `compression` is "gzip", "bz2" or "zstd".
  TextStream (*unpack)(std::shared_ptr<const ByteSource> bytes, const std::string& compression);
};

/// Throws an input error that names the `format` if this build lacks Arrow.
[[nodiscard]] const Arrow& arrow_for(std::string_view format);

[[nodiscard]] bool has_parquet_suffix(std::string_view name);

}  // namespace eofkit::io
