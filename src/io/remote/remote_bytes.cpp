// Files and folders on a server. There a folder is only what the names of objects have in common.

#include <array>

#include "core/text.hpp"
#include "io/bytes/names.hpp"
#include "io/bytes/read_log.hpp"
#include "io/remote/batch_read.hpp"
#include "io/remote/http/listing.hpp"
#include "io/remote/network.hpp"

namespace eofkit::io::remote {
namespace {

/// Without a listing, only these show that there is a folder.
constexpr std::array store_documents = {"zarr.json", ".zgroup", ".zarray", ".zmetadata"};
// How many keys of a store its stamps follow.
constexpr Index keys_in_a_stamp = 1000;
constexpr Index keys_in_a_lasting_stamp = 100'000;

std::string without_last_slash(const std::string& name) {
  return name.substr(0, std::max(name.find_last_not_of('/') + 1, name.find("//") + 2));
}

bool is_bucket(const std::string& name) { return is_in_bucket(name) && BucketKey(name).key.empty(); }

/// The first block, or all of a file that is known to be small.
Span head_of(const Link& link, const std::string& name) {
  const std::optional<Version> known = link.versions.of(name);
  const Index size =
      known && known->size <= 4 * block_bytes ? std::max(known->size, block_bytes) : block_bytes;
  return {name, {0, size}, 0, 4 * mebibyte, true, true};
}

std::uint64_t stamp_of_text(const std::string& text) { return hash_of(std::as_bytes(std::span(text))) | 1U; }

/// All that opening a store may need of its root, in one round trip.
void expect_store(Link& link, const std::string& url) {
  for (const char* key : store_documents) link.cache.ask(head_of(link, joined(url, key)));
  link.cache.ask(head_of(link, joined(url, ".zattrs")));
}

class RemoteBytes final : public ByteSource {
 public:
  explicit RemoteBytes(const std::string& url)
      : ByteSource(url), link_(current_link()), url_(without_last_slash(url)) {}

  /// Unlike a path's, this throws if the server does not say.
  [[nodiscard]] bool has(const std::string& key) const override {
    if (key.empty()) return kind() != Kind::absent;
    const std::string name = joined(url_, key);
    if (link_->versions.of(name) || link_->versions.is_folder(name)) return true;
    if (is_denied_document(key)) return false;
    Span head = head_of(*link_, name);
    head.may_be_denied = false;
    return about(key, [&] { return link_->get(head).version.has_value(); });
  }

  [[nodiscard]] bool is_folder() const override { return kind() == Kind::folder; }

