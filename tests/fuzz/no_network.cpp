// What the parsers' sources refer to and no target reaches, so that they link without libcurl.

#include "core/error.hpp"
#include "io/bytes/folder_writer.hpp"
#include "io/remote/network.hpp"

namespace eofkit::io {

std::shared_ptr<const ByteSource> remote::open(const std::string& url) {
  throw input_error("{} is a URL", url);
}
std::string remote::identity_of(const std::string& url) { throw input_error("{} is a URL", url); }
std::unique_ptr<FolderWriter> write_folder(const std::string& name) { throw failure("{} is written", name); }

}  // namespace eofkit::io
