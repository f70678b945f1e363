#include "cf/encoding.hpp"

#include <cmath>

#include "core/text.hpp"
#include "core/vectorised.hpp"

namespace eofkit::cf {
namespace {

/// What netCDF leaves in cells that were never written. Bytes have no such value.
std::optional<double> default_fill(ValueType type) {
  switch (type) {
    case ValueType::int16: return -32767;
    case ValueType::uint16: return 65535;
    case ValueType::int32: return -2147483647;
    case ValueType::uint32: return 4294967295.0;
    case ValueType::int64: return -9223372036854775806.0;
    case ValueType::uint64: return 18446744073709551614.0;
    case ValueType::float32:
    case ValueType::float64: return default_real_fill;
    default: return std::nullopt;
  }
}

double packing_term(const Variable& variable, const char* name, double absent) {
  if (variable.attributes.find(name) == nullptr) return absent;
  const std::vector<double> numbers = variable.attributes.numbers(name);
  if (numbers.size() != 1 || !std::isfinite(numbers[0])) {
    throw input_error("its {} is not one finite number. Correct the attribute, for example with ncatted.",
                      name);
  }
  return numbers[0];
}

/// Reinterprets a signed integer as unsigned, or for a negative `wrap` the reverse.
template <class Value>
Value wrapped(Value number, Value wrap) {
  const Value if_negative = wrap > 0 ? wrap : 0;
  const Value if_high = wrap < 0 ? wrap : 0;
  return number + (number < 0 ? if_negative : 0) + (2 * number >= -wrap ? if_high : 0);
}

/// An attribute's number as the variable would store it. A double -99.9 marks the float -99.9f.
double as_stored(double number, const Variable& variable, const Encoding& encoding) {
  if (variable.type == ValueType::float32 && std::abs(number) <= std::numeric_limits<float>::max()) {
    return static_cast<float>(number);
  }
  return wrapped(number, encoding.wrap);
}

/// A user may give a packed variable's marker as other tools show it, unpacked.
double stored_extra_marker(double marker, const Variable& variable, const Encoding& encoding) {
  if (!is_integer(variable.type) || marker == std::floor(marker) || std::isnan(marker)) return marker;
  const double stored = (marker - encoding.packing.offset) / encoding.packing.scale;
  if (std::abs(stored - std::round(stored)) < 0.01) return std::round(stored);
  throw input_error(
      "it stores whole numbers, and none of them stands for --missing {}. Give the number as stored.",
      marker);
}

void read_markers(const Variable& variable, std::optional<double> extra_marker, Encoding& encoding) {
  std::vector<double> declared;
  for (const char* name : {"_FillValue", "missing_value"}) {
    const std::vector<double> numbers = variable.attributes.numbers(name);
    if (const std::string text = variable.attributes.text(name);
        numbers.empty() && !extra_marker && text.find_first_of("0123456789") != std::string::npos) {
      throw input_error("its {} is the text '{}' and not a number. Give the number with --missing.", name,
                        text);
    }
    declared.insert(declared.end(), numbers.begin(), numbers.end());
  }
  const bool has_own_fill = !variable.attributes.numbers("_FillValue").empty();
  if (const auto fill = default_fill(variable.type); fill && !has_own_fill && variable.has_named_dimensions())
    declared.push_back(*fill);
  if (extra_marker) declared.push_back(stored_extra_marker(*extra_marker, variable, encoding));

  const auto add = [&](double marker) {
    const bool storable =
        std::isfinite(marker) && (!is_integer(variable.type) || marker == std::floor(marker));
    if (storable && std::ranges::find(encoding.markers, marker) == encoding.markers.end())
      encoding.markers.push_back(marker);
  };
  for (const double number : declared) {
    add(as_stored(number, variable, encoding));
    // Either the marker or the data may have been through float32, where 1e20 is 1.00000002e20.
    if (variable.type == ValueType::float64 && std::abs(number) <= std::numeric_limits<float>::max() &&
        static_cast<float>(number) != 0) {
      add(static_cast<float>(number));
      if (number == static_cast<float>(number) && number != default_real_fill)
        add(parse_number(fmt::format("{}", static_cast<float>(number))).value_or(number));
    }
  }
}

/// CF gives a packed variable's range in stored terms, but a real-valued one is often in unpacked terms, as
/// in the NCEP reanalyses. Whole numbers that make sense only as stored are taken as stored.
bool is_unpacked_range(const Attribute& range, const Variable& variable, const Packing& packing) {
  if (!is_integer(variable.type) || is_integer(range.type) || packing == Packing{}) return false;
  const double span = std::ldexp(1.0, static_cast<int>(8 * size_of(variable.type)));
  const auto is_storable = [&](double number) {
    return number == std::floor(number) && number >= -span / 2 && number < span;
  };
  const auto packs = [&](double number) {
    return is_storable(std::round((number - packing.offset) / packing.scale));
  };
  return !std::ranges::all_of(range.numbers, is_storable) || std::ranges::all_of(range.numbers, packs);
}

void read_valid_range(const Variable& variable, Encoding& encoding) {
  const Attributes& attributes = variable.attributes;
  const auto apply = [&](const char* name, std::size_t position, bool is_minimum) {
    const std::vector<double> numbers = attributes.numbers(name);
    if (position >= numbers.size() || !std::isfinite(numbers[position])) return;
    double limit = as_stored(numbers[position], variable, encoding);
    if (is_unpacked_range(*attributes.find(name), variable, encoding.packing)) {
      limit = std::round((numbers[position] - encoding.packing.offset) / encoding.packing.scale);
      is_minimum = is_minimum == (encoding.packing.scale > 0);
    }
    (is_minimum ? encoding.valid_min : encoding.valid_max) = limit;
  };
  if (attributes.numbers("valid_range").size() == 2) {
    apply("valid_range", 0, true);
    apply("valid_range", 1, false);
  } else {
    apply("valid_min", 0, true);
    apply("valid_max", 0, false);
  }
}

template <class Value>
EOFKIT_VECTORISED void mask_pass(std::span<Value> stored, Value wrap, Value low, Value high, Value first,
                                 Value second) {
#pragma omp simd
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const Value number = wrapped(stored[i], wrap);
    const int passed =
        int{number >= low} + int{number <= high} + int{number != first} + int{number != second};
    stored[i] = passed == 4 ? number : std::numeric_limits<Value>::quiet_NaN();
  }
}

/// One pass for every two markers, which is one pass for nearly every file.
template <class Value>
void mask_values(const Encoding& encoding, std::span<Value> stored) {
  constexpr double largest = std::numeric_limits<Value>::max();
  const auto held = [&](double number) { return static_cast<Value>(std::clamp(number, -largest, largest)); };
  const auto marker = [&](std::size_t i) {
    return i < encoding.markers.size() ? held(encoding.markers[i]) : std::numeric_limits<Value>::quiet_NaN();
  };
  for (std::size_t i = 0; i == 0 || i < encoding.markers.size(); i += 2) {
    mask_pass<Value>(stored, held(encoding.wrap), held(encoding.valid_min), held(encoding.valid_max),
                     marker(i), marker(i + 1));
  }
}

}  // namespace

