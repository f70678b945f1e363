#include "dataset/pivot/table_names.hpp"

#include "core/box.hpp"
#include "core/text.hpp"
#include "dataset/csv/csv_file.hpp"
#include "io/arrow/arrow.hpp"
#include "io/bytes/names.hpp"
#include "io/formats/formats.hpp"
#include "io/memory_file.hpp"

namespace eofkit::dataset {
namespace {

std::string_view last_part(std::string_view name) { return name.substr(name.find_last_of('/') + 1); }

/// Hadoop's rule.
bool is_bookkeeping(std::string_view name) { return name.starts_with('_') || name.starts_with('.'); }

bool starts_like_parquet(const std::string& name) {
  if (io::Mount::find(name)) return false;
  const auto bytes = io::open_bytes(name);
  return about(name, [&] { return !bytes->is_folder() && bytes->text_at(0, 4) == "PAR1"; });
}

void refuse_archived_csv(const std::string& name) {
  if ((name.ends_with(".xz") || name.ends_with(".zip")) && is_named_like_csv(name.substr(0, name.rfind('.'))))
    throw input_error("{}: CSV in xz or zip is not read. Unpack it, or compress it with gzip.", name);
}

void list_files(const io::ByteSource& folder, const std::string& prefix, std::vector<std::string>& names) {
  for (const std::string& entry : folder.list(prefix)) {
    if (entry == "_delta_log/")
      throw input_error(
          "this is a Delta table, whose folder also holds deleted rows. Save it as plain Parquet.");
    if (entry.ends_with('/') && !entry.starts_with('.') &&
        (entry.find('=') != std::string::npos || (io::has_parquet_suffix(entry) && !is_bookkeeping(entry)))) {
      list_files(folder, prefix + entry, names);
    } else if (!is_bookkeeping(entry)) {
      names.push_back(io::joined(folder.name(), prefix + entry));
    }
  }
}

}  // namespace

bool is_named_like_csv(const std::string& name) {
  const std::string plain =
      lower(last_part(compression_of(name).empty() ? name : name.substr(0, name.rfind('.'))));
  return plain.ends_with(".csv") || plain.ends_with(".tsv");
}

bool has_table_suffix(const std::string& name) {
  return io::has_parquet_suffix(name) || is_named_like_csv(name);
}

std::vector<std::string> take_tables(std::vector<std::string>& names) {
  std::ranges::for_each(names, refuse_archived_csv);
  // Hive gives its files no suffix.
  const auto is_bare = [](const std::string& name) { return last_part(name).find('.') == std::string::npos; };
  const auto first =
      std::ranges::find_if(names, [](const auto& name) { return !is_bookkeeping(last_part(name)); });
  const bool takes_bare = first != names.end() && !has_table_suffix(*first) &&
                          !io::is_named_like_data(*first) && !io::Mount::find(*first) &&
                          starts_like_parquet(*first);
  const std::string sniffed = takes_bare ? *first : "";
  std::vector<std::string> tables;
  std::erase_if(names, [&](const std::string& name) {
    const bool is_table = has_table_suffix(name) || name == sniffed ||
                          (takes_bare && is_bare(name) && !is_bookkeeping(last_part(name)));
    if (is_table) tables.push_back(name);
    return is_table;
  });
  if (!tables.empty())
    std::erase_if(names, [](const std::string& name) { return is_bookkeeping(last_part(name)); });
  return tables;
}

std::vector<std::string> tables_in_folder(const std::string& folder, Journal& journal) {
  std::vector<std::string> names;
  about(folder, [&] { list_files(*io::open_bytes(folder), "", names); });
  std::ranges::sort(names);
  const auto is_file = [](const std::string& name) { return !name.ends_with('/'); };
  std::vector<std::string> tables;
  std::ranges::copy_if(names, std::back_inserter(tables), is_file);
  tables = take_tables(tables);
  // Beside Parquet files, a CSV file is about them: a list of the stations, say.
  if (!std::ranges::all_of(tables, is_named_like_csv)) std::erase_if(tables, is_named_like_csv);
  std::vector<std::string> others;
  std::ranges::set_difference(names, tables, std::back_inserter(others));
  for (const std::string& name : others) {
    if (is_file(name) || tables.empty()) continue;
    if (std::ranges::any_of(about(name, [&] { return io::open_bytes(name)->list(""); }), has_table_suffix))
      throw input_error(
          "{}: this folder holds tables too, and is not named like year=2024. Name the files with a glob.",
          name);
  }
  if (!tables.empty() && !others.empty())
    journal.notice("{}: passed over {} beside the table, such as {}.", folder,
                   counted(std::ssize(others), "item"), others[0]);
  return tables;
}

std::vector<std::pair<std::string, std::string>> partitions_of(const std::string& name) {
  const std::string_view path = name;
  std::vector<std::pair<std::string, std::string>> partitions;
  for (const std::string_view folder : split(path.substr(0, path.find_last_of('/') + 1), "/")) {
    const std::size_t sign = folder.find('=');
    if (sign == std::string::npos || sign == 0) continue;
    const std::string_view value = folder.substr(sign + 1);
    // The innermost comes first. Hive escapes as URLs do.
    partitions.emplace(partitions.begin(), percent_decoded(folder.substr(0, sign)),
                       value == "__HIVE_DEFAULT_PARTITION__" ? "" : percent_decoded(value));
  }
  return partitions;
}

}  // namespace eofkit::dataset
