// Finding the messages in files.
#pragma once

#include "core/journal.hpp"
#include "io/formats/grib/describer.hpp"

namespace eofkit::io::grib {

/// Whether a message starts within 64 KiB, since a bulletin's heading may come first.
[[nodiscard]] bool is_grib(const ByteSource& bytes);

/// What was found in some pieces of some files.
struct Findings {
  struct Place {
    Index file = 0;
    Index offset = 0;
  };

  Inventory inventory;  ///< Without the files' names.
  std::vector<Place>
      broken;  ///< Where a message starts and does not end well, unless that is chance within another.
  std::vector<Place> ends;  ///< Of the files.

  void serialize(auto& archive) { archive(inventory, broken, ends); }
};

/// Only its own length says where a message ends and the next starts. So that threads can share a file, each
/// searches its piece for a first message, and goes on from there. For one thread.
class Scanner {
 public:
  explicit Scanner(std::vector<std::string> keys) { findings_.inventory.keys = std::move(keys); }

  /// Adds the messages that start in one of so many equal pieces of a file. A small file has fewer.
  void scan(const ByteSource& bytes, Index file, Index piece = 0, Index pieces = 1);
  [[nodiscard]] Findings take() && { return std::move(findings_); }

 private:
  Findings findings_;
  Describer describer_{findings_.inventory};
};

/// Joins the findings in all the pieces of these files. Throws an input error that names a file if it is
/// truncated or damaged, or holds no message. Long stretches between messages give a notice.
[[nodiscard]] Inventory join_findings(std::vector<std::string> files, std::vector<Findings> all,
                                      Journal& journal);

}  // namespace eofkit::io::grib
