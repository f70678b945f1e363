// Bringing a catalog's index up to date.
#pragma once

#include "dataset/catalog/assembly.hpp"

namespace eofkit::dataset {

/// The same on every rank, but for the index.
struct Collection {
  std::string index;  ///< On rank 0.
  Index files = 0;
  Index files_read = 0;  ///< The new and the changed.
};

/// Collective. The ranks share out the inputs, among which a catalog stands for its files. A file that the
/// catalog at `output` or one of those has with its present stamp is not read. `require_memory` is
/// collective, and throws unless a rank has so many bytes to spare.
[[nodiscard]] Collection collect_files(std::span<const std::string> inputs, const std::string& output,
                                       const Assembly& assembly,
                                       const std::function<void(double)>& require_memory);

}  // namespace eofkit::dataset
