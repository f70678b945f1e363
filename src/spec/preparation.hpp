// The steps from a field to its matrix, as values. `eofkit::Preparation` is the same as users write it.
#pragma once

#include "cf/time/months.hpp"
#include "cf/time/pass_band.hpp"
#include "cf/units.hpp"
#include "eofkit/preparation.hpp"
#include "spec/input.hpp"

namespace eofkit::spec {

/// That of a file, or else a global one of this spacing.
struct TargetGrid {
  std::string path;
  double degrees = 0;
};

struct Preparation {
  std::optional<cf::Quantity> multiplier;  ///< --multiply gives this or the next.
  NamedVariable factor;                    ///< Its path is empty if it is to be found among the inputs.
  Vertical vertical = Vertical::none;
  std::optional<Given<TargetGrid>> to_grid;
  RegridOptions regrid;
  Resample resample = Resample::none;
  Gaps gaps = Gaps::mean;
  std::optional<double> min_valid;
  Index fill_modes = 0;
  Anomaly anomaly = Anomaly::mean;
  Dates base;
  bool by_member = false;
  std::optional<Given<cf::Interval>> remove_mean;  ///< A band of latitudes.
  std::optional<Given<cf::Season>> season;
  std::optional<Given<cf::Months>> months;
  bool detrend = false;
  std::optional<Given<cf::PassBand>> filter;
  Index filter_width = 0;
  bool standardize = false;
};

/// How an input becomes the matrix that a method works on.
struct Matrix {
  Preparation preparation;
  Weighting weights;
  Balance balance = Balance::variance;
  bool is_of_an_index = false;  ///< Then automatic weights are those of the indices' recipes.
};

/// Throws an input error for a preparation that is wrong whatever the data.
[[nodiscard]] Preparation parse(const eofkit::Preparation& preparation);
[[nodiscard]] RegridOptions parse(RegridOptions options);

}  // namespace eofkit::spec
