// A record starts with the hash of its key, so that a log is indexed without being read, and then the key.

#include "io/bytes/read_log.hpp"

#include "core/random.hpp"

namespace eofkit::io {
namespace {

std::uint64_t hash_of_key(const std::string& key) { return hash_of(std::as_bytes(std::span(key))); }

std::vector<std::byte> label_of(const std::string& key) {
  return parallel::write_archive([&](auto& archive) { archive(hash_of_key(key), key); });
}

}  // namespace

std::uint64_t hash_of(std::span<const std::byte> bytes) {
  std::uint64_t hash = 0;
  for (const std::byte byte : bytes) hash = RandomSequence(hash).bits(static_cast<std::uint64_t>(byte));
  return hash;
}

ReadLog::ReadLog(const std::string& path, double room, double interval)
    : room_(static_cast<Index>(std::clamp(room, 0.0, 0x1p62))), interval_(interval) {
  try {
    earlier_ = PosixFile::open_if_present(path);
    Index end = 0;
    while (const auto body = earlier_ ? find_record(*earlier_, end) : std::nullopt) {
      std::uint64_t hash = 0;
      earlier_->read(body->begin, std::as_writable_bytes(std::span(&hash, 1)));
      offsets_.emplace_back(hash, std::exchange(end, body->end));
    }
    if (earlier_) {
      writer_.emplace(path, end);
    } else {
      writer_.emplace(path);
    }
  } catch (const Error&) {
    room_ = 0;
  }
  std::ranges::sort(offsets_);
}

bool ReadLog::has(const std::string& key) const {
  return std::ranges::binary_search(offsets_, hash_of_key(key), {}, [](auto entry) { return entry.first; });
}

std::optional<std::span<const std::byte>> ReadLog::fetch(const std::string& key,
                                                         std::vector<std::byte>& buffer) const {
  const std::uint64_t hash = hash_of_key(key);
  const auto after = std::ranges::upper_bound(offsets_, hash, {}, [](auto entry) { return entry.first; });
  if (after == offsets_.begin() || std::prev(after)->first != hash) return std::nullopt;
  try {
    const std::vector<std::byte> label = label_of(key);
    const auto record = read_record(earlier_.value(), std::prev(after)->second, buffer);
    if (!record || record->size() < label.size() || !std::ranges::equal(label, record->first(label.size())))
      return std::nullopt;
    return record->subspan(label.size());
  } catch (const Error&) {
    return std::nullopt;
  }
}

void ReadLog::keep(const std::string& key, std::span<const std::byte> head, std::span<const std::byte> rest) {
  std::vector<std::byte> front = label_of(key);
  front.insert(front.end(), head.begin(), head.end());
  if ((room_ -= record_overhead + std::ssize(front) + std::ssize(rest)) < 0) {
    is_incomplete_ = true;
    return;
  }
  try {
    writer_.value().append(front, rest);
  } catch (const Error&) {
    return give_up();
  }
  if (Clock::now() - last_sync_.load() >= interval_) sync();
}

void ReadLog::sync() {
  last_sync_ = Clock::now();
  try {
    if (writer_) writer_->sync();
  } catch (const Error&) {
    give_up();
  }
}

void ReadLog::give_up() {
  room_ = 0;
  is_incomplete_ = true;
  writer_.value().discard();
}

}  // namespace eofkit::io
