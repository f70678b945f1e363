#include "io/remote/batch_read.hpp"

#include <cstring>
#include <numeric>

#include "io/bytes/names.hpp"

namespace eofkit::io::remote {
namespace {

/// Ranges that lie closer are fetched together, with what is between them.
constexpr Index widest_gap = 32 * kibibyte;
/// A read has this many requests under way even if others have filled the window.
constexpr Index least_overlap = 8;

}  // namespace

BatchRead::BatchRead(Link& link, const std::string& name, std::span<const ByteRange> batch)
    : link_(link), name_(name), batch_(batch) {
  std::vector<Index> order(batch.size());
  std::iota(order.begin(), order.end(), 0);
  for (auto first = order.begin(), last = first; first != order.end(); first = last) {
    last = std::find_if(first, order.end(), [&](Index i) { return batch[i].key != batch[*first].key; });
    std::sort(first, last, [&](Index a, Index b) { return batch[a].offset < batch[b].offset; });
  }
  for (const Index number : order) add(number);
}

void BatchRead::add(Index number) {
  const ByteRange& range = batch_[number];
  const Index part = link_.allowance.part_bytes();
  const std::string name = joined(name_, range.key);
  if (range.count == 0 || range.offset < 0) {  // Or there is none. The first reply tells the object's size.
    const Range bytes = range.offset < 0 && range.offset
                            ? Range{std::max(*range.offset, -part), 0}
                            : Range{0, std::clamp<Index>(range.count, 1, 4 * part)};
    Step& step = steps_.emplace_back();
    step.span = {name, bytes, bytes.size(), std::max(range.count, 4 * mebibyte), true};
    step.shares = {{number, bytes, true}};
    return;
  }
  const Index begin = range.offset.value_or(0);
  if (range.count > std::numeric_limits<Index>::max() / 2 - begin) (void)range.within(0);
  if (const std::optional<Version> known = link_.versions.of(name)) (void)range.within(known->size);
  for (Range bytes = {0, begin}; bytes.end < begin + range.count;) {
    bytes = {bytes.end, std::min(bytes.end + part, begin + range.count)};
    const Span* last = steps_.empty() ? nullptr : &steps_.back().span;
    const bool joins = last != nullptr && !last->is_open && last->name == name &&
                       bytes.begin >= last->bytes.begin && bytes.begin <= last->bytes.end + widest_gap &&
                       bytes.end <= last->bytes.begin + part;
    if (!joins) steps_.emplace_back().span = {name, bytes, 0, 4 * mebibyte};
    Step& step = steps_.back();
    step.span.bytes.end = std::max(step.span.bytes.end, bytes.end);
    step.span.wanted += bytes.size();
    step.shares.push_back({number, bytes, bytes.end == begin + range.count});
  }
}

void BatchRead::announce() {
  while (asked_ < steps_.size() && link_.cache.ask(steps_[asked_].span)) ++asked_;
}

void BatchRead::ask_beyond(std::size_t step) {
  Index bytes = 0;
  for (std::size_t i = step;
       i < std::min(step + least_overlap, steps_.size()) && bytes < link_.allowance.part_bytes(); ++i) {
    if (i >= asked_) link_.cache.ask(steps_[asked_++].span, true);
    bytes += steps_[i].span.bytes.size();
  }
  announce();
}

void BatchRead::deliver(std::vector<std::byte>& buffer, const ByteSource::Arrival& arrived) {
  // A small read on its own is of a header, and more will follow nearby.
  if (steps_.size() == 1 && batch_.size() == 1 && batch_[0].key.empty() && !steps_[0].span.is_open &&
      steps_[0].span.wanted <= 16 * kibibyte) {
    Span& span = steps_[0].span;
    if (!link_.cache.holds(span)) {
      link_.note_header_block(span.bytes.begin / block_bytes);
      span.bytes = {span.bytes.begin / block_bytes * block_bytes, round_up(span.bytes.end, block_bytes)};
      span.wanted = 0;
    }
  }
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    piece_ = {};
    for (const Share& share : steps_[i].shares) {
      const std::string& key = batch_[share.number].key;
      const auto work = [&] {
        if (!piece_.call) ask_beyond(i);
        return deliver(steps_[i], share, buffer);
      };
      const std::optional<Index> size = key.empty() ? work() : about(key, work);
      if (!share.is_last) continue;
      if (&share == &steps_[i].shares.back()) piece_ = {};
      arrived(share.number, size);
    }
  }
}

std::optional<Index> BatchRead::deliver(const Step& step, const Share& share,
                                        std::vector<std::byte>& buffer) {
  const ByteRange& range = batch_[share.number];
  Span span = step.span;
  span.bytes.begin = share.bytes.begin;
  if (!piece_.call) piece_ = link_.get(span);
  if (!piece_.version && range.key.empty()) throw input_error("there is no such file. Check the name.");
  if (!piece_.version) return std::nullopt;
  const Index size = piece_.version->size;
  const Range all = range.within(size);
  std::byte* place = range.place != nullptr ? range.place : room_for(all.size(), buffer).data();
  if (!span.is_open) {
    copy(span, share.bytes, place + (share.bytes.begin - all.begin));
    return size;
  }
  const Range first =
      piece_.bytes.contains(all.begin) ? intersect(all, piece_.bytes) : Range{all.begin, all.begin};
  copy(span, first, place);
  const ByteRange rest = {"", first.end, all.end - first.end, place + first.size()};
  if (rest.count > 0)
    BatchRead(link_, span.name, {&rest, 1}).deliver(buffer, [](Index, std::optional<Index>) {});
  return size;
}

void BatchRead::copy(Span span, Range bytes, std::byte* place) {
  while (!bytes.empty()) {
    span.bytes.begin = bytes.begin;
    if (!piece_.bytes.contains(bytes.begin)) piece_ = link_.get(span);
    const Range part = intersect(bytes, piece_.bytes);
    if (!piece_.bytes.contains(bytes.begin))
      throw input_error("it changed while it was being read. Run again when nothing is writing to it.");
    std::memcpy(place, piece_.data + (part.begin - piece_.bytes.begin), part.size());
    link_.cache.consume(piece_, part.size());
    place += part.size();
    bytes.begin = part.end;
  }
}

}  // namespace eofkit::io::remote
