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

/// Objects appear in this order and go in the opposite one: chunks, the documents of arrays, and the root's.
int turn_of(const std::string& key) {
  const std::string name = key.substr(key.rfind('/') + 1);
  return name == key ? 2 : name.starts_with('.') || name == "zarr.json" ? 1 : 0;
}

std::vector<Entry> entries_under(const std::string& folder) {
  return entries_of(current_link()->client, {folder + '/', true});
}

/// Calls `send` for all keys but the mark, and waits after each turn.
void in_turns(const std::vector<Entry>& entries, std::initializer_list<int> turns,
              const std::function<void(Uploads&, const Entry&)>& send) {
  Uploads calls;
  for (const int turn : turns) {
    for (const Entry& entry : entries) {
      if (entry.key != unfinished_mark && turn_of(entry.key) == turn) send(calls, entry);
    }
    calls.finish();
  }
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
  client.succeed(client.start({joined(staging_, unfinished_mark), "PUT"}));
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
  const std::vector<Entry> older = entries_under(target_);
  const std::string source = staging_;
  const auto copy = [&](Uploads& calls, const Entry& entry) {
    calls.copy(joined(source, entry.key), joined(target_, entry.key), entry.version.size);
  };
  // This shows that copies work, and that no other run has taken the hidden prefix for a leftover.
  Uploads marking;
  copy(marking, {unfinished_mark});
  marking.finish();

  staging_.clear();  // From here on it holds the only whole copy.
  try {
    in_turns(older, {2, 1, 0},
             [&](Uploads& calls, const Entry& entry) { calls.remove(target_ + '/' + entry.key); });
    in_turns(staged, {0, 1, 2}, copy);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{} The finished output is whole in {}.", error.draft(), source));
  }
  marking.remove(joined(target_, unfinished_mark));
  marking.finish();
  remove_all(stem_);
}

}  // namespace eofkit::io::remote
