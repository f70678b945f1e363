// What the messages of some files hold and where they lie, as a value. With it, no file is opened but for
// values.
#pragma once

#include <array>
#include <map>

#include "io/formats/grib/packing.hpp"
#include "io/json.hpp"

namespace eofkit::io::grib {

/// A grid, in the terms of ecCodes.
struct Grid {
  std::string type;
  std::map<std::string, double> keys;
  std::vector<Index> rings;  ///< The points in each row of a reduced grid.

  /// NaN if it has no such key.
  [[nodiscard]] double operator[](const std::string& key) const;
  friend bool operator==(const Grid&, const Grid&) = default;
  void serialize(auto& archive) { archive(type, keys, rings); }
};

/// How a field's values come from its period.
enum class Process : std::uint8_t { instant, sum, mean, other };

/// What a field is, apart from its date.
struct Description {
  std::string texts;  ///< The value of each of the inventory's keys, followed by a tab.
  std::array<double, 2>
      layer{};        ///< Its two surfaces, or its level twice. Pressures are in hPa, and lengths in m.
  Index member = -1;  ///< Negative outside an ensemble.
  Index grid = 0;
  Process process = Process::instant;

  void serialize(auto& archive) { archive(texts, layer[0], layer[1], member, grid, process); }
};

/// One field. Times are seconds since 1970.
struct Record {
  Index file = 0;
  Range message;    ///< In the file.
  Index field = 0;  ///< Its number in the message.
  Index description = 0;
  bool is_dated = false;
  Index reference = 0;  ///< The start of the forecast.
  Range period;         ///< It ends at the valid time, and is empty for an instant.
  Packing packing;
};

/// The keys that every inventory has. Those that tell messages apart best come first.
[[nodiscard]] const std::vector<std::string>& usual_keys();

class Inventory {
 public:
  std::vector<std::string> files;
  std::vector<std::string> keys;  ///< The usual ones, and then any that were asked for.
  std::vector<Grid> grids;
  std::vector<Description> descriptions;
  std::vector<Record> records;

  /// Each gives the position of the item, which is added if it is new.
  Index add(const Grid& grid);
  Index add(const Description& description);
  /// Adds the records of `other`, which has the same keys. `numbers` gives each of its files a position in
  /// `files`, or a negative one to leave it out.
  void add(const Inventory& other, std::span<const Index> numbers);
  /// Puts the records in the order of their files and places.
  void sort();

  [[nodiscard]] const Description& description_of(const Record& record) const {
    return descriptions[record.description];
  }
  [[nodiscard]] const Grid& grid_of(const Record& record) const { return grids[description_of(record).grid]; }
  /// Whether `text` knows a key. It also knows dataDate, dataTime, validityDate and validityTime.
  [[nodiscard]] bool has(const std::string& key) const;
  /// Empty where the key is undefined. A code that has a name gives both, as in "ecmf/98".
  [[nodiscard]] std::string text(const Record& record, const std::string& key) const;

  /// One JSON object, with a version.
  [[nodiscard]] std::string to_json() const;
  /// Throws an input error if it is damaged, or of a later version.
  [[nodiscard]] static Inventory from_json(const Json& json);

  void serialize(auto& archive) { archive(files, keys, grids, descriptions, records); }

 private:
  std::multimap<std::size_t, Index> known_;  ///< The first so many descriptions, by a hash.
};

/// "2018-04-04T12:00".
[[nodiscard]] std::string describe_time(Index time);

}  // namespace eofkit::io::grib
