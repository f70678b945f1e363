// Kerchunk references that have been fetched from a server. No target is opened.

#include "io/stores/references.hpp"

#include "../io/memory_bytes.hpp"
#include "harness.hpp"
#include "io/bytes/names.hpp"

std::shared_ptr<const eofkit::io::ByteSource> eofkit::io::open_bytes(const std::string& /*name*/) {
  throw failure("a file was opened");
}

void eofkit::fuzz::run(std::string_view input) {
  forget_url_secrets();
  // Fewer than the program would generate, so that the cost does not follow what the file claims.
  const io::References references = io::read_references(
      test::MemoryBytes({{"", std::string(input)}}, "s3://bucket/folder/references.json"), 100);
  for (const std::string& target : references.targets) require(io::is_url(target), "only targets on servers");
}
