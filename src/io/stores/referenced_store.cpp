// The Zarr store whose keys are kerchunk references.

#include <map>
#include <mutex>

#include "io/bytes/names.hpp"
#include "io/bytes/stamp.hpp"
#include "io/stores/references.hpp"
#include "io/stores/store.hpp"

namespace eofkit::io {
namespace {

/// The ranges of a batch whose targets lie under one folder, so that their requests can overlap.
struct Errand {
  std::vector<ByteRange> ranges;
  std::vector<std::pair<Index, const Reference*>> wanted;  ///< With their numbers in the batch.
};

/// The length of the bucket or host of a URL, or of the folder of a path, with its slash.
std::size_t folder_length(const std::string& target) {
  return (is_url(target) ? target.find('/', target.find("//") + 2) : target.rfind('/')) + 1;
}

class ReferencedStore final : public KeyedStore<Reference> {
 public:
  ReferencedStore(std::shared_ptr<const ByteSource> file, References references)
      : KeyedStore(std::move(file), std::move(references.entries)),
        targets_(std::move(references.targets)),
        held_(std::move(references.held)),
        stamps_(targets_.size()) {
    // This touches nothing, but has memory set aside for the network before that is planned.
    if (const auto url = std::ranges::find_if(targets_, is_url); url != targets_.end())
      (void)open_bytes(*url);
  }

  void read(std::span<const ByteRange> batch, std::vector<std::byte>& buffer,
            const Arrival& arrived) const override {
    std::map<std::string, Errand> errands;
    for (Index i = 0; i < std::ssize(batch); ++i) {
      const Reference* reference = find(batch[i].key);
      if (reference == nullptr) {
        arrived(i, std::nullopt);
      } else if (about(reference->key, [&] { return serve(*reference, batch[i], buffer); })) {
        arrived(i, reference->bytes.size());
      } else {
        add(*reference, batch[i], errands).wanted.emplace_back(i, reference);
      }
    }
    for (const auto& [folder, errand] : errands) run(folder, errand, buffer, arrived);
  }

  void expect(std::span<const ByteRange> batch) const override {
    std::map<std::string, Errand> errands;
    for (const ByteRange& range : batch) {
      const Reference* reference = find(range.key);
      if (reference != nullptr && reference->kind != Reference::Kind::held &&
          is_url(targets_[reference->target]))
        add(*reference, range, errands);
    }
    for (const auto& [folder, errand] : errands) open_bytes(folder)->expect(errand.ranges);
  }

 private:
  /// Whether the range needs nothing of a target. It is then in its place.
  bool serve(const Reference& reference, const ByteRange& range, std::vector<std::byte>& buffer) const {
    if (reference.kind == Reference::Kind::whole) return false;
    if (reference.kind == Reference::Kind::part) return range.within(reference.bytes.size()).empty();
    hand_over(std::as_bytes(std::span(held_)).subspan(reference.bytes.begin, reference.bytes.size()), range,
              buffer);
    return true;
  }

  Errand& add(const Reference& reference, ByteRange range, std::map<std::string, Errand>& errands) const {
    if (reference.kind == Reference::Kind::part) {
      const Range part = range.within(reference.bytes.size());
      range.offset = reference.bytes.begin + part.begin;
      range.count = part.size();
    }
    const std::string& target = targets_[reference.target];
    range.key = target.substr(folder_length(target));
    if (range.key.empty()) throw input_error("{} refers to {}, which is no file.", reference.key, target);
    Errand& errand = errands[target.substr(0, folder_length(target))];
    errand.ranges.push_back(std::move(range));
    return errand;
  }

  void run(const std::string& folder, const Errand& errand, std::vector<std::byte>& buffer,
           const Arrival& arrived) const {
    open_bytes(folder.empty() ? "." : folder)
        ->read(errand.ranges, buffer, [&](Index number, std::optional<Index> size) {
          const auto [i, reference] = errand.wanted[number];
          if (!size) {
            throw input_error(
                "{} refers to {}, which does not exist. Restore it, or write the references again.",
                reference->key, targets_[reference->target]);
          }
          arrived(i, reference->kind == Reference::Kind::whole ? *size : reference->bytes.size());
        });
    if (is_url(folder)) return;  // A server's objects are checked with each request.
    for (std::size_t i = 0; i < errand.wanted.size(); ++i) {
      const std::uint32_t target = errand.wanted[i].second->target;
      if (i == 0 || target != errand.wanted[i - 1].second->target) check_unchanged(target);
    }
  }

  void check_unchanged(std::uint32_t target) const {
    const std::uint64_t stamp = stamp_of(targets_[target]);
    const std::scoped_lock lock(mutex_);
    if (const std::uint64_t earlier = std::exchange(stamps_[target], stamp);
        earlier != 0 && earlier != stamp) {
      throw input_error("{} changed while it was being read. Run again when nothing is writing to it.",
                        targets_[target]);
    }
  }

  std::vector<std::string> targets_;
  std::string held_;
  mutable std::mutex mutex_;
  mutable std::vector<std::uint64_t> stamps_;  ///< Of the targets that have been read.
};

}  // namespace

bool starts_like_json(const ByteSource& file) {
  const std::string start = file.text_at(0, 256);
  const std::size_t first = start.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return first != std::string::npos && start[first] == '{';
}

std::shared_ptr<const ByteSource> open_referenced_store(std::shared_ptr<const ByteSource> file) {
  References references = read_references(*file);
  auto store = std::make_shared<ReferencedStore>(std::move(file), std::move(references));
  if (!store->has(".zgroup") && !store->has(".zarray") && !store->has("zarr.json"))
    throw input_error("this JSON is neither a catalog nor kerchunk references: it has no key .zgroup.");
  return store;
}

}  // namespace eofkit::io
