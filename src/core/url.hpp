// URLs, whose queries and passwords are secrets. Past a command's door, only names without them travel.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace eofkit {

/// Whether it names something on a server.
[[nodiscard]] bool is_url(std::string_view name);
/// Whether that is a bucket, which can be listed.
[[nodiscard]] bool is_in_bucket(std::string_view name);

/// The name that stands for one as it was typed, in this process, which remembers its secrets. A path stays
/// as it is. Web addresses that differ only in secrets are numbered: https://2@host/get.
[[nodiscard]] std::string admit(const std::string& name);
/// For a name that was made from an admitted `model` on the same host. It inherits the password, and if it
/// `shares_query` that too.
[[nodiscard]] std::string admit_beside(const std::string& name, const std::string& model,
                                       bool shares_query = false);
[[nodiscard]] bool has_secrets(const std::string& name);
/// The web address of an admitted name, or of a key under one. Only a request may hold it.
[[nodiscard]] std::string with_secrets(const std::string& name);
/// Drops the secrets of every web address in a text.
[[nodiscard]] std::string without_secrets(std::string_view text);

/// By admitted name, as they were typed.
using UrlSecrets = std::map<std::string, std::string, std::less<>>;

/// For the other ranks, which adopt them.
[[nodiscard]] UrlSecrets url_secrets();
void adopt_url_secrets(const UrlSecrets& secrets);
void forget_url_secrets();

/// Escapes all but letters, digits, "-._~" and the characters in `kept`.
[[nodiscard]] std::string percent_encoded(std::string_view text, std::string_view kept = "");
/// A percent sign without two hexadecimal digits stays.
[[nodiscard]] std::string percent_decoded(std::string_view text);

}  // namespace eofkit
