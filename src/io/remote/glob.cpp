// Patterns of URLs.

#include <fnmatch.h>

#include "core/url.hpp"
#include "io/bytes/byte_source.hpp"
#include "io/remote/http/listing.hpp"
#include "io/remote/link.hpp"
#include "io/remote/network.hpp"

namespace eofkit::io::remote {
namespace {

/// Works on the innermost braces first: "a{b,c{d,e}}" gives ab, acd and ace.
std::set<std::string> without_braces(const std::string& pattern) {
  const std::size_t close = pattern.find('}');
  const std::size_t open = pattern.rfind('{', close);
  if (close == std::string::npos || open == std::string::npos) return {pattern};
  std::set<std::string> patterns;
  for (std::size_t end = open; end != close;) {
    const std::size_t begin = end + 1;
    end = pattern.find_first_of(",}", begin);
    patterns.merge(without_braces(pattern.substr(0, open) + pattern.substr(begin, end - begin) +
                                  pattern.substr(close + 1)));
  }
  return patterns;
}

/// Lists only the keys that start as the first step with a wildcard does.
void add_matches(Link& link, const std::string& pattern, std::size_t literal, std::set<std::string>& found) {
  const std::size_t wildcard =
      is_in_bucket(pattern) ? pattern.find_first_of("*?[", literal) : std::string::npos;
  if (wildcard == std::string::npos) {
    if (open(pattern)->has("")) found.insert(pattern);
    return;
  }
  if (wildcard < BucketKey(pattern).bucket.size())
    throw input_error("a bucket's name cannot hold a wildcard.");
  const std::string folder = pattern.substr(0, pattern.rfind('/', wildcard) + 1);
  const std::size_t slash = std::min(pattern.find('/', wildcard), pattern.size());
  const std::string step = pattern.substr(folder.size(), slash - folder.size());
  const std::string rest = pattern.substr(slash);
  for (const Entry& entry : entries_of(link.client, {pattern.substr(0, wildcard)})) {
    const bool is_folder = entry.key.ends_with('/');
    const std::string name = entry.key.substr(0, entry.key.size() - (is_folder ? 1 : 0));
    if (name.empty() || (!rest.empty() && !is_folder) || fnmatch(step.c_str(), name.c_str(), FNM_PERIOD) != 0)
      continue;
    link.versions.note(folder + entry.key, entry.version);
    add_matches(link, (folder + name).append(rest), folder.size() + name.size(), found);
  }
}

/// A key may hold brackets. A server that denies it is taken to lack it.
bool exists_as_written(const std::string& pattern) {
  try {
    return pattern.find_first_of("*{") == std::string::npos && open(pattern)->has("");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input || !is_in_bucket(pattern)) throw;
    return false;
  }
}

}  // namespace

std::vector<std::string> matches_of(const std::string& pattern) {
  std::set<std::string> found;
  about(pattern, [&] {
    if (!is_in_bucket(pattern) && pattern.find('*') != std::string::npos) {
      throw input_error(
          "a web server's folders cannot be listed. Name the files in an @list, or use their s3:// or gs:// "
          "name.");
    }
    if (exists_as_written(pattern)) return void(found.insert(pattern));
    const bool has_wildcard = is_in_bucket(pattern) && pattern.find_first_of("*?[") != std::string::npos;
    std::vector<std::string> names;
    for (const std::string& plain : without_braces(pattern))
      names.push_back(admit_beside(plain, pattern, true));
    for (Index i = 0; i < std::ssize(names); ++i) {
      if (!has_wildcard) expect_headers(i, std::ssize(names), [&](Index next) { return names[next]; });
      add_matches(*current_link(), names[i], 0, found);
      if (!has_wildcard && !found.contains(names[i]))
        throw input_error("there is no {}. Check the name.", names[i]);
    }
  });
  return {found.begin(), found.end()};
}

}  // namespace eofkit::io::remote
