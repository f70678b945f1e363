// The keys of a bucket.
#pragma once

#include <functional>

#include "io/remote/http/client.hpp"

namespace eofkit::io::remote {

struct Listing {
  std::string prefix;    ///< A bucket's URL, and the start of the keys.
  bool is_deep = false;  ///< Otherwise a folder stands for the keys in it.
  Index most = std::numeric_limits<Index>::max();
  bool may_be_denied = false;  ///< Then a bucket that may not be listed seems empty.
};

/// Visits the entries page by page, with keys that start after the prefix's last slash.
void for_each_entry(Client& client, const Listing& listing, const std::function<void(const Entry&)>& visit);

[[nodiscard]] inline std::vector<Entry> entries_of(Client& client, const Listing& listing) {
  std::vector<Entry> entries;
  for_each_entry(client, listing, [&](const Entry& entry) { entries.push_back(entry); });
  return entries;
}

}  // namespace eofkit::io::remote
