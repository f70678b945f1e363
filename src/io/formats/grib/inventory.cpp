#include "io/formats/grib/inventory.hpp"

#include <chrono>
#include <cmath>

#include "core/text.hpp"

namespace eofkit::io::grib {
namespace {

struct Clock {
  explicit Clock(Index time) {
    const std::chrono::sys_seconds instant{std::chrono::seconds(time)};
    const auto midnight = std::chrono::floor<std::chrono::days>(instant);
    const std::chrono::year_month_day date(midnight);
    year = static_cast<int>(date.year());
    month = static_cast<unsigned>(date.month());
    day = static_cast<unsigned>(date.day());
    minutes = (instant - midnight).count() / 60;
  }

  Index year, month, day, minutes;
};

bool is_date_key(std::string_view key) {
  return is_one_of(key, {"dataDate", "dataTime", "validityDate", "validityTime"});
}

}  // namespace

// None may depend on the reference time, since a description serves for all. Catalogs store them in this
// order.
const std::vector<std::string>& usual_keys() {
  static const std::vector<std::string> keys = split(
      "typeOfLevel stepType gridType numberOfDataPoints md5GridSection paramId step startStep dataType "
      "expver stream class "
      "centre edition number derivedForecast percentileValue forecastProbabilityNumber directionNumber "
      "frequencyNumber constituentType aerosolType system method productDefinitionTemplateNumber "
      "timeRangeIndicator generatingProcessIdentifier subCentre stepRange endStep "
      "perturbationNumber level topLevel bottomLevel levtype Ni Nj discipline parameterCategory "
      "parameterNumber "
      "table2Version indicatorOfParameter shortName cfVarName cfName name units");
  return keys;
}

double Grid::operator[](const std::string& key) const {
  const auto found = keys.find(key);
  return found == keys.end() ? NAN : found->second;
}

Index Inventory::add(const Grid& grid) {
  const Index position = std::ranges::find(grids, grid) - grids.begin();
  if (position == std::ssize(grids)) grids.push_back(grid);
  return position;
}

Index Inventory::add(const Description& description) {
  const auto hash = [](const Description& one) { return std::hash<std::string>()(one.texts); };
  const auto parts = [](const Description& one) {
    return std::tie(one.texts, one.layer, one.member, one.grid, one.process);
  };
  for (Index i = std::ssize(known_); i < std::ssize(descriptions); ++i)
    known_.emplace(hash(descriptions[i]), i);
  for (auto [same, end] = known_.equal_range(hash(description)); same != end; ++same) {
    if (parts(descriptions[same->second]) == parts(description)) return same->second;
  }
  descriptions.push_back(description);
  return std::ssize(descriptions) - 1;
}

void Inventory::add(const Inventory& other, std::span<const Index> numbers) {
  require(other.keys == keys, "inventories with the same keys");
  std::vector<Index> positions(other.descriptions.size(), -1);
  for (Record record : other.records) {
    if ((record.file = numbers[record.file]) < 0) continue;
    Index& position = positions[record.description];
    if (position < 0) {
      Description description = other.description_of(record);
      description.grid = add(other.grid_of(record));
      position = add(description);
    }
    record.description = position;
    records.push_back(record);
  }
}

void Inventory::sort() {
  std::ranges::sort(records, {},
                    [](const Record& one) { return std::tuple(one.file, one.message.begin, one.field); });
}

bool Inventory::has(const std::string& key) const {
  return is_date_key(key) || std::ranges::count(keys, key) > 0;
}

std::string Inventory::text(const Record& record, const std::string& key) const {
  if (is_date_key(key)) {
    if (!record.is_dated) return {};
    const Clock at(key.starts_with("data") ? record.reference : record.period.end);
    return std::to_string(key.ends_with("Date") ? (at.year * 100 + at.month) * 100 + at.day
                                                : at.minutes / 60 * 100 + at.minutes % 60);
  }
  std::string_view rest = description_of(record).texts;
  for (auto own = keys.begin(); own != keys.end() && *own != key; ++own)
    rest.remove_prefix(rest.find('\t') + 1);
  return std::string(rest.substr(0, rest.find('\t')));
}

std::string describe_time(Index time) {
  const Clock at(time);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}", at.year, at.month, at.day, at.minutes / 60,
                     at.minutes % 60);
}

}  // namespace eofkit::io::grib
