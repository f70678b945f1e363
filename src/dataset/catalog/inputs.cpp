#include "dataset/catalog/inputs.hpp"

#include <filesystem>
#include <map>

#include <glob.h>

#include "core/text.hpp"
#include "dataset/pivot/table_names.hpp"
#include "dataset/tables/text_lines.hpp"
#include "io/formats/formats.hpp"

namespace eofkit::dataset {
namespace {

namespace fs = std::filesystem;

/// Orders "run2" before "run10", by padding every run of digits to one width.
std::string natural_key(std::string_view name) {
  constexpr std::size_t width = 24;
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789", at), name.size()) - at;
    if (digits > 0) key.append(width - std::min(width, digits), '0');
    key += name.substr(at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key + '\0' + std::string(name);
}

std::vector<std::string> matches_of(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_BRACE | GLOB_TILDE, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

class Expansion {
 public:
  explicit Expansion(Journal& journal) : journal_(journal) {}

  void add_argument(const std::string& argument) {
    if (argument.starts_with('@') && !io::exists(argument)) {
      add_list(argument.substr(1));
    } else {
      add(argument);
    }
  }

  InputFiles finish() {
    std::map<fs::path, std::string> by_identity;
    std::map<std::string, std::string> by_name;
    for (const std::string& path : files_.data) {
      std::error_code unreadable;  // Reported when the file is opened.
      const auto [earlier, is_new] = by_identity.emplace(fs::weakly_canonical(path, unreadable), path);
      if (!is_new && !unreadable) {
        throw input_error("{} and {} are the same file. Name each input once.", earlier->second, path);
      }
      by_name.emplace(natural_key(path), path);
    }
    files_.data.clear();
    for (auto& [key, path] : by_name) files_.data.push_back(std::move(path));
    return std::move(files_);
  }

 private:
  void add(const std::string& name) {
    const std::vector<std::string> paths = io::exists(name) ? std::vector{name} : matches_of(name);
    if (paths.empty() && name.find_first_of("*?[") != std::string::npos) {
      throw input_error("{}: no file matches this pattern. Check it, and the folder you are in.", name);
    }
    if (paths.empty())
      throw input_error("{}: there is no such file. Check the name, and the folder you are in.", name);
    for (const std::string& path : paths) {
      std::error_code error;
      if (fs::is_directory(path, error) && io::format_of(path) == nullptr) {
        add_folder(path);
      } else {
        files_.data.push_back(path);
      }
    }
  }

  /// A file that is named like data is kept whatever it holds, so that a damaged one is not passed over.
  void add_folder(const std::string& folder) {
    const std::size_t before = files_.data.size();
    std::vector<std::string> ignored;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      const std::string path = entry.path();
      if (entry.path().filename().string().starts_with('.')) continue;
      std::error_code unreadable;
      const bool is_data =
          io::is_named_like_data(path) ||
          ((entry.is_regular_file(unreadable) || entry.is_directory(unreadable)) && about(path, [&] {
             const io::Format* format = io::format_of(path);
             return format != nullptr && !format->may_be_other;
           }));
      (is_data ? files_.data : ignored).push_back(path);
    }
    if (error)
      throw input_error("{}: the folder cannot be read: {}. Check its permissions.", folder, error.message());
    if (files_.data.size() == before) {
      if (const auto tables = tables_in_folder(folder); !tables.empty()) return append(files_.data, tables);
      throw input_error(
          "{}: the folder is no Zarr store, and holds no NetCDF, HDF5, Zarr or GRIB data, nor a table. "
          "Subfolders are not searched; use a glob.",
          folder);
    }
    if (!ignored.empty()) {
      journal_.notice("{}: passed over {} that {} not NetCDF, HDF5 or Zarr, such as {}.", folder,
                      counted(std::ssize(ignored), "item"), ignored.size() == 1 ? "is" : "are",
                      std::ranges::min(ignored));
    }
  }

  /// A relative name is looked for in the current folder, and then beside the list.
  void add_list(const std::string& list) {
    const std::size_t before = files_.data.size();
    files_.lists.push_back(list);
    for_each_line(list, [&](std::string_view line) {
      if (trim(line).starts_with('#')) return;
      const std::string name(unquoted(line));
      const std::string beside = fs::path(list).parent_path() / name;
      const auto is_found = [](const std::string& path) {
        return io::exists(path) || !matches_of(path).empty();
      };
      add(!is_found(name) && is_found(beside) ? beside : name);
    });
    if (files_.data.size() == before)
      throw input_error("{}: the list names no file. Put one on each line.", list);
  }

  Journal& journal_;
  InputFiles files_;
};

}  // namespace

InputFiles expand_inputs(const std::vector<std::string>& arguments, Journal& journal) {
  if (arguments.empty())
    throw input_error("there is no input. Name a file, a folder, a quoted glob or @list.");
  Expansion expansion(journal);
  for (const std::string& argument : arguments) expansion.add_argument(argument);
  return expansion.finish();
}

}  // namespace eofkit::dataset
