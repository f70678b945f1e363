// Judging the modes, and giving them their signs.
#pragma once

#include "analysis/pipeline.hpp"
#include "dataset/tables/sites.hpp"
#include "solve/driver.hpp"

namespace eofkit::analysis {

/// North's rule for the samples of one analysis.
class SamplingErrors {
 public:
  /// With 0 `effective_samples`, each mode's follow from its series. That has an entry for each of any
  /// `window_starts`, or else for each sample, and may be complex.
  SamplingErrors(const transform::Sampling& sampling, double effective_samples,
                 std::span<const Index> window_starts = {});

  [[nodiscard]] static Footprints footprints(const transform::Sampling& sampling);

  /// Whether the last mode's separation is the same wherever within these limits the next one lies.
  [[nodiscard]] bool is_decided(const solve::Factors& factors, const solve::NextPair& next) const;
  /// Modes that form one of any `pairs` are judged together, against the modes on either side of both.
  [[nodiscard]] methods::Spectrum spectrum(const solve::Factors& factors, const solve::NextPair& next,
                                           std::span<const Index> pairs = {}) const;

 private:
  /// An empty series counts as independent samples.
  [[nodiscard]] double samples_of(std::span<const double> series) const;
  [[nodiscard]] double samples_of(const solve::NextPair& next) const;

  std::vector<bool> follows_;
  double given_;
  Index filter_width_ = 0;     ///< 0 for no filter.
  std::vector<Index> places_;  ///< With one, of the samples among those that entered it.
};

/// Gives a notice if the series is plainly the annual cycle, and an option could remove that. Returns whether
/// it did.
bool note_annual_cycle(const Pipeline& pipeline, std::span<const double> series, Journal& journal,
                       std::string_view name = "Mode 1");

/// The sign that mode 1 is to have at a place.
struct SignRequest {
  dataset::Site site;
  bool is_positive = true;
};

/// Collective. Applies the sign rule, and then any `sign` of mode 1 in the first variable, at lag 0. A
/// complex pattern becomes real there. `weights` are those of this rank's rows.
void choose_signs(const parallel::Communicator& comm, parallel::ThreadPool& pool, const Pipeline& pipeline,
                  const std::optional<SignRequest>& sign, std::span<const double> weights,
                  methods::Modes& modes, Journal& journal);

}  // namespace eofkit::analysis
