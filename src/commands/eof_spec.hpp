#pragma once

#include "analysis/interpretation.hpp"
#include "analysis/job_size.hpp"
#include "eofkit/eof.hpp"
#include "methods/bootstrap/bootstrap.hpp"
#include "spec/run.hpp"

namespace eofkit::commands {

/// What `eof` is asked for.
struct EofSpec {
  EofRequest request;  ///< For the provenance, and for the members that are values already.
  spec::Run run;
  spec::Matrix matrix;
  results::ExtraMaps maps;
  std::optional<analysis::SignRequest> sign;
  analysis::Scenario scenario;
  methods::BootstrapOptions bootstrap;
  methods::ModeForm form;
};

/// Throws an input error for what is wrong whatever the data.
[[nodiscard]] EofSpec parse_eof(const EofRequest& given);

}  // namespace eofkit::commands
