#include "dataset/catalog/inputs.hpp"

#include <filesystem>
#include <map>

#include <glob.h>

#include "core/text.hpp"
#include "dataset/pivot/table_names.hpp"
#include "dataset/tables/text_lines.hpp"
#include "io/bytes/names.hpp"
#include "io/bytes/paths.hpp"
#include "io/formats/formats.hpp"
#include "io/remote/network.hpp"
#include "io/remote/staged_prefix.hpp"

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

bool is_pattern(const std::string& name) { return name.find_first_of("*?[{") != std::string::npos; }

/// For a loop that looks at each of these.
void expect_names(Index i, const std::vector<std::string>& names) {
  if (is_url(names[i]))
    io::remote::expect_headers(i, std::ssize(names),
                               [&](Index next) { return is_pattern(names[next]) ? "" : names[next]; });
}

/// The name itself if it exists.
std::vector<std::string> matches_of(const std::string& pattern) {
  if (is_url(pattern) && is_pattern(pattern)) return io::remote::matches_of(pattern);
  if (about(pattern, [&] { return io::exists(pattern); })) return {pattern};
  if (is_url(pattern)) return {};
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
      const auto [earlier, is_new] = by_identity.emplace(
          is_url(path) ? io::resolved(path) : fs::weakly_canonical(path, unreadable), path);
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
    const std::vector<std::string> paths = matches_of(name);
    if (paths.empty()) {
      throw input_error("{}: {}{}.", name,
                        name.find_first_of("*?[") != std::string::npos
                            ? "no file matches this pattern. Check it"
                            : "there is no such file. Check the name",
                        is_url(name) ? "" : ", and the folder you are in");
    }
    for (const std::string& path : paths) {
      const bool is_plain_folder = about(path, [&] {
        const auto bytes = io::open_bytes(path);
        return bytes->is_folder() && io::format_of(*bytes) == nullptr;
      });
      is_plain_folder ? add_folder(path) : files_.data.push_back(path);
    }
  }

  /// A file that is named like data is kept whatever it holds, so that a damaged one is not passed over.
  void add_folder(const std::string& folder) {
    const std::size_t before = files_.data.size();
    std::vector<std::string> ignored;
    for (std::string name : about(folder, [&] { return io::open_bytes(folder)->list(""); })) {
      if (name.starts_with(".eofkit") && is_url(folder) && io::remote::StagedPrefix::is_unfinished(folder))
        throw input_error(
            "{}: a run is writing this output, or was stopped while it did. Wait, or run that again.",
            folder);
      if (name.starts_with('.')) continue;
      const bool is_folder = name.ends_with('/');
      if (is_folder) name.pop_back();
      const std::string path = io::joined(folder, name);
      std::error_code unreadable;
      const bool is_data =
          io::is_named_like_data(path) ||
          (!has_table_suffix(path) && (is_folder || is_url(path) || fs::is_regular_file(path, unreadable)) &&
           about(path, [&] {
             const io::Format* format = io::format_of(path);
             return format != nullptr && !format->may_be_other;
           }));
      (is_data ? files_.data : ignored).push_back(path);
    }
    if (files_.data.size() == before) {
      if (const auto tables = tables_in_folder(folder, journal_); !tables.empty())
        return append(files_.data, tables);
      throw input_error(
          "{}: the folder is no Zarr store, and holds no NetCDF, HDF5, Zarr or GRIB data, nor a table. "
          "Subfolders are not searched; use a glob.",
          folder);
    }
    if (!ignored.empty()) {
      journal_.notice("{}: passed over {} that {} not NetCDF, HDF5, Zarr or GRIB, such as {}.", folder,
                      counted(std::ssize(ignored), "item"), ignored.size() == 1 ? "is" : "are",
                      std::ranges::min(ignored));
    }
  }

  /// A relative name is looked for in the current folder, and then beside the list. A list from a server
  /// cannot name local files.
  void add_list(const std::string& list) {
    const std::size_t before = files_.data.size();
    files_.lists.push_back(list);
    std::vector<std::string> names;
    for_each_line(list, [&](std::string_view line) {
      if (trim(line).starts_with('#')) return;
      const std::string name = admit(std::string(unquoted(line)));
      if (is_url(name)) return names.push_back(name);
      const std::string beside = fs::path(list).parent_path() / name;
      if (is_url(list) && !is_url(beside))
        throw input_error("a list from a server cannot name the local file {}.", name);
      is_url(list) ? names.push_back(admit_beside(beside, list))
                   : add(matches_of(name).empty() && !matches_of(beside).empty() ? beside : name);
    });
    for (Index i = 0; i < std::ssize(names); ++i) {
      expect_names(i, names);
      about(list, [&] { add(names[i]); });
    }
    if (files_.data.size() == before)
      throw input_error("{}: the list names no file. Put one on each line.", list);
  }

  Journal& journal_;
  InputFiles files_;
};

}  // namespace

InputFiles expand_inputs(const parallel::Communicator& comm, const std::vector<std::string>& arguments,
                         Journal& journal) {
  InputFiles files = comm.from_root([&] {
    if (arguments.empty())
      throw input_error("there is no input. Name a file, a folder, a quoted glob or @list.");
    Expansion expansion(journal);
    for (Index i = 0; i < std::ssize(arguments); ++i) {
      expect_names(i, arguments);
      expansion.add_argument(arguments[i]);
    }
    return expansion.finish();
  });
  const std::vector<std::byte> findings = comm.from_root(io::remote::findings);
  comm.agree([&] { io::remote::adopt(findings); });
  return files;
}

}  // namespace eofkit::dataset
