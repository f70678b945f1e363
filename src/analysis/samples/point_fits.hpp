// Each point's climatology, mean, trend and scale over the whole record, to prepare one sample at a time:
//
//     prepared(sample, place) = (stored − Σ weight(sample, term) × term(place)) × factor(place)
#pragma once

#include <optional>

#include "analysis/prepared/prepared_field.hpp"

namespace eofkit::analysis {

class PointFits {
 public:
  /// Whether the field's steps on series can be of that form. Its sources must be as they are stored.
  [[nodiscard]] static bool suit(const PreparedField& field);
  [[nodiscard]] static double bytes(const PreparedField& field, Index places);

  /// On a communicator of one rank. Makes the pass that `prepare` does, beside the other `parts`. Nothing if
  /// it finds that the form does not hold.
  [[nodiscard]] static std::optional<PointFits> fit(PreparedField& field, Index variable, Index places,
                                                    Footprints parts);

  /// The source's, for each sample.
  [[nodiscard]] const std::vector<Index>& columns() const { return columns_; }
  /// Prepares the values of one sample from the place `first` on.
  void apply(Index sample, Index first, std::span<double> values) const;

 private:
  struct Weight {
    Index term;
    double value;
  };

  PointFits(const StepRecipe& recipe, Index places);
  void keep(const StepRecipe& recipe, std::span<const Index> places, std::span<const double> means,
            std::span<const double> squares, linalg::ConstView terms);

  std::vector<Index> columns_;
  std::vector<std::vector<Weight>> weights_;  ///< For each sample, those that are not 0.
  linalg::Dense terms_;                       ///< The cycle's, and then any trend and mean.
  std::vector<double> factors_;               ///< NaN where a point is dropped.
};

}  // namespace eofkit::analysis
