// What the units of two fields leave open about the conversion between them.
#pragma once

#include <functional>

#include "cf/conversion.hpp"
#include "dataset/catalog/field.hpp"

namespace eofkit::analysis {

/// What is known of a field's values.
struct Described {
  /// From the attributes whose names start with `prefix`.
  Described(const Attributes& attributes, const std::string& prefix, std::function<double()> size);
  /// The field must outlive this.
  explicit Described(const dataset::Field& field);

  std::string units;
  bool is_salinity;
  bool is_called_anomaly;                ///< Tools pass names on unchanged, so values come before this.
  bool is_marked_difference;             ///< By `units_metadata`.
  std::function<double()> typical_size;  ///< As `dataset::typical_size`, or 0 if unknown. It may read values.
};

/// For values on their scales, if both have units and those can be converted.
[[nodiscard]] std::optional<cf::Conversion> conversion_between(const Described& from, const Described& to);

/// Whether temperatures on two scales are anomalies, or other differences, if anything tells. Not collective.
[[nodiscard]] std::optional<bool> are_differences(const Described& from, const Described& to);

}  // namespace eofkit::analysis
