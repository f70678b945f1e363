#include "read/open_arrays.hpp"

#include "plan/tiling.hpp"

namespace eofkit::read {

OpenArrays::OpenArrays(const dataset::Field& field, std::shared_ptr<const storage::Array> first)
    : field_(field) {
  if (first) recent_.push_back({0, std::move(first)});
  opens_ = std::ssize(recent_);
}

std::shared_ptr<const storage::Array> OpenArrays::of(Index file) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(recent_, file, &Entry::file); found != recent_.end())
    return found->array;
  if (std::ssize(recent_) > plan::files_per_slab + 2) recent_.pop_front();
  recent_.push_back({file, field_.open_array(field_.files[file])});
  ++opens_;
  return recent_.back().array;
}

}  // namespace eofkit::read
