#include "io/remote/http/messages.hpp"

#include <pugixml.hpp>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/url.hpp"

namespace eofkit::io::remote {
namespace {

/// As S3 encodes keys, with a plus for a blank.
std::string decoded_key(std::string text) {
  std::ranges::replace(text, '+', ' ');
  return percent_decoded(text);
}

}  // namespace

bool Version::differs_from(const Version& other) const {
  if (size != other.size) return true;
  if (!tag.empty() && !other.tag.empty()) return tag != other.tag;
  return !date.empty() && !other.date.empty() && date != other.date;
}

std::string Version::text() const { return fmt::format("{} bytes at {}", size, tag.empty() ? date : tag); }

std::string plain_tag(std::string_view etag) {
  return join(split(etag.substr(etag.starts_with("W/") ? 2 : 0), "\""), "");
}

Page parse_page(std::string_view xml) {
  pugi::xml_document document;
  const bool is_whole = document.load_buffer(xml.data(), xml.size());
  const pugi::xml_node root = document.child("ListBucketResult");
  const auto refuse = [] {
    return input_error("the server's reply is no listing of a bucket. Check the endpoint.");
  };
  if (!is_whole || !root) throw refuse();
  const bool is_encoded = std::string_view(root.child_value("EncodingType")) == "url";
  const auto key_of = [&](const char* text) { return is_encoded ? decoded_key(text) : text; };
  Page page;
  for (const pugi::xml_node object : root.children("Contents")) {
    const Index size = parse_integer(object.child_value("Size")).value_or(-1);
    if (size < 0) throw refuse();
    Entry& entry = page.entries.emplace_back();
    entry.key = key_of(object.child_value("Key"));
    entry.version = {size, plain_tag(object.child_value("ETag"))};
  }
  for (const pugi::xml_node folder : root.children("CommonPrefixes"))
    page.entries.emplace_back().key = key_of(folder.child_value("Prefix"));
  if (!root.child("IsTruncated").text().as_bool()) return page;
  page.next = root.child_value("NextContinuationToken");
  if (page.next.empty()) throw input_error("the server cuts its listing short, and gives no way to go on.");
  return page;
}

std::string xml_field(std::string_view xml, const char* name) {
  pugi::xml_document document;
  return document.load_buffer(xml.data(), xml.size()) ? document.document_element().child_value(name) : "";
}

std::optional<ContentRange> parse_content_range(std::string_view header) {
  const std::vector<std::string> words = split(header, " -/");
  const auto number = [&](std::size_t i) { return parse_integer(words[i]).value_or(-1); };
  if (words.size() == 3 && words[1] == "*" && number(2) >= 0) return ContentRange{{}, number(2)};
  if (words.size() != 4 || number(1) < 0 || number(2) < number(1) || number(3) <= number(2))
    return std::nullopt;
  return ContentRange{{number(1), number(2) + 1}, number(3)};
}

}  // namespace eofkit::io::remote
