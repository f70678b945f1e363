#include "dataset/pivot/cell_store.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "io/stored_type.hpp"
#include "parallel/tasks.hpp"

namespace eofkit::dataset {
namespace {

// An address is a chunk's number, and below that the offset in a whole chunk.
constexpr int offset_bits = 24;
constexpr Index offset_mask = (Index{1} << offset_bits) - 1;

/// Appends a number for each row.
template <class Number>
void encode(std::vector<std::byte>& bytes, std::span<const std::uint32_t> rows, const auto& number_at) {
  bytes.resize(bytes.size() + rows.size() * sizeof(Number));
  std::byte* to = bytes.data() + bytes.size() - rows.size() * sizeof(Number);
  for (const std::uint32_t row : rows) {
    const auto number = static_cast<Number>(number_at(row));
    std::memcpy(to, &number, sizeof number);
    to += sizeof number;
  }
}

}  // namespace

CellStore::CellStore(const Assembly& assembly, Shape shape, const Shape& chunk, std::vector<ValueType> types,
                     Index cells)
    : shape_(std::move(shape)),
      chunks_(shape_, chunk),
      types_(std::move(types)),
      cell_bytes_(bytes_before(std::ssize(types_)) + bytes_of<std::int32_t>),
      log_(assembly, cells * cell_bytes_) {}

Index CellStore::bytes_before(Index variable) const {
  return std::transform_reduce(types_.begin(), types_.begin() + variable, Index{0}, std::plus(), size_of);
}

Index CellStore::address_of(Index position) const {
  Index address = 0;
  Index chunk_stride = Index{1} << offset_bits;
  Index stride = 1;
  for (Index d = std::ssize(shape_) - 1; d >= 0; position /= shape_[d--]) {
    const Index index = position % shape_[d];
    address += index / chunk()[d] * chunk_stride + index % chunk()[d] * stride;
    chunk_stride *= ceil_div(shape_[d], chunk()[d]);
    stride *= chunk()[d];
  }
  return address;
}

void CellStore::claim(Range cells) {
  claimed_ = {cells.begin * cell_bytes_, cells.end * cell_bytes_};
  end_ = claimed_.begin;
}

CellStore::Writer::Writer(CellStore& store, Index bytes) : store_(store), values_(store.types_.size()) {
  // A small buffer stays in cache, and a large one makes long segments of shuffled rows.
  const Index wanted = std::max(128 * kibibyte, 2048 * store.chunks_.count());
  const Index row_bytes = 12 + 8 * std::ssize(values_) + store.cell_bytes_;
  capacity_ = std::clamp(std::min(wanted, bytes / row_bytes), 16 * kibibyte, 16 * mebibyte);
  addresses_.reserve(capacity_);
  for (std::vector<double>& column : values_) column.reserve(capacity_);
  encoded_.reserve(capacity_ * store.cell_bytes_);
}

void CellStore::Writer::add(Index base, std::span<const Index> addresses,
                            std::span<const std::span<const double>> columns) {
  for (Range run; run.end < std::ssize(addresses);) {
    run.begin = run.end;
    const Index limit = std::min(std::ssize(addresses), run.begin + capacity_ - std::ssize(addresses_));
    while (run.end < limit && addresses[run.end] >= 0) ++run.end;
    const auto added =
        addresses_.insert(addresses_.end(), addresses.begin() + run.begin, addresses.begin() + run.end);
    if (base != 0) std::for_each(added, addresses_.end(), [base](Index& address) { address += base; });
    for (std::size_t v = 0; v < values_.size(); ++v)
      values_[v].insert(values_[v].end(), columns[v].begin() + run.begin, columns[v].begin() + run.end);
    if (std::ssize(addresses_) == capacity_) flush();
    while (run.end < std::ssize(addresses) && addresses[run.end] < 0) ++run.end;
  }
}

void CellStore::Writer::add_segment(std::span<const std::uint32_t> rows) {
  const Index* const addresses = addresses_.data();
  const Index first = addresses[rows[0]];
  Index side_by_side = 1;
  while (side_by_side < std::ssize(rows) && addresses[rows[side_by_side]] == first + side_by_side)
    ++side_by_side;
  const bool lists_offsets = side_by_side < std::ssize(rows);
  segments_.push_back({std::ssize(encoded_), narrow<std::int32_t>(first >> offset_bits),
                       narrow<std::int32_t>(rows.size()),
                       lists_offsets ? -1 : narrow<std::int32_t>(first & offset_mask)});
  for (std::size_t v = 0; v < values_.size(); ++v) {
    const auto value_at = [values = values_[v].data()](std::uint32_t row) { return values[row]; };
    store_.types_[v] == ValueType::float32 ? encode<float>(encoded_, rows, value_at)
                                           : encode<double>(encoded_, rows, value_at);
  }
  if (lists_offsets)
    encode<std::int32_t>(encoded_, rows, [&](std::uint32_t row) { return addresses[row] & offset_mask; });
}

void CellStore::Writer::flush() {
  // A counting sort. It takes the rows in runs of one chunk, which are long in a sorted table.
  const auto for_each_run = [addresses = addresses_.data(),
                             count = std::ssize(addresses_)](const auto& visit) {
    for (Range run; run.end < count;) {
      const Index chunk = addresses[run.end] >> offset_bits;
      for (run.begin = run.end++; run.end < count && addresses[run.end] >> offset_bits == chunk;) ++run.end;
      visit(chunk, run);
    }
  };
  std::vector<Index> ends(store_.chunks_.count());
  for_each_run([&](Index chunk, Range run) { ends[chunk] += run.size(); });
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Index{0});
  order_.resize(addresses_.size());
  for_each_run([&](Index chunk, Range run) {
    const auto place = order_.begin() + ends[chunk];
    std::iota(place, place + run.size(), static_cast<std::uint32_t>(run.begin));
    ends[chunk] += run.size();
  });

