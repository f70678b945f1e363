#include "io/flat_array.hpp"

#include "core/storage/scratch_file.hpp"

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
  std::vector<std::byte> buffer;
  const std::span<const std::byte> bytes = stored_bytes(stored, values, buffer);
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
  const StoredType stored = layout_.stored;
  const Index size = stored.size();
  std::byte* const place = native_place(stored, destination);
  const Index step = place != nullptr ? volume(box) : mebibyte / size;
  Batch<Range> batch(bytes_.get(), workspace.bytes, [&](Range part, std::optional<Index>) {
    if (place == nullptr) load(stored, workspace.bytes.data(), subspan(destination, part.begin, part.size()));
  });
  layout_.for_each_run(box, [&](Index offset, Index position, Index run) {
    for (Index done = 0; done < run; done += step) {
      const Range part = {position + done, position + std::min(done + step, run)};
      batch.add({{},
                 offset + done * size,
                 part.size() * size,
                 place != nullptr ? place + part.begin * size : nullptr},
                part);
    }
  });
  batch.finish();
  workspace.counts += {.bytes_read = volume(box) * size, .bytes_decoded = volume(box) * size};
}

void FlatArray::expect(std::span<const Box> boxes) const {
  std::vector<Range> runs;
  for (const Box& box : boxes) {
    layout_.for_each_run(box, [&](Index offset, Index /*position*/, Index count) {
      runs.push_back({offset, offset + count * layout_.stored.size()});
    });
  }
  std::ranges::sort(runs, {}, &Range::begin);
  std::vector<ByteRange> batch;
  for (auto run = runs.begin(); run != runs.end();) {
    Range joined = *run;
    while (++run != runs.end() && run->begin == joined.end) joined.end = run->end;
    batch.push_back({{}, joined.begin, joined.size()});
  }
  const int descriptor = bytes_->descriptor();
  if (descriptor < 0) return bytes_->expect(batch);
  for (const ByteRange& range : batch) read_ahead(descriptor, range.offset.value_or(0), range.count);
}

}  // namespace eofkit::io
