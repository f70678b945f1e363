// The functions behind `io::Arrow`.
#pragma once

#include "io/arrow/arrow.hpp"

namespace eofkit::io::with_arrow {

std::unique_ptr<TableFile> open_parquet(std::shared_ptr<const ByteSource> bytes);
std::unique_ptr<TableWriter> create_parquet(const std::string& path);
Index split_csv(std::string_view text, char separator, Index width,
                const std::function<void(CsvRows&)>& visit);
TextStream unpack(std::shared_ptr<const ByteSource> bytes, const std::string& compression);

}  // namespace eofkit::io::with_arrow
