#include "io/formats/zarr/array.hpp"

#include <cstring>

namespace eofkit::io::zarr {
namespace {

/// Converts values that lie `stride` values apart.
template <class Value>
void load_strided(const DataType& type, const std::byte* bytes, Index stride, std::span<Value> values,
                  std::vector<std::byte>& scratch) {
  const Index count = std::ssize(values);
  if (type.kind == DataType::Kind::half) {
    for (Index i = 0; i < count; ++i)
      values[i] =
          half_to_float(read_integer<std::uint16_t>(bytes + i * stride * type.size, type.stored.big_endian));
    return;
  }
  if (stride == 1) return load(type.stored, bytes, values);
  std::byte* packed = room_for(count * type.size, scratch).data();
  visit_type(type.stored.type, [&]<class Number>(Number) {
    constexpr Index size = bytes_of<Number>;
    for (Index i = 0; i < count; ++i) std::memcpy(packed + i * size, bytes + i * stride * size, size);
  });
  load(type.stored, packed, values);
}

}  // namespace

void NumberArray::read(const Box& box, Destination destination, Workspace& workspace) const {
  const Box all = whole(chunks_.layout().shape);
  if (box.size() != all.size() || intersect(box, all) != box)
    throw input_error("its shape has changed since the run began. Run again.");
  chunks_.for_each(box, workspace, [&](const ChunkPart& found) {
    if (!found.bytes && fill_ == 0) workspace.counts.absent_zeros += volume(found.part);
    std::visit([&](auto values) { place(found, box, values, workspace); }, destination);
  });
}

template <class Value>
void NumberArray::place(const ChunkPart& found, const Box& box, std::span<Value> values,
                        Workspace& workspace) const {
  const Layout& layout = chunks_.layout();
  const bool is_transposed = layout.strides != strides_of(layout.chunk);
  const Index stride = is_transposed ? layout.strides.back() : 1;
  const Index run = is_transposed
                        ? found.part.back().size()
                        : std::min(run_length(found.chunk, found.part), run_length(box, found.part));
  for (Index done = 0, count = volume(found.part); done < count; done += run) {
    const std::span<Value> target = values.subspan(position_in(box, found.part, done), run);
    if (found.bytes) {
      const std::byte* first = &(*found.bytes)[chunks_.place_of(found, done) * layout.type.size];
      load_strided(layout.type, first, stride, target, workspace.spare);
    } else {
      std::ranges::fill(target, static_cast<Value>(fill_));
    }
  }
}

}  // namespace eofkit::io::zarr
