#include "cf/encoding.hpp"

#include <cmath>

#include "cf/units.hpp"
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
  if (!variable.attributes.has(name)) return absent;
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
      "it stores whole numbers, and none of them stands for <missing {}>. Give the number as stored.",
      marker);
}

/// The `flag_values` of a physical quantity mark land, clouds and the like. Those of a variable of classes,
/// which are numbered from near 0, are its data.
std::vector<double> flags_for_missing(const Variable& variable, const Packing& packing) {
  std::vector<double> flags = variable.attributes.numbers("flag_values");
  for (const std::string& word : split(variable.attributes.text("flag_values"), " ,")) {
    if (const auto flag = parse_number(word); flag && std::ranges::count(flags, *flag) == 0)
      flags.push_back(*flag);
  }
  if (flags.empty() || variable.attributes.has("flag_masks")) return {};
  const bool is_physical = packing != Packing() || is_physical_unit(variable.attributes.text("units")) ||
                           std::ranges::none_of(flags, [](double flag) { return flag >= 0 && flag <= 11; });
  if (!is_physical) return {};
  const std::vector<std::string> meanings = split(lower(variable.attributes.text("flag_meanings")));
  std::vector<double> markers;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const auto says = [&](const char* word) {
      return i < meanings.size() && meanings[i].find(word) != std::string::npos;
    };
    // A 0 that is called "no_rain" or "open_water" is a measurement too.
    if (flags[i] != 0 ||
        (std::ranges::any_of(std::array{"miss", "fill", "invalid", "data", "land", "cloud"}, says) &&
         !says("free") && !says("clear")))
      markers.push_back(flags[i]);
  }
  return markers;
}

void read_markers(const Variable& variable, std::span<const double> extra_markers, Encoding& encoding) {
  std::vector<double> declared = flags_for_missing(variable, encoding.packing);
  for (const char* name : {"_FillValue", "missing_value"}) {
    const std::vector<double> numbers = variable.attributes.numbers(name);
    if (const std::string text = variable.attributes.text(name);
        numbers.empty() && extra_markers.empty() && text.find_first_of("0123456789") != std::string::npos) {
      throw input_error("its {} is the text '{}' and not a number. Give the number with <missing>.", name,
                        text);
    }
    declared.insert(declared.end(), numbers.begin(), numbers.end());
  }
  const bool has_own_fill = !variable.attributes.numbers("_FillValue").empty();
  if (const auto fill = default_fill(variable.type); fill && !has_own_fill && variable.has_named_dimensions())
    declared.push_back(*fill);
  for (const double marker : extra_markers)
    declared.push_back(stored_extra_marker(marker, variable, encoding));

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
/// in the NCEP reanalyses. Whole numbers that make sense only as stored are taken as stored, unless the scale
/// was fitted to the data by a tool such as ncpdq, which leaves the range as it was.
bool is_unpacked_range(const Attribute& range, const Variable& variable, const Packing& packing) {
  if (!is_integer(variable.type) || range.type == variable.type || packing == Packing{}) return false;
  const double span = std::ldexp(1.0, static_cast<int>(8 * size_of(variable.type)));
  const auto is_storable = [&](double number) {
    return number == std::floor(number) && number >= -span / 2 && number < span;
  };
  const auto packs = [&](double number) {
    return is_storable(std::round((number - packing.offset) / packing.scale));
  };
  const double rounded = parse_number(fmt::format("{:.3g}", packing.scale)).value_or(0);
  const bool is_fitted = std::abs(rounded / packing.scale - 1) > 1e-6 &&
                         std::exp2(std::round(std::log2(packing.scale))) != packing.scale;
  const auto is_near_an_end = [&](double number) {
    return std::abs(std::abs(number) / span - 0.475) <= 0.025 || number > 0.9 * span;
  };
  if (is_integer(range.type))
    return is_fitted && size_of(range.type) > size_of(variable.type) &&
           std::ranges::none_of(range.numbers, is_near_an_end);
  return !std::ranges::all_of(range.numbers, is_storable) || std::ranges::all_of(range.numbers, packs) ||
         (is_fitted && std::ranges::none_of(range.numbers, is_near_an_end));
}

void read_valid_range(const Variable& variable, Encoding& encoding) {
  const Attributes& attributes = variable.attributes;
  const auto apply = [&](const char* name, std::size_t position, bool is_minimum) {
    const std::vector<double> numbers = attributes.numbers(name);
    if (position >= numbers.size() || !std::isfinite(numbers[position])) return;
    // Short integers beside reals are left from when those were packed.
    const ValueType type = attributes.find(name)->type;
    if (!is_integer(variable.type) && is_integer(type) && size_of(type) <= 2) return;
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
  if (encoding.valid_min > encoding.valid_max) std::swap(encoding.valid_min, encoding.valid_max);
}

template <class Value>
EOFKIT_VECTORISED void wrap_all(std::span<Value> stored, Value wrap) {
#pragma omp simd
  for (std::size_t i = 0; i < stored.size(); ++i) stored[i] = wrapped(stored[i], wrap);
}

template <class Value>
EOFKIT_VECTORISED void mask_pass(std::span<Value> stored, Value low, Value high, Value first, Value second) {
#pragma omp simd
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const Value number = stored[i] + 0;  // Which makes a negative zero positive.
    // NOLINTNEXTLINE(readability-implicit-bool-conversion): branches would not be vectorised.
    const bool passes = (number >= low) & (number <= high) & (number != first) & (number != second);
    stored[i] = passes ? number : std::numeric_limits<Value>::quiet_NaN();
  }
}

}  // namespace

