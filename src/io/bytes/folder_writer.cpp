#include "io/bytes/folder_writer.hpp"

#include <sys/stat.h>

#include "io/bytes/names.hpp"
#include "io/bytes/paths.hpp"
#include "io/bytes/posix_file.hpp"
#include "io/remote/uploads.hpp"

namespace eofkit::io {
namespace {

class LocalFolderWriter final : public FolderWriter {
 public:
  explicit LocalFolderWriter(std::string path) : path_(std::move(path)) {}

  void put(const std::string& key, std::span<const std::byte> bytes) override {
    // Only within the folder, so that one that was removed after a signal does not come back.
    for (auto slash = key.find('/'); slash != std::string::npos; slash = key.find('/', slash + 1))
      mkdir(joined(path_, key.substr(0, slash)).c_str(), 0777);
    PosixFile file(joined(path_, key), PosixFile::Access::create);
    file.write(0, bytes);
    file.close();
  }

 private:
  std::string path_;
};

class BucketWriter final : public FolderWriter {
 public:
  explicit BucketWriter(std::string url) : url_(std::move(url)) {}

  void put(const std::string& key, std::span<const std::byte> bytes) override {
    uploads_.put(joined(url_, key), bytes);
  }
  void finish() override { uploads_.finish(); }

 private:
  std::string url_;
  remote::Uploads uploads_;
};

}  // namespace

std::unique_ptr<FolderWriter> write_folder(const std::string& name) {
  if (is_url(name)) return std::make_unique<BucketWriter>(name);
  if (!is_folder(name))
    throw input_error(
        "not every rank sees its folder. Write the store to a file system that the nodes share.");
  return std::make_unique<LocalFolderWriter>(name);
}

}  // namespace eofkit::io