  const Index earlier = std::ssize(segments_);
  encoded_.clear();
  for (Index begin = 0; const Index end : ends) {
    if (end > begin) add_segment(std::span(order_).subspan(begin, end - begin));
    begin = end;
  }
  const Index position = store_.end_.fetch_add(std::ssize(encoded_));
  if (position + std::ssize(encoded_) > store_.claimed_.end) throw io::changed_shape();
  store_.log_.write(position, encoded_);
  for (Segment& segment : std::span(segments_).subspan(earlier)) segment.position += position;
  addresses_.clear();
  for (std::vector<double>& column : values_) column.clear();
}

void CellStore::finish(const parallel::Communicator& comm, std::span<Writer> writers) {
  std::vector<Segment> own;
  comm.agree([&] {
    for (Writer& writer : writers) {
      writer.flush();
      append(own, std::exchange(writer.segments_, {}));
    }
  });
  log_.share(comm, {claimed_.begin, end_});
  log_.among_team(comm, [&](const parallel::Communicator& team) {
    for (const std::vector<Segment>& of_rank : team.all_gather(own)) append(segments_, of_rank);
  });
  std::ranges::stable_sort(segments_, {}, &Segment::chunk);
}

std::span<const CellStore::Segment> CellStore::segments_of(Index chunk) const {
  const auto chunk_of = [](const Segment& segment) { return Index{segment.chunk}; };
  return {std::ranges::lower_bound(segments_, chunk, {}, chunk_of),
          std::ranges::upper_bound(segments_, chunk, {}, chunk_of)};
}

std::span<const std::int32_t> CellStore::read_offsets(const Segment& segment,
                                                      std::span<std::byte> room) const {
  log_.read(segment.position + segment.count * (cell_bytes_ - bytes_of<std::int32_t>), room);
  return {reinterpret_cast<const std::int32_t*>(room.data()), static_cast<std::size_t>(segment.count)};
}

