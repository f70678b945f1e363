// The parts of S3's and HTTP's replies that eofkit reads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/index.hpp"

namespace eofkit::io::remote {

/// What tells one state of an object from another.
struct Version {
  Index size = 0;
  std::string tag;  ///< Its ETag without quotes, or empty.
  std::string date;

  [[nodiscard]] bool differs_from(const Version& other) const;
  [[nodiscard]] std::string text() const;
  void serialize(auto& archive) { archive(size, tag, date); }
};

[[nodiscard]] std::string plain_tag(std::string_view etag);

struct Entry {
  std::string key;  ///< That of a folder ends in a slash.
  Version version;
};

/// One reply of ListObjectsV2.
struct Page {
  std::vector<Entry> entries;
  std::string next;  ///< The token for the next page, if there is one.
};

/// Throws an input error for anything else.
[[nodiscard]] Page parse_page(std::string_view xml);

/// The text of a child of the root element, such as an error's Code. Empty if there is none.
[[nodiscard]] std::string xml_field(std::string_view xml, const char* name);

struct ContentRange {
  Range bytes;  ///< Empty in a reply that none could be sent.
  Index size = 0;
};

/// "bytes 0-99/1000" or "bytes */1000".
[[nodiscard]] std::optional<ContentRange> parse_content_range(std::string_view header);

}  // namespace eofkit::io::remote
