#include "io/arrow/module/local_days.hpp"

#include <chrono>
#include <cmath>

#include <arrow/type.h>
#include <arrow/vendored/datetime.h>
#include <parquet/arrow/schema.h>

#include "core/text.hpp"

namespace eofkit::io::with_arrow {
namespace {

#ifdef EOFKIT_IN_PREFIX
using std::chrono::locate_zone;  // It reads the prefix's time zones, and Arrow's only the system's.
#else
using arrow_vendored::date::locate_zone;
#endif

/// From "Europe/Oslo" or "+01:00".
Zone zone_named(const std::string& name) {
  if (name.empty() || name == "UTC") return {};
  if (name.size() == 6 && (name[0] == '+' || name[0] == '-')) {
    const Index minutes =
        60 * parse_integer(name.substr(1, 2)).value_or(0) + parse_integer(name.substr(4)).value_or(0);
    return [offset = (name[0] == '-' ? -60 : 60) * minutes](Index /*second*/) { return offset; };
  }
  try {
    return [zone = locate_zone(name)](Index second) -> Index {
      return zone->get_info(std::chrono::sys_seconds(std::chrono::seconds(second))).offset.count();
    };
  } catch (const std::runtime_error&) {
    return {};
  }
}

/// Where clocks skip midnight, a day starts later.
std::optional<double> day_started_by(double instant, const Zone& zone) {
  constexpr double day = 86400;
  if (!(std::abs(instant) < 1e11)) return std::nullopt;
  const auto clock_at = [&](double time) { return time + real(zone(static_cast<Index>(time))); };
  const double clock = clock_at(instant);
  const double midnight = day * std::floor(clock / day);
  if (clock == midnight || (std::fmod(clock, 900) == 0 && clock_at(instant - 1) < midnight)) return midnight;
  return std::nullopt;
}

}  // namespace

std::vector<Zone> zones_of(const parquet::FileMetaData& footer) {
  std::vector<Zone> zones(footer.num_columns());
  std::shared_ptr<arrow::Schema> schema;
  for (int leaf = 0; leaf < footer.num_columns(); ++leaf) {
    const parquet::ColumnDescriptor& column = *footer.schema()->Column(leaf);
    const auto* stamps = dynamic_cast<const parquet::TimestampLogicalType*>(column.logical_type().get());
    if (stamps == nullptr || !stamps->is_adjusted_to_utc()) continue;
    if (!schema && !parquet::arrow::FromParquetSchema(footer.schema(), parquet::ArrowReaderProperties(),
                                                      footer.key_value_metadata(), &schema)
                        .ok())
      break;
    const auto field = schema->GetFieldByName(column.path()->ToDotString());
    if (field && field->type()->id() == arrow::Type::TIMESTAMP)
      zones[leaf] = zone_named(static_cast<const arrow::TimestampType&>(*field->type()).timezone());
  }
  return zones;
}

void add_local_days(const Zone& zone, Keys& keys, std::vector<std::array<double, 2>>& storage) {
  if (keys.has_new_entries) {
    storage.clear();
    for (const std::string_view entry : keys.entries) {
      const auto instant = number_of<double>(entry);
      storage.push_back({instant, day_started_by(instant, zone).value_or(NAN)});
    }
  }
  for (std::size_t i = 0; i < storage.size(); ++i) {
    if (!std::isnan(storage[i][1]))
      keys.entries[i] = {reinterpret_cast<const char*>(storage[i].data()), sizeof storage[i]};
  }
}

}  // namespace eofkit::io::with_arrow