std::optional<Index> CellStore::find_repeat(const Assembly& assembly) const {
  constexpr Index none = std::numeric_limits<Index>::max();
  std::vector<Index> least(assembly.pool.size(), none);
  const Shape strides = strides_of(shape_);
  const auto check = [&](Index task, int worker, parallel::Mailbox& /*mailbox*/) {
    const Index number = parallel::dealt_number(assembly.comm, task);
    if (segments_of(number).empty()) return;
    std::vector<std::uint8_t> marks(volume(chunk()));  // 1 for once, and 3 for more.
    const auto mark = [cells = marks.data()](Index offset) {
      cells[offset] = static_cast<std::uint8_t>((cells[offset] & 1U) << 1U | 1U);
    };
    std::vector<std::byte> room;
    for (const Segment& segment : segments_of(number)) {
      if (segment.first >= 0) {
        for (Index offset = segment.first, end = offset + segment.count; offset < end; ++offset) mark(offset);
      } else {
        std::ranges::for_each(
            read_offsets(segment, io::room_for(segment.count * bytes_of<std::int32_t>, room)), mark);
      }
    }
    const void* repeat = std::memchr(marks.data(), 3, marks.size());
    if (repeat == nullptr) return;
    const Box box = chunks_.box(number);
    Index offset = static_cast<const std::uint8_t*>(repeat) - marks.data();
    Index position = 0;
    for (Index d = std::ssize(box) - 1; d >= 0; offset /= chunk()[d--])
      position += (box[d].begin + offset % chunk()[d]) * strides[d];
    least[worker] = std::min(least[worker], position);
  };
  parallel::run_tasks(
      assembly.comm, assembly.pool,
      {parallel::dealt_count(assembly.comm, chunks_.count()), assembly.pool.size(), "checking rows", check},
      assembly.journal);
  const Index position = assembly.comm.reduced(std::ranges::min(least), parallel::Reduce::min);
  return position == none ? std::nullopt : std::optional(position);
}

template <class Value>
const std::byte* CellStore::decode(Index variable, Index chunk_number, io::Workspace& workspace) const {
  const Index size = volume(chunk());
  const std::span<std::byte> bytes = io::room_for(size * bytes_of<Value>, workspace.bytes);
  auto* const cells = reinterpret_cast<Value*>(bytes.data());
  std::fill_n(cells, size, std::numeric_limits<Value>::quiet_NaN());
  for (const Segment& segment : segments_of(chunk_number)) {
    const Index position = segment.position + segment.count * bytes_before(variable);
    const Index length = segment.count * bytes_of<Value>;
    workspace.counts.bytes_read += length;
    if (segment.first >= 0) {
      log_.read(position, bytes.subspan(segment.first * bytes_of<Value>, length));
      continue;
    }
    const auto room = io::room_for(length + segment.count * bytes_of<std::int32_t>, workspace.spare);
    log_.read(position, room.first(length));
    const auto* value = reinterpret_cast<const Value*>(room.data());
    for (const std::int32_t offset : read_offsets(segment, room.subspan(length))) cells[offset] = *value++;
  }
  workspace.counts.bytes_decoded += std::ssize(bytes);
  ++workspace.counts.chunks;
  return bytes.data();
}

void CellStore::read(Index variable, const Box& box, io::Destination destination,
                     io::Workspace& workspace) const {
  const io::StoredType stored{types_[variable]};
  const Shape strides = strides_of(chunk());
  for (const Index number : chunks_.blocks_in(box)) {
    const std::byte* corner = types_[variable] == ValueType::float32
                                  ? decode<float>(variable, number, workspace)
                                  : decode<double>(variable, number, workspace);
    const Box own = chunks_.box(number);
    const Box part = intersect(own, box);
    for (std::size_t d = 0; d < box.size(); ++d)
      corner += (part[d].begin - own[d].begin) * strides[d] * stored.size();
    io::load_part(stored, corner, strides, part, box, destination);
  }
}

}  // namespace eofkit::dataset
