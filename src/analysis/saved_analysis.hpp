// How the analysis that made some saved modes carries over to other data.
#pragma once

#include "analysis/band_means.hpp"
#include "analysis/comparison/saved_units.hpp"
#include "analysis/grids/regridder.hpp"
#include "analysis/saved_options.hpp"
#include "eofkit/modes.hpp"
#include "results/modes/saved_modes.hpp"
#include "runtime/run_context.hpp"

namespace eofkit::analysis {

/// What `project` is asked for.
struct ProjectSpec {
  spec::Run run;
  std::string modes;
  std::vector<StatedConversion> conversions;
  std::string report;  ///< Empty for none.
  Climatology climatology = Climatology::saved;
  spec::Dates base;
  bool regrid = false;
  RegridOptions regrid_options;
  Side side = Side::automatic;
};

/// Members are collective unless they say otherwise. Data that cannot bear the analysis is an input error.
class SavedAnalysis {
 public:
  SavedAnalysis(const parallel::Communicator& comm, const ProjectSpec& request,
                const results::SavedModes& saved, Journal& journal);

  /// Whether the data's own climatology is removed. Not collective, nor are the others with bodies.
  [[nodiscard]] bool is_own() const { return request_.climatology == Climatology::own; }
  [[nodiscard]] const spec::Preparation& preparation() const { return recorded_.preparation; }
  [[nodiscard]] bool removes_own_mean() const { return is_own() && preparation().anomaly != Anomaly::none; }
  /// Whether `match` takes data on any grid.
  [[nodiscard]] bool regrids() const { return regrid_.has_value(); }
  /// Whether gaps get zero anomaly, as they did in the saved series. Otherwise, and always for plain EOFs,
  /// the patterns are fitted around them.
  [[nodiscard]] bool zeroes_gaps() const {
    return (saved_.is_coupled() || saved_.form().kind != methods::ModeKind::eof) &&
           saved_.schema().attributes.has("gaps_filled_with") && preparation().anomaly != Anomaly::none;
  }
  /// Those that the saved options name.
  [[nodiscard]] std::vector<std::string> files() const {
    return {spec::file_of(recorded_.preparation.factor), spec::file_of(recorded_.input.mask)};
  }
  /// The request's, with those saved choices that the saved coordinates do not tell.
  [[nodiscard]] spec::Input input(const runtime::RunContext& context) const;
  /// Brings each variable to the saved units.
  void convert_units(TransformedFields& fields) const;
  /// Checks the fields' layers, and puts them on the saved grids.
  void match(runtime::RunContext& context, std::span<transform::TransformedField> fields) const;
  /// The saved preparation, as far as the field's dates allow. Not collective.
  [[nodiscard]] spec::Preparation preparation_for(const transform::TransformedField& transformed) const;
  /// A band's anomalies are from its own climatology, since only the mean of the saved one is kept. This adds
  /// the difference between the means of the two, if those are over as many points.
  void refer_to_saved_climatology(const Pipeline& pipeline, Index variable, results::Band& band) const;

 private:
  [[nodiscard]] SavedOptions read_options();
  /// Settles whether the data goes straight to the saved grid, or by way of that which --to-grid named.
  void choose_regridding(SavedOptions& options);
  void check_transforms(const transform::TransformedField& transformed,
                        const results::SavedVariable& saved) const;
  void put_on_grid(transform::TransformedField& transformed, const results::SavedVariable& saved,
                   Regridder* regridder) const;
  /// Whether a saved slice does: its axis has no coordinates to match by, and the request does not choose
  /// along it.
  [[nodiscard]] bool still_applies(const std::string& dimension) const;
  /// Harmonics that were fitted to a part of the year say nothing of the rest.
  void keep_to_months_of_climatology(const dataset::Timeline& steps, spec::Preparation& preparation) const;
  /// On steps of another length, the filter keeps its periods and its window in time.
  void carry_filter_over(const dataset::Timeline& steps, spec::Preparation& preparation) const;

  const parallel::Communicator& comm_;
  const ProjectSpec& request_;
  const results::SavedModes& saved_;
  Journal& journal_;
  bool were_regridded_ = false;          ///< The modes' own data.
  std::optional<RegridOptions> regrid_;  ///< Straight to the saved grid.
  SavedOptions recorded_;
};

}  // namespace eofkit::analysis