Encoding encoding_of(const Variable& variable, std::optional<double> extra_marker) {
  Encoding encoding;
  encoding.packing = {packing_term(variable, "scale_factor", 1), packing_term(variable, "add_offset", 0)};
  if (is_integer(variable.type)) {
    const bool is_signed =
        visit_type(variable.type, [](auto zero) { return std::is_signed_v<decltype(zero)>; });
    if (lower(variable.attributes.text("_Unsigned")) == (is_signed ? "true" : "false")) {
      encoding.wrap = std::ldexp(is_signed ? 1.0 : -1.0, static_cast<int>(8 * size_of(variable.type)));
    }
  }
  read_markers(variable, extra_marker, encoding);
  if (encoding.packing.scale != 0) read_valid_range(variable, encoding);  // Packers give a constant scale 0.

  const double scale = std::abs(encoding.packing.scale);
  encoding.fits_float32 = (variable.type == ValueType::float32 || size_of(variable.type) <= 2) &&
                          scale > 1e-25 && scale < 1e25 && std::abs(encoding.packing.offset) < 1e25;
  return encoding;
}

void mask(const Encoding& encoding, std::span<float> stored) { mask_values(encoding, stored); }

void mask(const Encoding& encoding, std::span<double> stored) { mask_values(encoding, stored); }

void erase_encoding(Attributes& attributes) {
  for (const char* name : {"_FillValue", "missing_value", "valid_range", "valid_min", "valid_max",
                           "scale_factor", "add_offset", "_Unsigned"}) {
    attributes.erase(name);
  }
}

}  // namespace eofkit::cf
