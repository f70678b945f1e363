// What comes from a server, a profile in ~/.aws, and a URL.

#include "core/error.hpp"
#include "core/url.hpp"
#include "harness.hpp"
#include "io/remote/http/aws_settings.hpp"
#include "io/remote/http/messages.hpp"

void eofkit::fuzz::run(std::string_view input) {
  using namespace io::remote;
  if (const auto sent = parse_content_range(input))
    require(sent->bytes.begin >= 0 && sent->bytes.size() >= 0 && sent->bytes.end <= sent->size,
            "bytes within the object");
  (void)parse_profile(input, "default");
  (void)without_secrets(input);
  (void)xml_field(input, "Code");
  require(plain_tag(input).find('"') == std::string::npos, "a tag without quotes");

  forget_url_secrets();
  const std::string name = admit("https://" + std::string(input));
  require(name.find('?') == std::string::npos, "a name without a query");
  (void)with_secrets(name + "/key");

  for (const Entry& entry : parse_page(input).entries) require(entry.version.size >= 0, "a size");
}