  [[nodiscard]] Index size() const override {
    const std::optional<Version> version = kind() == Kind::file ? link_->versions.of(url_) : std::nullopt;
    if (!version) throw input_error("there is no such file. Check the name.");
    return version->size;
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const override {
    if (!is_in_bucket(url_)) {
      throw input_error(
          "a web server's folders cannot be listed, so a Zarr store there needs consolidated metadata. Add "
          "that with zarr.consolidate_metadata, or use its s3:// or gs:// name.");
    }
    const std::string folder = url_ + '/' + prefix;
    std::vector<std::string> names;
    for_each_entry(link_->client, {folder}, [&](const Entry& entry) {
      if (entry.key.empty() || entry.key == "/") return;
      link_->versions.note(folder + entry.key, entry.version);
      names.push_back(entry.key);
    });
    return names;
  }

  void read(std::span<const ByteRange> batch, std::vector<std::byte>& buffer,
            const Arrival& arrived) const override {
    if (batch.size() == 1 && is_denied_document(batch[0].key)) return arrived(0, std::nullopt);
    BatchRead(*link_, url_, batch).deliver(buffer, arrived);
  }

  void expect(std::span<const ByteRange> batch) const override { BatchRead(*link_, url_, batch).announce(); }

  /// Every reply is checked against the version that the run first saw, so only a deep stamp asks again.
  [[nodiscard]] std::uint64_t stamp(bool deep) const override {
    if (deep && (link_->versions.is_folder(url_) || !link_->versions.of(url_)))
      return stamp_of_text(describe_folder(keys_in_a_stamp));

    return link_->versions.lies_under_file(url_) ? 0 : stamp_of_text(url_);
  }

  [[nodiscard]] std::string lasting_stamp() const override {
    if (is_folder())
      return fmt::format("a folder, {:016x}", stamp_of_text(describe_folder(keys_in_a_lasting_stamp)));
    const std::optional<Version> version = link_->versions.of(url_);
    if (!version) return {};
    if (!version->tag.empty() || !version->date.empty()) return version->text();
    // The server gives no mark of its state, so its ends stand in.
    const std::string ends =
        text_at(0, block_bytes) + text_at(std::max<Index>(version->size - block_bytes, 0), block_bytes);
    return fmt::format("{}{:016x}", version->text(), stamp_of_text(ends));
  }

 private:
  enum class Kind : std::uint8_t { absent, file, folder };

  [[nodiscard]] Kind kind() const {
    Versions& versions = link_->versions;
    if (versions.is_folder(url_)) return Kind::folder;
    if (const auto known = versions.of(url_); known && known->size > 0) return Kind::file;
    if (versions.lies_under_file(url_)) return Kind::absent;
    const bool seems_folder = name().ends_with('/') || url_.ends_with(".zarr") || is_bucket(url_);
    if (seems_folder && find_folder()) return Kind::folder;
    const RangeCache::Piece head = is_bucket(url_) ? RangeCache::Piece() : link_->get(head_of(*link_, url_));
    if (!seems_folder && (head.bytes.empty() || head.is_web_page) && find_folder()) return Kind::folder;
    if (head.denial) throw Error(*head.denial);
    return head.version ? Kind::file : Kind::absent;
  }

  [[nodiscard]] bool find_folder() const {
    expect_store(*link_, url_);
    const bool is_found =
        std::ranges::any_of(store_documents, [&](const char* key) { return is_document(document(key)); }) ||
        (is_in_bucket(url_) &&
         !entries_of(link_->client, {.prefix = url_ + '/', .most = 1, .may_be_denied = !is_bucket(url_)})
              .empty());
    if (is_found) link_->versions.note_folder(url_);
    return is_found;
  }

  [[nodiscard]] RangeCache::Piece document(const std::string& key) const {
    return about(key, [&] { return link_->get(head_of(*link_, joined(url_, key))); });
  }

  /// Some web servers answer any name with a page.
  [[nodiscard]] static bool is_document(const RangeCache::Piece& piece) {
    return piece.version && trim(std::string_view(piece.data, piece.bytes.size())).starts_with('{');
  }

  /// A server that may not be listed denies what it lacks. That is believed of the documents that tell a
  /// store's version, if another of them can be had.
  [[nodiscard]] bool is_denied_document(const std::string& key) const {
    if (std::ranges::count(store_documents, key) == 0) return false;
    expect_store(*link_, url_);
    return document(key).denial && std::ranges::any_of(store_documents, [&](const char* other) {
             return is_document(document(other));
           });
  }

  /// As the server has it now: its documents, and the first of its keys.
  [[nodiscard]] std::string describe_folder(Index most_keys) const {
    Client& client = link_->client;
    std::vector<std::shared_ptr<Client::Pending>> calls;
    for (const char* key : store_documents)
      calls.push_back(client.start({.name = joined(url_, key), .bytes = Range{0, 1}}));
    std::string text;
    const auto add = [&](const std::string& more) { text = std::to_string(stamp_of_text(text + more)); };
    if (is_in_bucket(url_)) {
      for_each_entry(client, {url_ + '/', true, most_keys, true},
                     [&](const Entry& entry) { add(entry.key + entry.version.text()); });
    }
    for (const auto& call : calls) {
      const Reply& reply = client.wait(call);
      const std::string tag = plain_tag(reply.header("etag"));
      add(!reply.is_success() ? "" : tag.empty() ? reply.header("last-modified") : tag);
    }
    return text;
  }

  std::shared_ptr<Link> link_;
  std::string url_;
};

}  // namespace

std::shared_ptr<const ByteSource> open(const std::string& url) { return std::make_shared<RemoteBytes>(url); }

void expect_header(const std::string& url, Range bytes) {
  current_link()->cache.ask({url, bytes, 0, 4 * mebibyte});
}

void expect_header(const std::string& name) {
  if (!is_url(name)) return;
  const std::shared_ptr<Link> link = current_link();
  const std::string url = without_last_slash(name);
  if (is_bucket(url) || link->versions.lies_under_file(url)) return;
  if (link->versions.is_folder(url) || url.ends_with(".zarr")) return expect_store(*link, url);
  link->cache.ask(head_of(*link, url));
  const Index size = link->versions.of(url).value_or(Version()).size;
  for (const Index number : link->header_blocks()) {
    const Range block = {number * block_bytes, (number + 1) * block_bytes};
    if (block.begin < size) link->cache.ask({url, block, 0, 4 * mebibyte, true});
  }
}

}  // namespace eofkit::io::remote
