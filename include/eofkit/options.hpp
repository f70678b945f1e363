// Each command's options as a table, so that front ends and the provenance in outputs cannot disagree.
#pragma once

#include <span>

#include "eofkit/catalog.hpp"
#include "eofkit/coupled.hpp"
#include "eofkit/dynamics.hpp"
#include "eofkit/eof.hpp"
#include "eofkit/info.hpp"
#include "eofkit/modes.hpp"
#include "eofkit/option.hpp"
#include "eofkit/prepare.hpp"
#include "eofkit/queries.hpp"
#include "eofkit/rechunk.hpp"
#include "eofkit/regress.hpp"
#include "eofkit/synth.hpp"

namespace eofkit {

[[nodiscard]] std::span<const Option<EofRequest>> eof_options();
[[nodiscard]] std::span<const Option<McaRequest>> mca_options();
[[nodiscard]] std::span<const Option<CcaRequest>> cca_options();
[[nodiscard]] std::span<const Option<PopRequest>> pop_options();
[[nodiscard]] std::span<const Option<LfcaRequest>> lfca_options();
[[nodiscard]] std::span<const Option<ProjectRequest>> project_options();
[[nodiscard]] std::span<const Option<ReconstructRequest>> reconstruct_options();
[[nodiscard]] std::span<const Option<RegressRequest>> regress_options();
[[nodiscard]] std::span<const Option<ReportRequest>> report_options();
[[nodiscard]] std::span<const Option<InfoRequest>> info_options();
[[nodiscard]] std::span<const Option<CatalogRequest>> catalog_options();
[[nodiscard]] std::span<const Option<RechunkRequest>> rechunk_options();
[[nodiscard]] std::span<const Option<PrepareRequest>> prepare_options();
[[nodiscard]] std::span<const Option<ExtractRequest>> extract_options();
[[nodiscard]] std::span<const Option<StatsRequest>> stats_options();
[[nodiscard]] std::span<const Option<SynthRequest>> synth_options();

}  // namespace eofkit
