#include "io/formats/grib/describer.hpp"

#include <chrono>
#include <cmath>

#include "core/text.hpp"
#include "io/formats/grib/eccodes.hpp"

namespace eofkit::io::grib {
namespace {

constexpr Index memory_for_headers = mebibyte;

Grid grid_in(const Keys& keys) {
  static const std::vector<std::string> names = split(
      "numberOfDataPoints Ni Nj N scanningMode latitudeOfFirstGridPointInDegrees "
      "longitudeOfFirstGridPointInDegrees latitudeOfLastGridPointInDegrees longitudeOfLastGridPointInDegrees "
      "latitudeOfSouthernPoleInDegrees longitudeOfSouthernPoleInDegrees angleOfRotationInDegrees DxInMetres "
      "DyInMetres LaDInDegrees LoVInDegrees Latin1InDegrees Latin2InDegrees orientationOfTheGridInDegrees "
      "southPoleOnProjectionPlane standardParallelInDegrees centralLongitudeInDegrees numberOfGridUsed "
      "numberOfGridInReference");
  Grid grid{keys.integer("J") ? "sh" : keys.text("gridType")};
  const auto take = [&](const std::string& name) {
    if (const auto number = keys.number(name.c_str())) grid.keys[name] = *number;
  };
  std::ranges::for_each(names, take);
  // Only on a projection does the Earth's shape move the points.
  if (grid.keys.contains("DxInMetres")) {
    const bool is_oblate = keys.integer("earthIsOblate") == 1;
    take(is_oblate ? "earthMajorAxisInMetres" : "radius");
    if (is_oblate) take("earthMinorAxisInMetres");
  }
  if (keys.integer("PLPresent") == 1) grid.rings = keys.integers("pl");
  return grid;
}

/// ecCodes rounds levels to whole numbers, and 0.1 m down in the soil becomes 0.
std::array<double, 2> layer_2(const Keys& keys) {
  constexpr Index pressure = 100;
  constexpr Index pressure_from_ground = 108;
  const auto surface = [&](const std::string& which) {
    const Index type = keys.integer(("typeOf" + which).c_str()).value_or(0);
    const Index digits = keys.integer(("scaleFactorOf" + which).c_str()).value_or(0) +
                         (type == pressure || type == pressure_from_ground ? 2 : 0);
    const Index scaled = keys.integer(("scaledValueOf" + which).c_str()).value_or(0);
    return std::pair(type, parse_number(fmt::format("{}e{}", scaled, -digits)).value_or(0));
  };
  const auto [first_type, first] = surface("FirstFixedSurface");
  const auto [second_type, second] = surface("SecondFixedSurface");
  return {first, second_type == first_type ? second : first};
}

std::array<double, 2> layer_1(const Keys& keys) {
  const std::string type = keys.text("typeOfLevel");
  const double divisor = type.starts_with("sigma")            ? (type == "sigma" ? 1e4 : 100)
                         : type.starts_with("depthBelowLand") ? 100
                         : type == "isobaricInPa"             ? 100
                         : type == "isobaricLayer"            ? 0.1
                         : type.starts_with("heightAbove") && type.ends_with("Layer") ? 0.01
                                                                                      : 1;
  const double level = keys.number("level").value_or(0);
  if (!type.ends_with("Layer")) return {level / divisor, level / divisor};
  return {keys.number("topLevel").value_or(level) / divisor,
          keys.number("bottomLevel").value_or(level) / divisor};
}

/// ECMWF sums these from the start of the forecast, and in edition 1 labels them as instants.
bool is_summed_by_ecmwf(Index parameter) {
  constexpr std::array parameters = {
      8,   9,      19,     20,     44,     45,     46,     47,     48,     50,     57,     58,     142,   143,
      144, 145,    146,    147,    149,    150,    169,    175,    176,    177,    178,    179,    180,   181,
      182, 189,    195,    196,    197,    205,    208,    209,    210,    211,    212,    213,    228,   239,
      240, 228021, 228022, 228080, 228081, 228082, 228129, 228130, 228216, 228228, 228242, 228243, 228251};
  return std::ranges::count(parameters, parameter) > 0;
}

}  // namespace

std::optional<Describer::Duration> Describer::duration(std::optional<Index> count, std::optional<Index> unit,
                                                       bool is_edition_1) {
  constexpr Index hour = 3600;
  if (count.value_or(0) == 0) return Duration();
  switch (unit.value_or(-1)) {  // Code table 4, or 4.4.
    case 0: return Duration{*count * 60};
    case 1: return Duration{*count * hour};
    case 2: return Duration{*count * 24 * hour};
    case 3: return Duration{0, *count};
    case 4: return Duration{0, *count * 12};
    case 5: return Duration{0, *count * 120};
    case 6: return Duration{0, *count * 360};
    case 7: return Duration{0, *count * 1200};
    case 10: return Duration{*count * 3 * hour};
    case 11: return Duration{*count * 6 * hour};
    case 12: return Duration{*count * 12 * hour};
    case 13: return Duration{*count * (is_edition_1 ? hour / 4 : 1)};
    case 14: return Duration{*count * hour / 2};
    case 254: return Duration{*count};
    default: return std::nullopt;
  }
}

std::optional<Index> Describer::after(std::optional<Index> time, std::optional<Duration> duration) {
  namespace chrono = std::chrono;
  constexpr Index most_years = 3000;
  if (!time || !duration || std::abs(duration->months) > 12 * most_years ||
      std::abs(duration->seconds) > most_years * 366 * 86400)
    return std::nullopt;
  const auto day = chrono::floor<chrono::days>(chrono::sys_seconds(chrono::seconds(*time)));
  chrono::year_month_day later = chrono::year_month_day(day) + chrono::months(duration->months);
  if (!later.ok()) later = later.year() / later.month() / chrono::last;
  return *time + chrono::seconds(chrono::sys_days(later) - day).count() + duration->seconds;
}

Process Describer::read_steps_1(const Keys& keys, Meaning& meaning) {
  const Index first = keys.integer("P1").value_or(0);
  const Index second = keys.integer("P2").value_or(0);
  const Index indicator = keys.integer("timeRangeIndicator").value_or(0);  // Code table 5.
  const std::string type = keys.text("stepType");
  const bool is_period = is_one_of(type, {"accum", "avg", "min", "max", "diff", "rms", "sd", "cov"});
  // Of ECMWF's monthly means, those of forecasts are valid at P2.
  const Index start = indicator == 10                       ? 256 * first + second
                      : is_one_of(type, {"avgas", "avgad"}) ? second
                                                            : first;
  const auto unit = keys.integer("unitOfTimeRange");
  meaning.to_start = duration(start, unit, true);
  meaning.length = duration(is_period ? std::max<Index>(0, second - first) : 0, unit, true);
  // ECMWF labels the monthly means of seasonal forecasts as instants at the end of their month.
  if (const auto month = keys.integer("verifyingMonth"); month && !is_period)
    meaning.month = time_of(*month / 100, *month % 100, 1, 0, 0, 0);
  if (!is_period) return meaning.month ? Process::mean : Process::instant;
  return indicator == 4 ? Process::sum : indicator == 3 ? Process::mean : Process::other;
}

Process Describer::read_steps_2(const Keys& keys, Meaning& meaning) {
  meaning.to_start =
      duration(keys.integer("forecastTime"), keys.integer("indicatorOfUnitOfTimeRange"), false);
  meaning.length = Duration();
  const auto ranges = keys.integer("numberOfTimeRange");
  if (!ranges) return Process::instant;
  constexpr Index over_forecasts = 1;  // Code table 4.11.
  if (ranges != 1 || keys.integer("typeOfTimeIncrement") == over_forecasts) {
    const auto part = [&](const std::string& name) {
      return keys.integer((name + "OfEndOfOverallTimeInterval").c_str()).value_or(0);
    };
    meaning.end =
        time_of(part("year"), part("month"), part("day"), part("hour"), part("minute"), part("second"));
    if (meaning.end) return Process::other;
  }
  meaning.length =
      duration(keys.integer("lengthOfTimeRange"), keys.integer("indicatorOfUnitForTimeRange"), false);
  const auto statistic = keys.integer("typeOfStatisticalProcessing");  // Code table 4.10.
  return statistic == 0 ? Process::mean : statistic == 1 ? Process::sum : Process::other;
}

std::string Describer::texts_of(const Keys& keys, const std::string& parameter) {
  std::string texts;
  for (std::size_t i = 0; i < inventory_.keys.size(); ++i) {
    const std::string& key = inventory_.keys[i];
    std::string text;
    // Each of these is a search through all parameters.
    if (is_one_of(key, {"shortName", "cfVarName", "cfName", "name", "units"}) && parameter != "0") {
      const auto [name, is_new] = names_.try_emplace(
          fmt::format("{} {} {} {}", key, keys.text("centre"), keys.text("edition"), parameter));
      text = is_new ? name->second = keys.text(key.c_str()) : name->second;
    } else {
      text = key == "paramId" ? parameter : keys.text(key.c_str());
    }
    if ((key == "centre" || i >= usual_keys().size()) && !text.empty() && !parse_number(text)) {
      if (const Index code = keys.integer(key.c_str()).value_or(0); code != 0)
        text += fmt::format("/{}", code);
    }
    std::ranges::replace(text, '\t', ' ');
    texts += text + '\t';
  }
  return texts;
}

Describer::Meaning Describer::read(const Keys& keys) {
  constexpr Index ecmwf = 98;
  const bool is_edition_1 = keys.integer("edition") == 1;
  const Index parameter = keys.integer("paramId").value_or(0);
  Meaning meaning;
  Description description{texts_of(keys, std::to_string(parameter))};
  description.layer = is_edition_1 ? layer_1(keys) : layer_2(keys);
  description.member = std::max<Index>(-1, keys.integer("number").value_or(-1));
  description.grid = inventory_.add(grid_in(keys));
  description.process = is_edition_1 ? read_steps_1(keys, meaning) : read_steps_2(keys, meaning);

  // ERA5-Land sums from midnight, whatever period its headers give.
  const bool is_sum_from_start = keys.integer("centre") == ecmwf && is_summed_by_ecmwf(parameter) &&
                                 (keys.text("stepType") == "instant" ||
                                  (description.process == Process::sum && keys.text("class") == "l5"));
  if (is_sum_from_start && meaning.to_start && meaning.length) {
    description.process = Process::sum;
    meaning.length = {meaning.to_start->seconds + meaning.length->seconds,
                      meaning.to_start->months + meaning.length->months};
    meaning.to_start = Duration();
  }
  meaning.description = inventory_.add(description);
  return meaning;
}

Record Describer::record_of(const Field& field, std::string_view message) {
  const auto recalled = [&] {
    std::string header = undated(field.header);
    if (const auto known = meanings_.find(header); known != meanings_.end()) return known->second;
    if ((remembered_bytes_ += std::ssize(header)) > memory_for_headers) {
      meanings_.clear();
      remembered_bytes_ = std::ssize(header);
    }
    return meanings_[std::move(header)] = read(Keys(field.header));
  };
  const Meaning meaning = needs_values() ? read(Keys(message)) : recalled();
  const auto start = after(field.reference, meaning.to_start);
  const auto end = meaning.end ? meaning.end : after(start, meaning.length);
  Record record{.description = meaning.description, .is_dated = start && end, .packing = field.packing};
  if (start && end) {
    record.reference = field.reference.value_or(0);
    record.period = {std::min(*start, *end), *end};
    if (after(meaning.month, Duration{0, 1}) == end) record.period.begin = meaning.month.value_or(0);
  }
  return record;
}

}  // namespace eofkit::io::grib
