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

/// Objects appear in this order and go in the opposite one: chunks, the documents of arrays, and the root's.
int turn_of(const std::string& key) {
  const std::string name = key.substr(key.rfind('/') + 1);
  return name == key ? 2 : name.starts_with('.') || name == "zarr.json" ? 1 : 0;
}

std::vector<std::string> keys_under(const std::string& folder) {
  std::vector<std::string> keys;
  for_each_entry(current_link()->client, {folder + '/', true},
                 [&](const Entry& entry) { keys.push_back(entry.key); });
  return keys;
}

/// Calls `send` for all keys but the mark, and waits after each turn.
void in_turns(const std::vector<std::string>& keys, std::initializer_list<int> turns,
              const std::function<void(Uploads&, const std::string& key)>& send) {
  Uploads calls;
  for (const int turn : turns) {
    for (const std::string& key : keys) {
      if (key != unfinished_mark && turn_of(key) == turn) send(calls, key);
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
  const std::vector<std::string> staged = keys_under(staging_);
  // The mark cannot be copied if another run has taken this one's prefix for a leftover.
  const auto copy = [&](Uploads& calls, const std::string& key) {
    calls.copy(joined(staging_, key), joined(target_, key));
  };
  Uploads marking;
  copy(marking, unfinished_mark);
  marking.finish();
  in_turns(keys_under(target_), {2, 1, 0},
           [&](Uploads& calls, const std::string& key) { calls.remove(target_ + '/' + key); });
  in_turns(staged, {0, 1, 2}, copy);
  marking.remove(joined(target_, unfinished_mark));
  marking.finish();
  remove_all(stem_);
  staging_.clear();
}

}  // namespace eofkit::io::remote
