// The stored form of an inventory.

#include <cmath>

#include <nlohmann/json.hpp>

#include "io/formats/grib/inventory.hpp"
#include "io/limits.hpp"

namespace eofkit::io::grib {
namespace {

constexpr Index inventory_version = 1;
constexpr Index farthest_time = Index{1} << 39;

Index integer_in(const Json& json, Range range) {
  const Index integer = json.integer(range.begin);
  if (integer >= range.end) json.refuse(fmt::format("a number below {}", range.end));
  return integer;
}

double finite_number(const Json& json) {
  if (!std::isfinite(json.number())) json.refuse("a finite number");
  return json.number();
}

std::vector<Json> row_of(const Json& json, std::size_t length) {
  std::vector<Json> items = json.items();
  if (items.size() != length) json.refuse(fmt::format("a list of {}", length));
  return items;
}

Description description_from(const Json& json, const Inventory& inventory) {
  const std::vector<Json> row = row_of(json, 6);
  return {row[0].text(),
          {finite_number(row[1]), finite_number(row[2])},
          row[3].integer(-1),
          integer_in(row[4], {0, std::ssize(inventory.grids)}),
          static_cast<Process>(integer_in(row[5], {0, static_cast<Index>(Process::other) + 1}))};
}

Record record_from(const Json& json, const Inventory& inventory) {
  const std::vector<Json> row = row_of(json, 18);
  auto next = row.begin();
  const auto take = [&](Index least, Index most) { return integer_in(*next++, {least, most + 1}); };
  const auto take_range = [&](Index least, Index most) {
    const Index begin = take(least, most);
    return Range{begin, take(begin, most)};
  };
  Record record{.file = take(0, std::ssize(inventory.files) - 1),
                .message = take_range(0, largest_variable),
                .field = take(0, largest_variable),
                .description = take(0, std::ssize(inventory.descriptions) - 1),
                .is_dated = take(0, 1) == 1,
                .reference = take(-farthest_time, farthest_time),
                .period = take_range(-farthest_time, farthest_time)};
  const Index end_mark = record.message.size() - 4;
  record.packing = {.data = take_range(0, end_mark),
                    .bitmap = take_range(0, end_mark),
                    .reference = finite_number(*next++),
                    .binary_scale = static_cast<int>(take(-0x8000, 0x8000)),
                    .decimal_scale = static_cast<int>(take(-0x8000, 0x8000)),
                    .bits = static_cast<int>(take(0, 255))};
  record.packing.is_simple = take(0, 1) == 1 && record.packing.is_within_limits();
  return record;
}

}  // namespace

std::string Inventory::to_json() const {
  using Document = nlohmann::json;
  const auto spelt = [](const Document& value) {
    return value.dump(-1, ' ', false, Document::error_handler_t::replace);
  };
  Document head = {{"version", inventory_version}, {"files", files}, {"keys", keys}};
  for (const Grid& grid : grids)
    head["grids"].push_back({{"type", grid.type}, {"keys", grid.keys}, {"rings", grid.rings}});
  for (const auto& [texts, layer, member, grid, process] : descriptions)
    head["descriptions"].push_back({texts, layer[0], layer[1], member, grid, process});

  // As a document, the records would take many times the room of their text.
  std::string text = spelt(head);
  text.pop_back();
  text += R"(,"records":[)";
  for (const Record& one : records) {
    const Packing& packing = one.packing;
    text += &one == records.data() ? "" : ",";
    text += spelt({one.file, one.message.begin, one.message.end, one.field, one.description,
                   int{one.is_dated}, one.reference, one.period.begin, one.period.end, packing.data.begin,
                   packing.data.end, packing.bitmap.begin, packing.bitmap.end, packing.reference,
                   packing.binary_scale, packing.decimal_scale, packing.bits, int{packing.is_simple}});
  }
  return text += "]}";
}

Inventory Inventory::from_json(const Json& json) {
  if (const Index version = json["version"].integer(1); version > inventory_version)
    throw input_error(
        "its list of GRIB messages has the version {}, and this eofkit reads up to {}. Update eofkit.",
        version, inventory_version);
  Inventory inventory;
  for (const Json& file : json["files"].items()) inventory.files.push_back(file.text());
  for (const Json& key : json["keys"].items()) inventory.keys.push_back(key.text());
  for (const Json& item : json["grids"].items()) {
    Grid& grid = inventory.grids.emplace_back();
    grid.type = item["type"].text();
    grid.rings = item["rings"].integers(0);
    for (const Json& key : item["keys"].members()) grid.keys[key.name()] = finite_number(key);
  }
  for (const Json& item : json["descriptions"].items())
    inventory.descriptions.push_back(description_from(item, inventory));
  for (const Json& item : json["records"].items()) inventory.records.push_back(record_from(item, inventory));
  return inventory;
}

}  // namespace eofkit::io::grib
