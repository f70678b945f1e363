// What the environment and the profile in ~/.aws say about S3. No host is asked for any of it.
#pragma once

#include "io/remote/http/transport.hpp"

namespace eofkit::io::remote {

struct AwsSettings {
  Credentials credentials;
  std::string region;
  std::string endpoint;  ///< Empty for Amazon's own.
  std::string certificates;
  /// The way in which the profile gets credentials, if eofkit does not follow it: "sso_session", "role_arn".
  std::string indirection;
};

/// Variables come before the profile. Throws an input error for half a key, or a profile that is not there.
[[nodiscard]] AwsSettings read_aws_settings();

using Profile = std::map<std::string, std::string>;

/// One section of a config or credentials file, if it has it. A nested setting is named like
/// "s3.endpoint_url".
[[nodiscard]] std::optional<Profile> parse_profile(std::string_view text, std::string_view section);

/// The first of these variables that is not empty.
[[nodiscard]] std::string from_environment(std::initializer_list<const char*> names);

}  // namespace eofkit::io::remote
