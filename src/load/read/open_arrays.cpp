#include "load/read/open_arrays.hpp"

#include "core/text.hpp"
#include "load/plan/tiling.hpp"

namespace eofkit::load {

OpenArrays::OpenArrays(const dataset::Field& field, std::shared_ptr<const io::Array> first)
    : field_(field), open_([&field](Index file) { return field.open_array(field.files[file]); }) {
  if (first) recent_.push_back({0, std::move(first)});
  opens_ = std::ssize(recent_);
}

OpenArrays::OpenArrays(const dataset::SelectedVariable& selected)
    : field_(selected.field()), open_([&selected](Index file) { return selected.open(file); }) {}

std::shared_ptr<const io::Array> OpenArrays::of(Index file) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(recent_, file, &Entry::file); found != recent_.end())
    return found->array;
  if (std::ssize(recent_) > plan::files_per_slab + 2) recent_.pop_front();
  recent_.push_back({file, open_(file)});
  ++opens_;
  return recent_.back().array;
}

double open_files_bytes(Index files) {
  return 1.5 * real(mebibyte * std::min(files, plan::files_per_slab + 3));
}

double decoding_bytes(std::span<const dataset::SourceFile> files) {
  Index largest = mebibyte;  // Without chunks, values are converted in steps of this size.
  for (const dataset::SourceFile& file : files) {
    const Index chunk = volume(file.chunks) * size_of(file.type);
    largest = std::max(largest, file.filtered ? chunk : std::min(chunk, io::largest_plain_chunk));
  }
  return 2.1 * real(largest);
}

}  // namespace eofkit::load
