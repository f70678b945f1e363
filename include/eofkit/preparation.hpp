// What is done to a field before it is analysed or written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace eofkit {

enum class Vertical { none, integral, mean };
enum class Resample { none, day, month, year };
/// What to do with points that are missing in some samples. Modes cannot `keep` gaps.
enum class Gaps { mean, drop, error, iterate, keep };
/// The climatology that is removed from each point's series.
enum class Anomaly { mean, none, monthly, daily };
/// `automatic` is conservative for `Preparation::to_grid`, and bilinear for `ProjectRequest::regrid`.
enum class RegridMethod { automatic, conservative, bilinear, nearest };
/// How several variables are made comparable.
enum class Balance { variance, none };

/// How a field is taken to another grid. docs/regridding.md defines each.
struct RegridOptions {
  RegridMethod method = RegridMethod::automatic;
  std::optional<double> min_cover;  ///< The part of a cell that valid ones must cover; by default a half.
  std::string weights;              ///< A file of weights to use, made by eofkit, ESMF or CDO.
  std::string save_weights;         ///< Where to write the weights, in ESMF's format.
};

/// The steps from a field to the matrix. docs/analysis.md defines them, and the texts are
/// those of their options. An empty text skips its step.
struct Preparation {
  std::string multiply;  ///< A number, a variable or "FILE:VAR".
  Vertical vertical = Vertical::none;
  Resample resample = Resample::none;
  Gaps gaps = Gaps::mean;
  /// The fraction of steps in which a point must be valid to be kept. By default it is a half, and for
  /// `Gaps::iterate` as few as can be fitted.
  std::optional<double> min_valid;
  std::int64_t fill_modes = 0;  ///< For `Gaps::iterate`; 0 takes as many as best predict held-out values.
  Anomaly anomaly = Anomaly::mean;
  std::string base;         ///< "1991:2020".
  std::string remove_mean;  ///< "60S:70N".
  std::string season;       ///< "DJFM".
  std::string months;       ///< "12,1,2".
  bool detrend = false;
  bool standardize = false;

  std::string to_grid;  ///< A file on that grid, or the degrees of a global one. It follows `vertical`.
  RegridOptions regrid;
  std::string filter;             ///< The periods to keep: "20d:100d". It follows `detrend`.
  std::int64_t filter_width = 0;  ///< Steps to each side; 0 is the longest period given.
  bool by_member = false;         ///< Each member of an ensemble has its own mean, climatology and trend.

  /// No step at all, which is where `prepare`, `extract` and `stats` start from.
  [[nodiscard]] static Preparation none() { return {.gaps = Gaps::keep, .anomaly = Anomaly::none}; }
};

}  // namespace eofkit
