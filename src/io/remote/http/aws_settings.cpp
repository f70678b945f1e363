#include "io/remote/http/aws_settings.hpp"

#include <fstream>
#include <sstream>

#include "core/error.hpp"
#include "core/text.hpp"

namespace eofkit::io::remote {
namespace {

/// Empty if it cannot be read.
std::string text_of_aws_file(const char* variable, const char* name) {
  const std::string home = from_environment({"HOME"});
  std::string path = from_environment({variable});
  if (path.starts_with("~/")) path.replace(0, 1, home);
  std::ostringstream text;
  text << std::ifstream(path.empty() ? fmt::format("{}/.aws/{}", home, name) : path).rdbuf();
  return text.str();
}

Profile read_profile() {
  const std::string chosen = from_environment({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
  const std::string name = chosen.empty() ? "default" : chosen;
  const std::string config = text_of_aws_file("AWS_CONFIG_FILE", "config");
  std::optional<Profile> merged;
  for (const std::optional<Profile>& part :
       {parse_profile(text_of_aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), name),
        parse_profile(config, "profile " + name), parse_profile(config, name)}) {
    if (part) (merged ? *merged : merged.emplace()).insert(part->begin(), part->end());
  }
  if (!merged && name != "default")
    throw input_error("AWS_PROFILE names '{}', and the files in ~/.aws have no such profile.", name);
  Profile profile = merged.value_or(Profile());
  if (profile.contains("services")) {
    const std::optional<Profile> services = parse_profile(config, "services " + profile["services"]);
    if (!services)
      throw input_error("the AWS profile names the services '{}', and there is no such section.",
                        profile["services"]);
    profile.insert(services->begin(), services->end());
  }
  if (profile.contains("s3.endpoint_url")) profile["endpoint_url"] = profile["s3.endpoint_url"];
  return profile;
}

}  // namespace

std::string from_environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
    if (value != nullptr && !trim(value).empty()) return std::string(trim(value));
  }
  return {};
}

std::optional<Profile> parse_profile(std::string_view text, std::string_view section) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::optional<Profile> profile;
  bool is_inside = false;
  std::size_t depth = std::string::npos;  // A line that is indented further than the last setting is nested.
  std::string outer;
  std::string plain(text);
  std::ranges::replace(plain, '\r', '\n');
  std::istringstream lines(plain);
  for (std::string whole; std::getline(lines, whole);) {
    const std::string_view line = trim(whole);
    const std::size_t indent = whole.find_first_not_of(" \t");
    const std::size_t equals = line.find_first_of("=:");  // As the AWS CLI reads them.
    if (line.starts_with('[')) {
      is_inside = join(split(line.substr(1, line.find(']') - 1), " \t\""), " ") == section;
      if (is_inside && !profile) profile.emplace();
      depth = std::string::npos;
    } else if (is_inside && profile && equals != std::string_view::npos && line.find_first_of("#;") != 0) {
      const std::string key = lower(trim(line.substr(0, equals)));
      const bool is_nested = indent > depth;
      if (!is_nested) std::tie(depth, outer) = std::pair(indent, key);
      const std::string_view value = line.substr(equals + 1);
      (*profile)[is_nested ? fmt::format("{}.{}", outer, key) : key] =
          trim(value.substr(0, std::min(value.find(" #"), value.find(" ;"))));
    }
  }
  return profile;
}

AwsSettings read_aws_settings() {
  Profile profile = read_profile();
  const auto either = [&](std::initializer_list<const char*> variables, const char* key) {
    const std::string value = from_environment(variables);
    return value.empty() ? profile[key] : value;
  };
  AwsSettings settings;
  settings.region = either({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
  if (settings.region.empty()) settings.region = "us-east-1";
  settings.endpoint = either({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url");
  settings.certificates = either({"AWS_CA_BUNDLE"}, "ca_bundle");
  if (is_one_of(lower(from_environment({"AWS_NO_SIGN_REQUEST"})), {"yes", "true", "1"})) return settings;

  Credentials& credentials = settings.credentials;
  credentials = {from_environment({"AWS_ACCESS_KEY_ID"}), from_environment({"AWS_SECRET_ACCESS_KEY"}),
                 from_environment({"AWS_SESSION_TOKEN"})};
  if (credentials.key.empty() != credentials.secret.empty())
    throw input_error(
        "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set. Set both, or neither.");
  if (credentials.key.empty())
    credentials = {profile["aws_access_key_id"], profile["aws_secret_access_key"],
                   profile["aws_session_token"]};
  if (credentials.key.empty() != credentials.secret.empty())
    throw input_error(
        "the AWS profile has only one of aws_access_key_id and aws_secret_access_key. Give it both.");
  for (const char* key : {"sso_session", "sso_start_url", "role_arn", "credential_process"}) {
    if (credentials.key.empty() && profile.contains(key)) settings.indirection = key;
  }
  return settings;
}

}  // namespace eofkit::io::remote
