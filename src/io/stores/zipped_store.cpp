// A Zarr store in a zip archive, read in place.

#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include <libdeflate.h>

#include "core/text.hpp"
#include "io/limits.hpp"
#include "io/stores/store.hpp"
#include "io/stores/zip_directory.hpp"

namespace eofkit::io {
namespace {

/// Keeps the members of the outermost store, and makes their names its keys.
std::vector<ZipMember> members_of_store(std::vector<ZipMember> members) {
  std::set<std::pair<Index, std::string>> roots;  // With their depths.
  for (const ZipMember& member : members) {
    const std::size_t start = member.key.rfind('/') + 1;
    if (is_one_of(std::string_view(member.key).substr(start), {"zarr.json", ".zgroup", ".zarray"}))
      roots.emplace(std::ranges::count(member.key, '/'), member.key.substr(0, start));
  }
  if (roots.empty()) throw input_error("this zip archive holds no Zarr store. Unpack it.");
  const auto& [depth, root] = *roots.begin();
  if (const auto second = std::next(roots.begin()); second != roots.end() && second->first == depth) {
    if (std::ranges::count(members, root + ".zarray", &ZipMember::key) > 0)
      throw input_error(
          "this zip archive has arrays such as {}, but not their store's .zgroup, which a shell's * leaves "
          "out. "
          "Zip the store's folder by its name.",
          root);
    throw input_error("this zip archive holds several Zarr stores, such as {} and {}. Unpack it.", root,
                      second->second);
  }
  std::erase_if(members, [&top = root](const ZipMember& member) { return !member.key.starts_with(top); });
  for (ZipMember& member : members) member.key.erase(0, root.size());
  return members;
}

void check_readable(const ZipMember& member) {
  if (member.is_encrypted) throw input_error("the zip archive is encrypted. Unpack it.");
  if (member.method != ZipMember::stored && member.method != ZipMember::deflated) {
    throw input_error(
        "it is compressed by zip method {}, and eofkit reads members that are stored or deflated. Unpack the "
        "archive.",
        member.method);
  }
  constexpr double deflate_ratio = 1032;
  if (member.method == ZipMember::stored ? member.size != member.packed_size
                                         : real(member.size) > deflate_ratio * real(member.packed_size))
    throw input_error("its size in the zip archive is impossible. {}", replace_the_file);
}

/// The member's bytes, which lie in its `record` or else in `room`.
std::span<const std::byte> unpack_member(const ZipMember& member, std::span<const std::byte> record,
                                         std::vector<std::byte>& room) {
  std::span<const std::byte> contents = record.subspan(zip_header_size(member, record), member.packed_size);
  if (member.method == ZipMember::deflated) {
    thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> state(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!state) throw std::bad_alloc();
    check_size(real(member.size), largest_chunk, "a deflated member");
    const std::span<std::byte> plain = room_for(member.size, room);
    if (libdeflate_deflate_decompress(state.get(), contents.data(), contents.size(), plain.data(),
                                      plain.size(), nullptr) != LIBDEFLATE_SUCCESS)
      throw input_error("its compressed data in the zip archive is damaged. {}", replace_the_file);
    contents = plain;
  }
  if (libdeflate_crc32(0, contents.data(), contents.size()) != member.crc)
    throw input_error("it does not match its CRC in the zip archive. {}", replace_the_file);
  return contents;
}

class ZippedStore final : public KeyedStore<ZipMember> {
 public:
  using KeyedStore::KeyedStore;

  void read(std::span<const ByteRange> batch, std::vector<std::byte>& buffer,
            const Arrival& arrived) const override {
    std::vector<ByteRange> ranges;  // Of the archive.
    std::vector<std::pair<Index, const ZipMember*>> wanted;
    for (Index i = 0; i < std::ssize(batch); ++i) {
      const ZipMember* member = find(batch[i].key);
      const std::optional<ByteRange> range =
          member == nullptr ? std::nullopt
                            : about(member->key, [&] { return locate(*member, batch[i], buffer); });
      if (range) {
        ranges.push_back(*range);
        wanted.emplace_back(i, member);
      } else {
        arrived(i, member == nullptr ? std::nullopt : std::optional(member->size));
      }
    }
    std::vector<std::byte> room;
    file().read(ranges, buffer, [&](Index number, std::optional<Index>) {
      const auto [i, member] = wanted[number];
      if (ranges[number].offset == member->record.begin) {
        const std::span record = std::span(buffer).first(member->record.size());
        const auto contents =
            about(member->key, [&, own = member] { return unpack_member(*own, record, room); });
        std::memmove(batch[i].place != nullptr ? batch[i].place : room_for(member->size, buffer).data(),
                     contents.data(), contents.size());
      }
      arrived(i, member->size);
    });
  }

  /// Only whole members, since the places of parts are not known without a read.
  void expect(std::span<const ByteRange> batch) const override {
    std::vector<ByteRange> records;
    for (const ByteRange& range : batch) {
      if (const ZipMember* member = find(range.key);
          member != nullptr && !range.offset && member->size <= range.count)
        records.push_back({{}, member->record.begin, member->record.size()});
    }
    file().expect(records);
  }

 private:
  /// What to read of the archive: the member's record, or a part of stored data. Empty if the range has been
  /// served.
  std::optional<ByteRange> locate(const ZipMember& member, const ByteRange& range,
                                  std::vector<std::byte>& buffer) const {
    check_readable(member);
    const Range part = range.within(member.size);
    if (part.empty()) return std::nullopt;
    if (part.size() == member.size) return ByteRange{{}, member.record.begin, member.record.size()};

    // These are the parts of a shard.
    const std::scoped_lock lock(mutex_);
    if (member.method == ZipMember::stored) {
      if (!data_offsets_.contains(&member)) {
        const std::string header = file().text_at(member.record.begin, ZipMember::header_size);
        const Index size = zip_header_size(member, std::as_bytes(std::span(header)));
        data_offsets_[&member] = member.record.begin + size;
      }
      return ByteRange{{}, data_offsets_[&member] + part.begin, part.size(), range.place};
    }
    if (inflated_member_ != &member) {
      inflated_member_ = nullptr;
      std::vector<std::byte> record(member.record.size());
      file().fill(member.record.begin, record);
      (void)unpack_member(member, record, inflated_);
      inflated_member_ = &member;
    }
    hand_over(std::span(inflated_).first(member.size), range, buffer);
    return std::nullopt;
  }

  mutable std::mutex mutex_;
  mutable std::map<const ZipMember*, Index> data_offsets_;
  mutable const ZipMember* inflated_member_ = nullptr;  ///< The latest deflated one that was read in part.
  mutable std::vector<std::byte> inflated_;
};

}  // namespace

bool starts_like_zip(const ByteSource& file) { return file.text_at(0, 4) == "PK\3\4"; }

std::shared_ptr<const ByteSource> open_zipped_store(std::shared_ptr<const ByteSource> file) {
  std::vector<ZipMember> members = members_of_store(read_zip_directory(*file));
  return std::make_shared<ZippedStore>(std::move(file), std::move(members));
}

}  // namespace eofkit::io
