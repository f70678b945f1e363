// The steps of preparation, for each command that takes them.
#pragma once

#include "spec/preparation.hpp"
#include "spec/run.hpp"

namespace eofkit::commands {

/// With the choices that others imply, for so many variables.
[[nodiscard]] Preparation with_implied_steps(Preparation steps, Index variables);

/// Also tells `run` of the files and the points that the steps read.
[[nodiscard]] spec::Preparation parse_steps(const Preparation& steps, spec::Run& run);

/// For `extract` and `stats`, which take one variable. Nothing if no step is asked for.
[[nodiscard]] std::optional<spec::Preparation> parse_any_steps(const Preparation& steps, spec::Run& run);

}  // namespace eofkit::commands
