// Each command's options as a table, so that front ends and the provenance in outputs cannot disagree.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "eofkit/catalog.hpp"
#include "eofkit/eof.hpp"
#include "eofkit/info.hpp"
#include "eofkit/modes.hpp"
#include "eofkit/prepare.hpp"
#include "eofkit/queries.hpp"
#include "eofkit/rechunk.hpp"
#include "eofkit/synth.hpp"

namespace eofkit {

template <class Request>
struct Option {
  std::string name;  ///< The long name, without dashes.
  char letter = 0;   ///< The short name, or 0.
  std::string
      value_name;     ///< The form of the value, for help. Empty for a switch, which takes "true" or "false".
  std::string group;  ///< The heading under which help lists it.
  std::string help;
  bool repeatable = false;
  /// Parses one value into the request. Throws an input Error that names the option.
  std::function<void(Request&, std::string_view)> set;
  /// The request's values, as text that `set` accepts.
  std::function<std::vector<std::string>(const Request&)> get;
};

[[nodiscard]] std::span<const Option<EofRequest>> eof_options();
[[nodiscard]] std::span<const Option<ProjectRequest>> project_options();
[[nodiscard]] std::span<const Option<ReconstructRequest>> reconstruct_options();
[[nodiscard]] std::span<const Option<ReportRequest>> report_options();
[[nodiscard]] std::span<const Option<InfoRequest>> info_options();
[[nodiscard]] std::span<const Option<CatalogRequest>> catalog_options();
[[nodiscard]] std::span<const Option<RechunkRequest>> rechunk_options();
[[nodiscard]] std::span<const Option<PrepareRequest>> prepare_options();
[[nodiscard]] std::span<const Option<ExtractRequest>> extract_options();
[[nodiscard]] std::span<const Option<StatsRequest>> stats_options();
[[nodiscard]] std::span<const Option<SynthRequest>> synth_options();

}  // namespace eofkit
