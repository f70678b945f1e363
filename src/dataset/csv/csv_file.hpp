#pragma once

#include "io/arrow/table_file.hpp"
#include "io/bytes/byte_source.hpp"

namespace eofkit::dataset {

/// Arrow's name for the compression that a file's suffix shows, or nothing.
[[nodiscard]] std::string compression_of(std::string_view name);

[[nodiscard]] bool is_empty_csv(const std::shared_ptr<const io::ByteSource>& bytes);

/// A CSV file as people, scripts and spreadsheets save it. `names_time` helps to find its header.
[[nodiscard]] std::unique_ptr<io::TableFile> open_csv(
    std::shared_ptr<const io::ByteSource> bytes, const std::function<bool(std::string_view)>& names_time);

}  // namespace eofkit::dataset
