#include "io/recent_files.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "io/bytes/stamp.hpp"
#include "io/formats/formats.hpp"
#include "io/memory_file.hpp"

namespace eofkit::io {
namespace {

/// The first file, one that lends it a grid, and the one that is being read.
constexpr std::size_t most_files = 3;

struct Entry {
  std::string path;
  std::uint64_t stamp = 0;
  std::shared_ptr<const File> file;
  std::shared_ptr<const Schema> schema;  ///< Once it has been asked for.
};

/// Opening and closing take the libraries' lock, so they happen outside this one.
struct Shelf {
  std::mutex mutex;
  int keepers = 0;
  std::list<Entry> entries;  ///< The latest first.
};

Shelf& shelf() {
  static Shelf one;
  return one;
}

}  // namespace

RecentFiles::RecentFiles() {
  const std::scoped_lock lock(shelf().mutex);
  ++shelf().keepers;
}

RecentFiles::~RecentFiles() {
  std::unique_lock lock(shelf().mutex);
  --shelf().keepers;
  lock.unlock();
  close_all();
}

void RecentFiles::close_all() {
  std::list<Entry> closing;
  const std::scoped_lock lock(shelf().mutex);
  closing.swap(shelf().entries);
}

std::shared_ptr<const File> RecentFiles::open(const std::string& path) {
  auto& [mutex, keepers, entries] = shelf();
  if (std::shared_ptr<const File> mounted = Mount::find(path)) return mounted;
  const std::uint64_t stamp = stamp_of(path);
  const auto is_current = [&](const Entry& entry) { return entry.path == path && entry.stamp == stamp; };
  std::list<Entry> closing;
  std::unique_lock lock(mutex);
  if (const auto found = std::ranges::find_if(entries, is_current); found != entries.end()) {
    entries.splice(entries.begin(), entries, found);
    return found->file;
  }
  lock.unlock();
  std::shared_ptr<const File> file = open_file(path);
  lock.lock();
  if (keepers > 0) entries.push_front({path, stamp, file});
  if (entries.size() > most_files) closing.splice(closing.end(), entries, std::prev(entries.end()));
  return file;
}

std::shared_ptr<const Schema> RecentFiles::schema_of(const std::shared_ptr<const File>& file) {
  auto& [mutex, keepers, entries] = shelf();
  std::unique_lock lock(mutex);
  auto found = std::ranges::find(entries, file, &Entry::file);
  if (found != entries.end() && found->schema) return found->schema;
  lock.unlock();
  auto schema = std::make_shared<const Schema>(file->schema());
  for (const Variable& variable : schema->variables)
    require(variable.dimensions.size() == variable.shape.size(),
            "a format to list a dimension for each axis");
  lock.lock();
  found = std::ranges::find(entries, file, &Entry::file);
  if (found != entries.end()) found->schema = schema;
  return schema;
}

}  // namespace eofkit::io
