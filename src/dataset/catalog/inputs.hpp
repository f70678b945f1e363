#pragma once

#include <string>
#include <vector>

#include "core/journal.hpp"
#include "io/memory_file.hpp"

namespace eofkit::dataset {

struct InputFiles {
  std::vector<std::string> data;   ///< Sorted by name, with numbers in names compared as numbers.
  std::vector<std::string> lists;  ///< The `@list` files that named some of them.

  // `assemble` adds these.
  std::vector<std::string> parts;  ///< What is read through a mounted name in `data`.
  std::vector<std::shared_ptr<const io::Mount>> mounts;

  void serialize(auto& archive) { archive(data, lists); }
};

/// Expands folders, globs and `@list` files. A name that exists is never taken for a glob.
[[nodiscard]] InputFiles expand_inputs(const std::vector<std::string>& arguments, Journal& journal);

}  // namespace eofkit::dataset
