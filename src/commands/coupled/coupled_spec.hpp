#pragma once

#include <array>
#include <variant>

#include "commands/eof_spec.hpp"
#include "eofkit/coupled.hpp"
#include "methods/coupled/analyses.hpp"
#include "runtime/restart.hpp"

namespace eofkit::commands {

/// What `mca` or `cca` is asked for.
struct CoupledSpec {
  std::string name;        ///< Of the command.
  CoupledRequest request;  ///< For the members that are values already.
  spec::Run run;
  runtime::Traits traits;
  std::array<EofSpec, 2> sides;  ///< Each field, as `eof` would take it alone.
  std::variant<methods::McaOptions, methods::CcaOptions> method;
};

/// They throw an input error for what is wrong whatever the data.
[[nodiscard]] CoupledSpec parse_mca(const McaRequest& given);
[[nodiscard]] CoupledSpec parse_cca(const CcaRequest& given);

}  // namespace eofkit::commands
