// Which of the inputs hold which variables, where they need not all hold the same.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "parallel/communicator.hpp"

namespace eofkit::dataset {

struct VariableFiles {
  std::vector<std::string> paths;
  Index steps = 0;  ///< In all of them; 0 if the variable has no time.
};

/// Collective. One for each of `names`.
[[nodiscard]] std::vector<VariableFiles> find_variables(const parallel::Communicator& comm,
                                                        std::span<const std::string> paths,
                                                        std::span<const std::string> names);

}  // namespace eofkit::dataset
