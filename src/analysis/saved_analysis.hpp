// How the analysis that made some saved modes carries over to other data.
#pragma once

#include "analysis/band_means.hpp"
#include "eofkit/modes.hpp"
#include "results/modes/saved_modes.hpp"
#include "runtime/run_context.hpp"

namespace eofkit::analysis {

/// Members are collective unless they say otherwise. Data that cannot bear the analysis is an input error.
class SavedAnalysis {
 public:
  SavedAnalysis(const parallel::Communicator& comm, const ProjectRequest& request,
                const results::SavedModes& saved, Journal& journal);

  /// Whether the data's own climatology is removed. Not collective, nor is the next.
  [[nodiscard]] bool is_own() const { return request_.climatology == Climatology::own; }
  [[nodiscard]] const Preparation& preparation() const { return recorded_.preparation; }
  [[nodiscard]] std::string mask_file() const;
  /// The request's, with those saved choices that the saved coordinates do not tell.
  [[nodiscard]] Input input(const runtime::RunContext& context) const;
  /// Checks the field's units and layers, and puts it on the saved grid.
  void match(transform::TransformedField& transformed, const results::SavedVariable& saved) const;
  /// The saved preparation, as far as the field's dates allow. Not collective.
  [[nodiscard]] Preparation preparation_for(const transform::TransformedField& transformed) const;
  /// A band's anomalies are from its own climatology, since only the mean of the saved one is kept. This adds
  /// the difference between the means of the two, if those are over as many points.
  void refer_to_saved_climatology(const Pipeline& pipeline, Index variable, results::Band& band) const;

 private:
  [[nodiscard]] EofRequest read_options() const;
  /// Whether a saved slice does: its axis has no coordinates to match by, and the request does not choose
  /// along it.
  [[nodiscard]] bool still_applies(const std::string& dimension) const;
  void check_layers(const transform::TransformedField& transformed,
                    const results::SavedVariable& saved) const;
  /// Harmonics that were fitted to a part of the year say nothing of the rest.
  void keep_to_months_of_climatology(const dataset::Timeline& steps, Preparation& preparation) const;

  const parallel::Communicator& comm_;
  const ProjectRequest& request_;
  const results::SavedModes& saved_;
  Journal& journal_;
  EofRequest recorded_;
};

}  // namespace eofkit::analysis
