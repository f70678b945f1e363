// How the analysis that made some saved modes carries over to other data.
#pragma once

#include "eofkit/modes.hpp"
#include "output/saved_modes.hpp"
#include "workflow/band_means.hpp"
#include "workflow/frame.hpp"

namespace eofkit::workflow {

/// Members are collective unless they say otherwise. Data that cannot bear the analysis is an input error.
class SavedAnalysis {
 public:
  SavedAnalysis(const parallel::Communicator& comm, const ProjectRequest& request,
                const output::SavedModes& saved, Journal& journal);

  /// Whether the data's own climatology is removed. Not collective, nor is the next.
  [[nodiscard]] bool is_own() const { return request_.climatology == Climatology::own; }
  [[nodiscard]] const Preparation& preparation() const { return recorded_.preparation; }
  [[nodiscard]] std::string mask_file() const;
  /// The request's, with those saved choices that the saved coordinates do not tell.
  [[nodiscard]] Input input(const Frame& frame) const;
  /// Checks the subject's units and layers, and puts it on the saved grid.
  void match(dataset::Subject& subject, const output::SavedVariable& saved) const;
  /// The saved preparation, as far as the subject's dates allow. Not collective.
  [[nodiscard]] Preparation preparation_for(const dataset::Subject& subject) const;
  /// A band's anomalies are from its own climatology, since only the mean of the saved one is kept. This adds
  /// the difference between the means of the two, if those are over as many points.
  void refer_to_saved_climatology(const Study& study, Index variable, output::Band& band) const;

 private:
  [[nodiscard]] EofRequest read_options() const;
  /// Whether a saved slice does: its axis has no coordinates to match by, and the request does not choose
  /// along it.
  [[nodiscard]] bool still_applies(const std::string& dimension) const;
  void check_layers(const dataset::Subject& subject, const output::SavedVariable& saved) const;
  /// Harmonics that were fitted to a part of the year say nothing of the rest.
  void keep_to_months_of_climatology(const dataset::Timeline& steps, Preparation& preparation) const;

  const parallel::Communicator& comm_;
  const ProjectRequest& request_;
  const output::SavedModes& saved_;
  Journal& journal_;
  EofRequest recorded_;
};

}  // namespace eofkit::workflow
