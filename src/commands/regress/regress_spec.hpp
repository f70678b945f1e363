// A request for `regress` as values, and the steps that it takes over from its series.
#pragma once

#include "eofkit/regress.hpp"
#include "spec/run.hpp"

namespace eofkit::commands {

struct RegressSpec {
  RegressRequest request;
  spec::Run run;
  std::optional<Range> lags;
};

/// Throws an input error for what is wrong whatever the data.
[[nodiscard]] RegressSpec parse_regress(const RegressRequest& request);

/// The request's own steps, and those of the `recorded` ones that it neither replaces nor leaves out.
[[nodiscard]] Preparation with_recorded_steps(const RegressRequest& request, const Preparation& recorded);

/// The options in which two preparations differ, with the first's values, as a `phrase`.
[[nodiscard]] std::string describe_changes(const Preparation& steps, const Preparation& from);

}  // namespace eofkit::commands
