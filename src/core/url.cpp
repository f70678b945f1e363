#include "core/url.hpp"

#include <algorithm>
#include <charconv>
#include <mutex>

#include <fmt/format.h>

#include "core/text.hpp"

namespace eofkit {
namespace {

// NOLINTBEGIN(*-avoid-non-const-global-variables): names are opened far from where they were admitted.
std::mutex secrets_mutex;
UrlSecrets admitted;
// NOLINTEND(*-avoid-non-const-global-variables)

bool is_on_web(std::string_view name) {
  const std::string start = lower(name.substr(0, 8));
  return start.starts_with("https://") || start.starts_with("http://");
}

/// The parts of a web address.
struct WebAddress {
  explicit WebAddress(std::string_view url) : scheme(lower(url.substr(0, url.find("//") + 2))) {
    url.remove_prefix(scheme.size());
    std::string_view authority = url.substr(0, url.find_first_of("/?"));
    // What follows a colon and is no port is a password, which may hold a slash.
    if (const std::size_t colon = authority.rfind(':');
        colon != std::string_view::npos && !authority.ends_with(']') &&
        authority.find('@') == std::string_view::npos && !parse_integer(authority.substr(colon + 1)))
      authority = url;
    user = url.substr(0, authority.rfind('@') + 1);
    url = url.substr(0, url.find('#', user.size())).substr(user.size());
    place = url.substr(0, url.find('?'));
    query = url.substr(place.size());
  }

  std::string scheme;      ///< "https://"
  std::string_view user;   ///< "name:password@"
  std::string_view place;  ///< "host/path"
  std::string_view query;  ///< "?signature"
};

}  // namespace

bool is_in_bucket(std::string_view name) { return name.starts_with("s3://") || name.starts_with("gs://"); }

bool is_url(std::string_view name) { return is_in_bucket(name) || is_on_web(name); }

std::string admit(const std::string& name) {
  if (!is_on_web(name)) return name;
  const WebAddress address(name);
  const std::string_view place = address.place.substr(0, address.place.find_last_not_of('/') + 1);
  const std::scoped_lock lock(secrets_mutex);
  const std::string typed = fmt::format("{}{}{}{}", address.scheme, address.user, place, address.query);
  for (int number = 1;; ++number) {
    std::string shown =
        fmt::format("{}{}{}", address.scheme, number > 1 ? fmt::format("{}@", number) : "", place);
    if (admitted.try_emplace(shown, typed).first->second == typed) return shown;
  }
}

std::string admit_beside(const std::string& name, const std::string& model, bool shares_query) {
  if (!is_on_web(name)) return name;
  const std::string typed = with_secrets(model);
  const WebAddress own(name);
  const WebAddress other(typed);
  return admit(
      fmt::format("{}{}{}{}", own.scheme, other.user, own.place, shares_query ? other.query : own.query));
}

bool has_secrets(const std::string& name) {
  if (!is_on_web(name)) return false;
  const std::string typed = with_secrets(name);
  const WebAddress address(typed);
  return !address.user.empty() || !address.query.empty();
}

std::string with_secrets(const std::string& name) {
  constexpr std::string_view allowed = "/:@!$&'()*+,;=%[]";
  const std::scoped_lock lock(secrets_mutex);
  for (std::string_view stem = name; stem.find("//") != std::string_view::npos;
       stem = stem.substr(0, stem.rfind('/'))) {
    const auto found = admitted.find(stem);
    if (found == admitted.end()) continue;
    const WebAddress address(found->second);
    return fmt::format("{}{}{}{}{}", address.scheme, address.user, percent_encoded(address.place, allowed),
                       percent_encoded(name.substr(stem.size()), "/"), address.query);
  }
  return percent_encoded(name, allowed);
}

std::string without_secrets(std::string_view text) {
  std::string shown;
  for (std::size_t at = 0; (at = std::min({text.find("http"), text.find("Http"), text.find("HTTP")})) !=
                           std::string_view::npos;) {
    shown += text.substr(0, at);
    text.remove_prefix(at);
    if (!is_on_web(text)) {
      shown += text.substr(0, 4);
      text.remove_prefix(4);
      continue;
    }
    // A path may hold blanks, but then no query follows. Punctuation at the end belongs to the sentence.
    std::string_view url = text.substr(0, text.find_first_of(" \t\n\r\x03"));
    url = url.substr(0, url.find_last_not_of(":.,;)'\"") + 1);
    const WebAddress address(url);
    const bool is_number =
        address.user.size() < 8 && address.user.find_first_not_of("0123456789@") == std::string_view::npos;
    shown += fmt::format("{}{}{}", address.scheme, is_number ? address.user : "", address.place);
    text.remove_prefix(url.size());
  }
  return shown += text;
}

UrlSecrets url_secrets() {
  const std::scoped_lock lock(secrets_mutex);
  return admitted;
}

void adopt_url_secrets(const UrlSecrets& secrets) {
  const std::scoped_lock lock(secrets_mutex);
  admitted.insert(secrets.begin(), secrets.end());
}

void forget_url_secrets() {
  const std::scoped_lock lock(secrets_mutex);
  admitted.clear();
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  constexpr std::string_view unreserved =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
  std::string encoded;
  for (const char c : text) {
    const bool stays = unreserved.find(c) != std::string_view::npos || kept.find(c) != std::string_view::npos;
    stays ? encoded += c : encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char code = 0;
    const char* digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(code) : text[at];
    at += is_escape ? 2 : 0;
  }
  return plain;
}

}  // namespace eofkit
