#include "dataset/saved/listed_files.hpp"

#include "core/text.hpp"
#include "io/bytes/names.hpp"
#include "io/bytes/paths.hpp"
#include "io/bytes/stamp.hpp"
#include "io/catalog/packing.hpp"
#include "io/catalog/saved_file.hpp"

namespace eofkit::dataset {
namespace {

using io::catalog::SavedFile;

bool is_named_like_catalog(const std::string& name) {
  return name.size() > 5 && lower(std::string_view(name).substr(name.size() - 5)) == ".json";
}

Error named_twice(const std::string& name, const std::string& catalog) {
  return input_error("{} is in the catalog {}, and in another input too. Name each file once.", name,
                     catalog);
}

/// Those that are read as they are, or through another name.
void for_each_listed(const InputFiles& files,
                     const std::function<void(const std::string& name, const SavedFile& saved)>& visit) {
  if (files.mounts.empty()) return;
  for (const std::vector<std::string>* names : {&files.data, &files.parts}) {
    for (const std::string& name : *names) {
      if (const auto saved = SavedFile::find(name)) visit(name, *saved);
    }
  }
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

}  // namespace

std::shared_ptr<const io::catalog::Contents> open_catalog(const std::string& name) {
  if (!is_named_like_catalog(name) || io::Mount::find(name)) return nullptr;
  return about(name, [&]() -> std::shared_ptr<const io::catalog::Contents> {
    const std::shared_ptr<const io::ByteSource> bytes = io::open_bytes(name);
    if (bytes->is_folder() || !io::catalog::is_catalog(*bytes)) return nullptr;
    auto contents = std::make_shared<const io::catalog::Contents>(bytes);
    io::catalog::check_intact(contents->size() > 0);
    return contents;
  });
}

void mount_catalog(const std::shared_ptr<const io::catalog::Contents>& contents, InputFiles& files,
                   const std::set<std::string_view>& shared) {
  for (Index i = 0; i < contents->size(); ++i) {
    const std::string& name = files.data.emplace_back(contents->file_name(i));
    if (shared.contains(name)) continue;
    if (io::Mount::find(name)) throw named_twice(name, contents->name());
    files.mounts.push_back(std::make_shared<const io::Mount>(name, std::make_shared<SavedFile>(contents, i)));
  }
}

void mount_catalogs(const parallel::Communicator& comm, InputFiles& files, const InputFiles* other_field) {
  if (std::ranges::none_of(files.data, is_named_like_catalog)) return;
  // The inputs may be many thousands of reference files, so the ranks share the look at each.
  std::vector<Index> is_catalog(files.data.size());
  std::vector<std::shared_ptr<const io::catalog::Contents>> contents(files.data.size());
  comm.agree([&] {
    const Range share = even_share(std::ssize(files.data), comm.size(), comm.rank());
    for (Index i = share.begin; i < share.end; ++i) {
      contents[i] = open_catalog(files.data[i]);
      is_catalog[i] = contents[i] ? 1 : 0;
    }
  });
  comm.all_reduce(is_catalog, parallel::Reduce::max);
  comm.agree([&] {
    std::set<std::string_view> shared;
    if (other_field != nullptr)
      for_each_listed(*other_field,
                      [&](const std::string& name, const SavedFile& /*saved*/) { shared.insert(name); });
    const std::vector<std::string> named = std::exchange(files.data, {});
    for (std::size_t i = 0; i < named.size(); ++i) {
      (is_catalog[i] == 0 ? files.data : files.parts).push_back(named[i]);
      if (is_catalog[i] == 0) continue;
      if (!contents[i]) contents[i] = open_catalog(named[i]);
      if (!contents[i]) throw input_error("{}: it changed while it was being read. Run again.", named[i]);
      mount_catalog(contents[i], files, shared);
    }
    // This touches nothing, but has memory set aside for the network before that is planned.
    if (const auto url = std::ranges::find_if(files.data, io::is_url); url != files.data.end())
      (void)io::open_bytes(*url);
    for (std::size_t i = 0; i < named.size() && !files.mounts.empty(); ++i) {
      const std::string name = io::catalog::lasting_name(named[i]);
      if (const auto saved = SavedFile::find(name); saved && !shared.contains(name))
        throw named_twice(named[i], saved->contents().name());
    }
  });
}

bool is_listed(const std::string& name) { return SavedFile::find(name) != nullptr; }

std::shared_ptr<const io::ByteSource> open_checked(const std::string& name) {
  if (const auto saved = SavedFile::find(name)) saved->touch();
  return io::open_bytes(name);
}

void check_listed_files(const InputFiles& files) {
  for_each_listed(files, [](const std::string& name, const SavedFile& saved) {
    if (saved.was_touched()) about(name, [&] { saved.check_unchanged(); });
  });
}

std::vector<std::string> listed_files_near(const InputFiles& files, const std::string& output) {
  std::vector<std::string> near;
  if (files.mounts.empty() || output.empty()) return near;
  const std::string target = io::is_url(output) ? output : io::resolved(output).string();
  // A link to the output has the same.
  const std::string stamp = io::is_url(output) ? "" : io::lasting_stamp_of(output);
  for_each_listed(files, [&](const std::string& name, const SavedFile& saved) {
    if (is_within(name, target) || is_within(target, name) ||
        (!stamp.empty() && saved.entry().stamp == stamp))
      near.push_back(name);
  });
  return near;
}

}  // namespace eofkit::dataset
