#include "io/flat_array.hpp"

namespace eofkit::io {

void FlatLayout::for_each_run(const Box& box, const std::function<void(Index, Index, Index)>& visit) const {
  const Box all = whole(shape);
  const Index count = volume(box);
  const Index size = stored.size();
  const Index record = record_stride > 0 ? volume(without(shape, 0)) : volume(shape);
  const Index run = std::min(run_length(all, box), record);
  for (Index position = 0; position < count; position += run) {
    const Index element = position_in(all, box, position);
    visit(offset + element / record * record_stride + element % record * size, position, run);
  }
}

void FlatLayout::write(const PosixFile& file, const Box& box, std::span<const double> values) const {
  require(volume(box) == std::ssize(values), "a value for each place");
  const Index size = stored.size();
  std::vector<std::byte> converted(is_native<double>(stored) ? 0 : values.size() * size);
  if (!converted.empty()) store(stored, values, converted.data());
  const std::span<const std::byte> bytes = converted.empty() ? std::as_bytes(values) : converted;
  for_each_run(box, [&](Index start, Index position, Index count) {
    file.write(start, bytes.subspan(position * size, count * size));
  });
}

Index FlatLayout::end() const {
  if (volume(shape) == 0) return 0;
  const Index last_record = record_stride > 0 ? volume(Shape{shape[0] - 1, record_stride}) : 0;
  const Index bytes = volume(with(record_stride > 0 ? without(shape, 0) : shape, 0, stored.size()));
  Index end = 0;
  if (__builtin_add_overflow(offset, last_record, &end) || __builtin_add_overflow(end, bytes, &end)) {
    throw input_error("the header is damaged: it describes more than 2^63 bytes. {}", replace_the_file);
  }
  return end;
}

void FlatArray::read(const Box& box, Destination destination, Workspace& workspace) const {
  layout_.for_each_run(box, [&](Index offset, Index position, Index count) {
    std::visit([&](auto values) { read_run(offset, values.subspan(position, count), workspace); },
               destination);
  });
  const Index bytes = volume(box) * layout_.stored.size();
  workspace.counts += {.bytes_read = bytes, .bytes_decoded = bytes};
}

template <class Value>
void FlatArray::read_run(Index offset, std::span<Value> values, Workspace& workspace) const {
  if (is_native<Value>(layout_.stored)) {
    file_->read(offset, std::as_writable_bytes(values));
    return;
  }
  const Index size = layout_.stored.size();
  const Index step = mebibyte / size;
  for (Index done = 0; done < std::ssize(values); done += step) {
    const Index count = std::min(step, std::ssize(values) - done);
    if (std::ssize(workspace.bytes) < count * size) workspace.bytes.resize(count * size);
    file_->read(offset + done * size, std::span(workspace.bytes).first(count * size));
    load(layout_.stored, workspace.bytes.data(), values.subspan(done, count));
  }
}

}  // namespace eofkit::io
