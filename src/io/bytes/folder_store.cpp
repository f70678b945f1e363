#include "io/bytes/folder_store.hpp"

#include <filesystem>

#include "io/bytes/posix_file.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io {
namespace {

/// Runs `read` on the file, if there is one, and returns its size.
template <class Read>
std::optional<Index> with_file(const std::string& root, const std::string& key, Read read) {
  return about(key, [&]() -> std::optional<Index> {
    const std::optional<PosixFile> file = PosixFile::open_if_present(root + key);
    if (!file) return std::nullopt;
    read(*file);
    return file->size();
  });
}

}  // namespace

std::optional<Index> FolderStore::get(const std::string& key, Index limit,
                                      std::vector<std::byte>& buffer) const {
  return with_file(root_, key, [&](const PosixFile& file) {
    if (file.size() <= limit) file.read(0, room_for(file.size(), buffer));
  });
}

std::optional<Index> FolderStore::get_range(const std::string& key, Index offset, Index count,
                                            std::vector<std::byte>& buffer) const {
  return with_file(root_, key, [&](const PosixFile& file) {
    const Index begin = offset < 0 ? file.size() + offset : offset;
    if (begin >= 0 && count <= file.size() - begin) file.read(begin, room_for(count, buffer));
  });
}

std::vector<std::string> FolderStore::list(const std::string& prefix) const {
  std::vector<std::string> names;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(root_ + prefix)) {
      if (entry.is_directory()) names.push_back(entry.path().filename());
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw input_error("the folder ./{} cannot be read: {}. Check its permissions and links.", prefix,
                      error.code().message());
  }
  return names;
}

}  // namespace eofkit::io