/// One pass for every two markers, which is one pass for nearly every file.
template <class Value>
void mask(const Encoding& encoding, std::span<Value> stored, bool applies_range) {
  const auto marker = [&](std::size_t i) {
    return i < encoding.markers.size() ? Encoding::held<Value>(encoding.markers[i])
                                       : std::numeric_limits<Value>::quiet_NaN();
  };
  const auto [low, high] = applies_range ? encoding.range<Value>() : Encoding().range<Value>();
  if (encoding.wrap != 0) wrap_all(stored, Encoding::held<Value>(encoding.wrap));
  for (std::size_t i = 0; i == 0 || i < encoding.markers.size(); i += 2)
    mask_pass<Value>(stored, low, high, marker(i), marker(i + 1));
}

template void mask(const Encoding&, std::span<float>, bool);
template void mask(const Encoding&, std::span<double>, bool);

Encoding encoding_of(const Variable& variable, const Masking& masking) {
  Encoding encoding;
  encoding.packing = {packing_term(variable, "scale_factor", 1), packing_term(variable, "add_offset", 0)};
  if (is_integer(variable.type)) {
    const bool is_signed =
        visit_type(variable.type, [](auto zero) { return std::is_signed_v<decltype(zero)>; });
    if (lower(variable.attributes.text("_Unsigned")) == (is_signed ? "true" : "false")) {
      encoding.wrap = std::ldexp(is_signed ? 1.0 : -1.0, static_cast<int>(8 * size_of(variable.type)));
    }
  }
  read_markers(variable, masking.missing, encoding);
  // Packers give a constant the scale 0.
  if (encoding.packing.scale != 0 && masking.valid_range != ValidRange::ignore)
    read_valid_range(variable, encoding);

  const double scale = std::abs(encoding.packing.scale);
  encoding.fits_float32 = (variable.type == ValueType::float32 || size_of(variable.type) <= 2) &&
                          scale > 1e-25 && scale < 1e25 && std::abs(encoding.packing.offset) < 1e25;
  return encoding;
}

void erase_encoding(Attributes& attributes) {
  for (const char* name : {"_FillValue", "missing_value", "valid_range", "valid_min", "valid_max",
                           "scale_factor", "add_offset", "_Unsigned"}) {
    attributes.erase(name);
  }
}

}  // namespace eofkit::cf
