// How stored numbers stand for values: missing markers, valid ranges and packing.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "core/schema.hpp"
#include "eofkit/input.hpp"

namespace eofkit::cf {

/// value = stored × scale + offset.
struct Packing {
  double scale = 1;
  double offset = 0;

  [[nodiscard]] double unpack(double stored) const { return stored * scale + offset; }
  friend bool operator==(const Packing&, const Packing&) = default;
};

/// Every number here is in stored terms, since CF masks before it unpacks.
struct Encoding {
  std::vector<double> markers;
  double valid_min = std::numeric_limits<double>::lowest();
  double valid_max = std::numeric_limits<double>::max();
  double wrap = 0;  ///< ±2^bits if `_Unsigned` says that the integers are of the other signedness.
  Packing packing;
  bool fits_float32 = false;  ///< Whether float32 holds the stored numbers exactly, and the values well.

  [[nodiscard]] bool has_range() const {
    return valid_min > Encoding().valid_min || valid_max < Encoding().valid_max;
  }
  /// A number as values of this type compare with it.
  template <class Value>
  [[nodiscard]] static Value held(double number) {
    constexpr double largest = std::numeric_limits<Value>::max();
    return static_cast<Value>(std::clamp(number, -largest, largest));
  }
  template <class Value>
  [[nodiscard]] std::pair<Value, Value> range() const {
    return {held<Value>(valid_min), held<Value>(valid_max)};
  }

  friend bool operator==(const Encoding&, const Encoding&) = default;
  void serialize(auto& archive) { archive(markers, valid_min, valid_max, wrap, packing, fits_float32); }
};

/// What a user adds to a variable's own account of its missing values.
struct Masking {
  std::vector<double> missing;  ///< As stored.
  ValidRange valid_range = ValidRange::automatic;
};

/// Throws an input error if the packing attributes cannot be used.
[[nodiscard]] Encoding encoding_of(const Variable& variable, const Masking& masking = {});

/// Replaces missing and infinite stored numbers by NaN, and does not unpack the rest.
template <class Value>
void mask(const Encoding& encoding, std::span<Value> stored, bool applies_range = true);

/// The attributes that `encoding_of` reads, which no longer apply to decoded values.
void erase_encoding(Attributes& attributes);

/// The netCDF library's fill value for float and double.
inline constexpr double default_real_fill = 9.969209968386869e36;

}  // namespace eofkit::cf
