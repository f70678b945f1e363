#include "io/lent/lent_file.hpp"

#include <atomic>
#include <mutex>
#include <set>

#include "io/limits.hpp"
#include "io/memory_file.hpp"

namespace eofkit::io {
namespace {

/// The computed variables of this process.
struct Computing {
  std::mutex mutex;
  std::multiset<Index> useful;  ///< Beyond the least, for each.
  std::atomic<Index> allowed = 0;
};

Computing& computing() {
  static auto* const one = new Computing;  // NOLINT(*-owning-memory): mounts may outlive static objects.
  return *one;
}

class LentArray final : public Array {
 public:
  LentArray(std::shared_ptr<const Lender> lender, Index position, const Variable& variable, Index least)
      : lender_(std::move(lender)),
        position_(position),
        shape_(variable.shape),
        value_size_(size_of(variable.type)),
        least_(least) {
    if (least_ > 0) lender_->count_user(1);
  }
  LentArray(const LentArray&) = delete;
  LentArray& operator=(const LentArray&) = delete;

  ~LentArray() override {
    try {
      if (least_ > 0) lender_->count_user(-1);
    } catch (const Error&) {  // NOLINT(*-empty-catch): a lender that has gone holds nothing.
    }
  }

  void read(const Box& box, Destination destination, Workspace& workspace) const override {
    require(box.size() == shape_.size() && intersect(box, whole(shape_)) == box, "a box within the array");
    if (volume(box) > 0) lender_->read(position_, box, destination, least_ + computing().allowed);
    workspace.counts.bytes_decoded += volume(box) * value_size_;
  }

  void expect(std::span<const Box> boxes) const override {
    if (least_ > 0) lender_->expect(position_, boxes);
  }

 private:
  std::shared_ptr<const Lender> lender_;
  Index position_;
  Shape shape_;
  Index value_size_;
  Index least_;
};

}  // namespace

LentFile::LentFile(LentHeader header, std::shared_ptr<const Lender> lender)
    : header_(std::move(header)), lender_(std::move(lender)) {
  std::ranges::for_each(header_.schema.variables, check_limits);
  const std::scoped_lock lock(computing().mutex);
  for (const WorkingMemory& memory : header_.working) {
    if (memory.least > 0) computing().useful.insert(memory.useful - memory.least);
  }
}

LentFile::~LentFile() {
  const std::scoped_lock lock(computing().mutex);
  for (const WorkingMemory& memory : header_.working) {
    if (memory.least > 0) computing().useful.erase(computing().useful.find(memory.useful - memory.least));
  }
}

std::unique_ptr<Array> LentFile::open(const std::string& variable) const {
  const Index position = position_of(variable, header_.schema);
  return std::make_unique<LentArray>(lender_, position, header_.schema.variables[position],
                                     header_.working.at(position).least);
}

std::shared_ptr<const LentFile> LentFile::at(const std::string& name) {
  return std::dynamic_pointer_cast<const LentFile>(Mount::find(name));
}

Index computing_bytes(const std::string& name, const std::string& variable) {
  const std::shared_ptr<const LentFile> file = LentFile::at(name);
  if (!file || file->header().schema.find(variable) == nullptr) return 0;
  return file->header().working[position_of(variable, file->header().schema)].least;
}

bool has_computed_arrays() {
  const std::scoped_lock lock(computing().mutex);
  return !computing().useful.empty();
}

Index useful_computing_bytes() {
  const std::scoped_lock lock(computing().mutex);
  return computing().useful.empty() ? 0 : *computing().useful.rbegin();
}

void allow_computing_bytes(Index bytes) { computing().allowed = bytes; }

}  // namespace eofkit::io
