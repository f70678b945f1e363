// Which inputs are tables, and what their names say.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/journal.hpp"

namespace eofkit::dataset {

/// Takes the tables out of a list of inputs, and drops what writers leave beside them, such as _SUCCESS. They
/// are told by their suffixes, or else by the first file's content.
[[nodiscard]] std::vector<std::string> take_tables(std::vector<std::string>& names);

/// The files of the table in a folder, with those in its `name=value` folders. None if it holds no table. A
/// notice names what else is there.
[[nodiscard]] std::vector<std::string> tables_in_folder(const std::string& folder, Journal& journal);

[[nodiscard]] bool has_table_suffix(const std::string& name);
[[nodiscard]] bool is_named_like_csv(const std::string& name);

/// The column and the value for each `name=value` folder on the way to a file. A null is empty.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> partitions_of(const std::string& name);

}  // namespace eofkit::dataset
