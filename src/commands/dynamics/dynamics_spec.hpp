#pragma once

#include "commands/eof_spec.hpp"
#include "eofkit/dynamics.hpp"
#include "methods/dynamics/combined_modes.hpp"
#include "runtime/restart.hpp"

namespace eofkit::commands {

/// What `pop` or `lfca` is asked for.
struct DynamicsSpec {
  EofSpec eof;     ///< For the steps that are those of `eof`: reading, preparing and writing.
  SvdOptions svd;  ///< That finds the PCs.
  runtime::Traits traits;
  Index pcs = 0;
  Index modes = 0;  ///< That are asked for, which may be more than there are.
  Index lag = 0;
  std::optional<spec::Given<cf::FilterPeriod>> cutoff;  ///< Empty for `pop`.

  [[nodiscard]] Index kept_modes() const { return std::min(modes, pcs); }
};

/// They throw an input error for what is wrong whatever the data.
[[nodiscard]] DynamicsSpec parse_pop(const PopRequest& given);
[[nodiscard]] DynamicsSpec parse_lfca(const LfcaRequest& given);

/// The method's options in steps. Throws an input error unless it can work with these samples. Not
/// collective.
[[nodiscard]] methods::DynamicsOptions options_for(const DynamicsSpec& spec,
                                                   const analysis::Pipeline& pipeline, Journal& journal);

}  // namespace eofkit::commands
