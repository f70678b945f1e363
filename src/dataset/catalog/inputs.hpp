#pragma once

#include <string>
#include <vector>

#include "core/journal.hpp"
#include "io/memory_file.hpp"
#include "parallel/communicator.hpp"

namespace eofkit::dataset {

struct InputFiles {
  std::vector<std::string> data;   ///< Sorted by name, with numbers in names compared as numbers.
  std::vector<std::string> lists;  ///< The `@list` files that named some of them.

  // `assemble` adds these.
  std::vector<std::string> parts;  ///< What is read through a mounted name in `data`.
  std::vector<std::shared_ptr<const io::Mount>> mounts;

  void serialize(auto& archive) { archive(data, lists); }
};

/// Collective. Expands folders, globs and `@list` files. A path that exists is never taken for a glob. All
/// ranks then know the secrets of the URLs, and the versions of their files.
[[nodiscard]] InputFiles expand_inputs(const parallel::Communicator& comm,
                                       const std::vector<std::string>& arguments, Journal& journal);

}  // namespace eofkit::dataset
