#include "io/remote/staged_prefix.hpp"

#include <filesystem>
#include <random>

#include "core/text.hpp"
#include "io/bytes/names.hpp"
#include "io/remote/http/listing.hpp"
#include "io/remote/uploads.hpp"

namespace eofkit::io::remote {
namespace {

/// The first object to be written and the last to go, in the hidden prefix and then in the target.
constexpr const char* unfinished_mark = ".eofkit-unfinished";

constexpr Index largest_copy = 5120 * mebibyte;

/// Objects appear in this order and go in the opposite one, so that a document is there only with all that it
/// describes.
enum Turn : std::uint8_t { chunks, attributes, inner_documents, root_documents };

/// Files at the top, such as the small tables of a folder of modes, go with the attributes.
Turn turn_of(const std::string& key) {
  const std::string name = key.substr(key.rfind('/') + 1);
  if (is_one_of(name, {"zarr.json", ".zgroup", ".zarray", ".zmetadata"}))
    return name == key ? root_documents : inner_documents;
  return name == key || name == ".zattrs" ? attributes : chunks;
}

std::vector<Entry> entries_under(const std::string& folder) {
  return entries_of(current_link()->client, {folder + '/', true});
}

/// Calls `send` for all keys but the mark, and waits after each turn.
void in_turns(const std::vector<Entry>& entries, std::initializer_list<Turn> turns,
              const std::function<void(Uploads&, const Entry&)>& send) {
  Uploads calls;
  for (const Turn turn : turns) {
    for (const Entry& entry : entries) {
      if (entry.key != unfinished_mark && turn_of(entry.key) == turn) send(calls, entry);
    }
    calls.finish();
  }
}

Error overtaken() { return failure("another run is writing this output too."); }

/// Throws unless the target's mark is still that of the run which has this hidden prefix.
void check_mark(const std::string& target, const std::string& staging) {
  Client& client = current_link()->client;
  const auto call = client.start({joined(target, unfinished_mark)});
  if (client.wait(call).status == 404 || client.succeed(call).body != staging) throw overtaken();
}

/// Throws unless the target holds the staged objects but for the root's documents, and no others.
void check_placed(const std::vector<Entry>& staged, const std::string& target) {
  std::map<std::string, Version> placed;
  for (Entry& entry : entries_under(target)) placed.emplace(std::move(entry.key), std::move(entry.version));
  // A copy has another ETag under some kinds of encryption, and if its source was sent in parts.
  const auto mark = std::ranges::find(staged, unfinished_mark, &Entry::key);
  const bool keeps_tags = mark != staged.end() && placed[mark->key].tag == mark->version.tag;
  for (const auto& [key, version] : staged) {
    if (turn_of(key) == root_documents) continue;
    const auto copy = placed.extract(key);
    const bool has_same_tag = keeps_tags && version.tag.find('-') == std::string::npos;
    if (!copy || copy.mapped().size != version.size || (has_same_tag && copy.mapped().tag != version.tag))
      throw overtaken();
  }
  // Some servers list folders as objects.
  if (std::ranges::any_of(placed, [](const auto& one) { return one.second.size > 0; })) throw overtaken();
}

void remove_all(const std::string& prefix) {
  const std::string folder = prefix.substr(0, prefix.rfind('/') + 1);
  Uploads calls;
  for_each_entry(current_link()->client, {prefix, true},
                 [&](const Entry& entry) { calls.remove(folder + entry.key); });
  calls.finish();
}

}  // namespace

StagedPrefix::StagedPrefix(const std::string& url) : target_(url.substr(0, url.find_last_not_of('/') + 1)) {
  const std::size_t name = target_.rfind('/') + 1;
  stem_ = fmt::format("{}.{}.eofkit-", target_.substr(0, name), target_.substr(name));
  staging_ = fmt::format("{}{:08x}.partial", stem_, std::random_device()());
  Client& client = current_link()->client;
  client.succeed(
      client.start({.name = joined(staging_, unfinished_mark), .method = "PUT", .body = staging_}));
}

StagedPrefix::~StagedPrefix() {
  try {
    if (!staging_.empty()) remove_all(staging_ + '/');
  } catch (const std::exception&) {
    return;  // The next commit of this output deletes it.
  }
}

bool StagedPrefix::is_unfinished(const std::string& url) {
  return !entries_of(current_link()->client, {joined(url, unfinished_mark)}).empty();
}

void StagedPrefix::commit(const std::string& folder) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file())
      upload_file(entry.path(), joined(staging_, entry.path().lexically_relative(folder).string()));
  }
  const std::vector<Entry> staged = entries_under(staging_);
  for (const Entry& entry : staged) {
    if (entry.version.size > largest_copy)
      throw input_error("{} has {}, which S3 cannot copy into place. Write to a disk, and upload that.",
                        entry.key, byte_size(real(entry.version.size)));
  }
  const std::string source = staging_;
  const auto copy = [&](Uploads& calls, const Entry& entry) {
    calls.copy(joined(source, entry.key), joined(target_, entry.key), entry.version.size);
  };
  // This shows that copies work, and that no other run has taken the hidden prefix for a leftover. Of two
  // runs that write one output, the later takes the mark, and the other stops.
  Uploads marking;
  copy(marking, {unfinished_mark});
  marking.finish();

  staging_.clear();  // From here on it holds the only whole copy.
  try {
    in_turns(entries_under(target_), {root_documents, inner_documents, attributes, chunks},
             [&](Uploads& calls, const Entry& entry) { calls.remove(target_ + '/' + entry.key); });
    check_mark(target_, source);
    in_turns(staged, {chunks, attributes, inner_documents}, copy);
    check_placed(staged, target_);
    check_mark(target_, source);
    in_turns(staged, {root_documents}, copy);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{} Until another run finishes it, the output is whole in {}.",
                                          error.draft(), source));
  }
  marking.remove(joined(target_, unfinished_mark));
  marking.finish();
  remove_all(stem_);
}

}  // namespace eofkit::io::remote
