// The series of saved modes, as the factors of their maps in a field that is rebuilt.
#pragma once

#include "results/axes/sample_axes.hpp"
#include "results/modes/saved_modes.hpp"

namespace eofkit::analysis {

/// What the maps are multiplied by, for each entry of the output's time and member axes. Under an embedding
/// an entry is the mean of what the windows that cover it say, or NaN if there is none.
class Coefficients {
 public:
  /// Collective. `samples` are from `SavedModes::open_samples`, and `modes` count from 0. The arguments must
  /// outlive this.
  Coefficients(const parallel::Communicator& comm, const results::SavedModes& saved,
               const dataset::Field& samples, const results::SampleAxes& axes, std::span<const Index> modes);

  /// What one of these holds at most.
  [[nodiscard]] static double bytes(const results::SavedModes& saved, const dataset::Field& samples);

  [[nodiscard]] Index entries() const { return std::ssize(samples_); }
  /// The maps of "eof" that are multiplied, as `SavedMaps` numbers them. Those of any "lag_mean" follow.
  [[nodiscard]] const std::vector<Index>& patterns() const { return patterns_; }
  /// Sets a column for each entry, with a row for each of those maps. The means may be left out.
  void fill(Range entries, linalg::View factors) const;

  /// The number of the entry's row in the file's tables of samples.
  [[nodiscard]] Index row_of(Index entry) const { return timeline_.samples[samples_[entry]].step; }
  /// For each term but the scale.
  [[nodiscard]] std::vector<double> term_factors(Index entry) const;
  /// Collective. A row for each of the file's samples, or nothing without a band.
  [[nodiscard]] std::vector<double> band_means(const results::SavedVariable& variable, Index levels) const;

 private:
  void read_series(std::span<const Index> modes);
  void read_windows();
  void fill_from_windows(Index entry, std::span<double> factors) const;

  const parallel::Communicator& comm_;
  const results::SavedModes& saved_;
  const dataset::Timeline& timeline_;
  Index stored_;                ///< The samples in the file.
  std::vector<Index> samples_;  ///< For each entry, in the timeline.
  std::vector<Index> patterns_;
  linalg::Dense series_;  ///< A column for each of the file's rows. Imaginary parts are negated.
  std::vector<double> season_terms_;
  std::vector<double> sample_numbers_;  ///< For each of the file's samples.
  std::map<double, Index> windows_;     ///< The column of `series_`, by the number of its first sample.
};

/// Collective. The modes, counted from 0, that `count` or else `only` stand for. It gives a notice where they
/// part a pair, and throws an input error for one that the file lacks.
[[nodiscard]] std::vector<Index> chosen_modes(const parallel::Communicator& comm,
                                              const results::SavedModes& saved, Index count,
                                              std::span<const Range> only, Journal& journal);

}  // namespace eofkit::analysis
