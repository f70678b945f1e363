// The field that `prepare` would write, as samples to be read in any order.
#pragma once

#include "analysis/samples/sample_plan.hpp"
#include "eofkit/prepare.hpp"

namespace eofkit::commands {

struct Samples {
  using Dimensions = std::vector<std::pair<std::string, Index>>;  ///< Names and lengths.

  /// Without its samples, which have these dimensions: time and any members, or none for a single map.
  std::vector<Variable> variables;
  Dimensions sample_dimensions;
  std::vector<Index> entries;  ///< Those of times × members that are samples, ascending.
  analysis::SampleSources sources;
};

/// For this process alone. The request's output gets all that `prepare` writes, but that each field is one
/// map without values.
[[nodiscard]] Samples open_samples(const PrepareRequest& request, analysis::SampleUse use,
                                   const Observer& observer);

}  // namespace eofkit::commands
