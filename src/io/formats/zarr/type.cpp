#include "io/formats/zarr/type.hpp"

#include <charconv>
#include <cmath>
#include <limits>

#include "core/text.hpp"
#include "io/codecs/base64.hpp"

namespace eofkit::io::zarr {
namespace {

using Kind = DataType::Kind;

constexpr double not_a_time = -0x1p63;

DataType number_type(StoredType stored) {
  return {.kind = Kind::number, .stored = stored, .size = stored.size()};
}

/// Version 3 has NumPy's names, and version 2 its codes.
DataType number_named(std::string_view name) {
  if (name == "f2" || name == "float16") return number_type({.type = ValueType::float32, .is_half = true});
  if (name == "b1" || name == "bool") return number_type({ValueType::int8});
  for (auto type = ValueType{}; is_numeric(type); type = ValueType(static_cast<int>(type) + 1)) {
    if (name == name_of(type) || name == numpy_code(type)) return number_type({type});
  }
  return {};
}

DataType text_type(Kind kind, Index size) {
  if (size < 1 || size > largest_text || (kind == Kind::utf32 && size % 4 != 0)) return {};
  return {.kind = kind, .stored = {ValueType::character}, .size = size};
}

/// Counts of `multiple` times a `unit` of NumPy's.
DataType time_type(bool is_date, std::string_view unit, Index multiple) {
  static const std::map<std::string_view, std::string> words = {
      {"Y", "years"},         {"M", "months"},      {"W", "weeks"},   {"D", "days"},
      {"h", "hours"},         {"m", "minutes"},     {"s", "seconds"}, {"ms", "milliseconds"},
      {"us", "microseconds"}, {"ns", "nanoseconds"}};
  const auto word = words.find(unit);
  if (word == words.end() || multiple < 1) return {};
  DataType type = number_type({ValueType::int64});
  type.implied.set("units", is_date ? word->second + " since 1970-01-01" : word->second);
  type.implied.set("_FillValue", ValueType::int64, {not_a_time});
  if (is_date) type.implied.set("calendar", "proleptic_gregorian");
  if (multiple != 1) type.implied.set("scale_factor", ValueType::float64, {real(multiple)});
  return type;
}

/// NumPy's code without its byte order, such as "f4", "U12" or "M8[10s]".
DataType type_v2(std::string_view code) {
  if (code == "O") return text_type(Kind::object, 1);
  if (code.starts_with('S') || code.starts_with('U')) {
    const Index length = std::clamp<Index>(parse_integer(code.substr(1)).value_or(0), 0, largest_text + 1);
    return code[0] == 'S' ? text_type(Kind::bytes, length) : text_type(Kind::utf32, 4 * length);
  }
  if ((code.starts_with("M8[") || code.starts_with("m8[")) && code.ends_with(']')) {
    const std::size_t unit = code.find_first_not_of("0123456789", 3);
    return time_type(code[0] == 'M', code.substr(unit, code.size() - 1 - unit),
                     unit == 3 ? 1 : parse_integer(code.substr(3, unit - 3)).value_or(0));
  }
  return number_named(code);
}

DataType type_v3(const Extension& type) {
  const auto& [name, configuration] = type;
  if (is_one_of(name, {"string", "bytes", "variable_length_bytes"})) return text_type(Kind::object, 1);
  if (name == "null_terminated_bytes")
    return text_type(Kind::bytes, configuration["length_bytes"].integer(0));
  if (name == "fixed_length_utf32") return text_type(Kind::utf32, configuration["length_bytes"].integer(0));
  if (name == "numpy.datetime64" || name == "numpy.timedelta64") {
    return time_type(name == "numpy.datetime64", configuration["unit"].text(),
                     configuration["scale_factor"].integer(1));
  }
  return number_named(name);
}

/// A real number given by its bits, as in "0x7fc00000".
double from_hexadecimal(const Json& fill, StoredType stored) {
  const Index size = stored.size();
  const std::string& text = fill.text();
  const char* end = text.data() + text.size();
  std::uint64_t bits = 0;
  if (std::ssize(text) != 2 + 2 * size || std::from_chars(text.data() + 2, end, bits, 16).ptr != end)
    fill.refuse("a number of the array's type");
  double number = 0;
  stored.big_endian = is_big_endian;
  const std::span<const std::byte> bytes = std::as_bytes(std::span(&bits, 1));
  load(stored, (is_big_endian ? bytes.last(size) : bytes).data(), std::span<double>(&number, 1));
  return number;
}

}  // namespace

Extension::Extension(const Json& json)
    : name(json.kind() == Json::Kind::object ? json["name"].text() : json.text()),
      configuration(json.kind() == Json::Kind::object ? json["configuration"] : Json()) {}

DataType data_type_of(const Node& array) {
  if (array.version == 3) {
    const Extension extension(array.metadata["data_type"]);
    DataType type = type_v3(extension);
    type.name = extension.name;
    return type;
  }
  const Json dtype = array.metadata["dtype"];
  if (dtype.kind() == Json::Kind::list) return {.name = "structured"};
  // Before netCDF 4.9.1, NCZarr's name for a character of one byte.
  const std::string code = dtype.text() == "<U1" && !array.nczarr().is_null() ? "|S1" : dtype.text();
  DataType type = code.find_first_of("<>|") == 0 ? type_v2(std::string_view(code).substr(1)) : DataType();
  type.name = code;
  type.stored.big_endian = code.starts_with('>');
  return type;
}

double fill_number(const Node& array, const DataType& type) {
  const Json fill = array.metadata["fill_value"];
  if (fill.is_null()) return 0;
  if (fill.kind() == Json::Kind::boolean) return fill.spelling() == "true" ? 1 : 0;
  const std::string word = fill.kind() == Json::Kind::text ? fill.text() : "";
  if (!is_integer(type.stored.type)) {
    if (word.starts_with("0x")) return from_hexadecimal(fill, type.stored);
    return type.stored.type == ValueType::float32 ? static_cast<float>(fill.number()) : fill.number();
  }
  const double number = word == "NaT" ? not_a_time : fill.number();
  if (!can_hold(type.stored.type, number)) fill.refuse("a number of the array's type");
  return number;
}

std::string fill_text(const Node& array, const DataType& type) {
  const Json fill = array.metadata["fill_value"];
  if (fill.kind() != Json::Kind::text) return {};  // Older writers give strings the fill value 0.
  const bool is_encoded =
      type.kind == Kind::bytes || (type.kind == Kind::object && type.name.ends_with("bytes"));
  const std::optional<std::string> text = is_encoded ? from_base64(fill.text()) : fill.text();
  if (!text) fill.refuse("base64");
  return *text;
}

std::string numpy_code(ValueType type) {
  return fmt::format("{}{}", type == ValueType::character ? 'S' : name_of(type)[0], size_of(type));
}

}  // namespace eofkit::io::zarr
