#include "io/memory_file.hpp"

#include <mutex>
#include <unordered_map>

#include "io/lent/served.hpp"
#include "io/limits.hpp"
#include "io/stored_type.hpp"

namespace eofkit::io {
namespace {

std::mutex mounts_mutex;
std::unordered_map<std::string, std::pair<std::shared_ptr<const File>, Mount::Origin>> mounts;

class MemoryArray final : public Array {
 public:
  MemoryArray(const Variable& variable, MemoryFile::Values values)
      : stored_{variable.type}, shape_(variable.shape), values_(std::move(values)) {}

  void read(const Box& box, Destination destination, Workspace& workspace) const override {
    require(box.size() == shape_.size() && intersect(box, whole(shape_)) == box, "a box within the array");
    const auto* corner = static_cast<const std::byte*>(values_.first);
    for (std::size_t d = 0; d < box.size(); ++d) corner += box[d].begin * values_.strides[d] * stored_.size();
    load_part(stored_, corner, values_.strides, box, box, destination);
    workspace.counts.bytes_decoded += volume(box) * stored_.size();
  }

 private:
  StoredType stored_;
  Shape shape_;
  MemoryFile::Values values_;
};

}  // namespace

MemoryFile::MemoryFile(Schema schema, std::vector<Values> values)
    : schema_(std::move(schema)), values_(std::move(values)) {
  std::ranges::for_each(schema_.variables, check_limits);
}

std::unique_ptr<Array> MemoryFile::open(const std::string& variable) const {
  const Index position = position_of(variable, schema_);
  return std::make_unique<MemoryArray>(schema_.variables[position], values_.at(position));
}

Mount::Mount(std::string name, std::shared_ptr<const File> file, Origin origin) : name_(std::move(name)) {
  const std::scoped_lock lock(mounts_mutex);
  require(mounts.emplace(name_, std::pair(std::move(file), std::move(origin))).second,
          "a name that is not mounted yet");
}

Mount::~Mount() {
  const std::scoped_lock lock(mounts_mutex);
  mounts.erase(name_);
}

std::shared_ptr<const File> Mount::find(const std::string& name) {
  const std::scoped_lock lock(mounts_mutex);
  if (const auto found = mounts.find(name); found != mounts.end()) return found->second.first;
  // What another process lends is mounted from its first use on.
  std::shared_ptr<const File> lent = open_ticket(name);
  if (lent) mounts.emplace(name, std::pair(lent, Origin()));
  return lent;
}

Mount::Origin Mount::origin_of(const std::string& name) {
  const std::scoped_lock lock(mounts_mutex);
  const auto found = mounts.find(name);
  return found == mounts.end() || found->second.second.parts.empty() ? Origin{"", {name}}
                                                                     : found->second.second;
}

}  // namespace eofkit::io
