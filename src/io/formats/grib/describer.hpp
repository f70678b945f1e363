// From the header of a field to its record.
#pragma once

#include "io/formats/grib/inventory.hpp"
#include "io/formats/grib/message.hpp"

namespace eofkit::io::grib {

class Keys;

/// ecCodes takes a millisecond to describe a header, so one that recurs on another date is described from
/// memory. For one thread.
class Describer {
 public:
  /// Descriptions and grids are added to `inventory`, whose keys start with the usual ones.
  explicit Describer(Inventory& inventory) : inventory_(inventory) {}

  /// An unusual key may be about anything, even the values.
  [[nodiscard]] bool needs_values() const { return inventory_.keys.size() > usual_keys().size(); }
  /// All but the record's place. `message` is the field with its values, if those are needed.
  [[nodiscard]] Record record_of(const Field& field, std::string_view message);

 private:
  struct Duration {
    Index seconds = 0;
    Index months = 0;
  };
  /// Each duration is empty if its unit is unknown.
  struct Meaning {
    Index description = 0;
    std::optional<Duration> to_start;  ///< From the reference time.
    std::optional<Duration> length;
    std::optional<Index> end;    ///< Where the length does not give it.
    std::optional<Index> month;  ///< The start of that over which a seasonal forecast is averaged.
  };

  [[nodiscard]] static std::optional<Duration> duration(std::optional<Index> count, std::optional<Index> unit,
                                                        bool is_edition_1);
  [[nodiscard]] static std::optional<Index> after(std::optional<Index> time,
                                                  std::optional<Duration> duration);
  [[nodiscard]] static Process read_steps_1(const Keys& keys, Meaning& meaning);
  [[nodiscard]] static Process read_steps_2(const Keys& keys, Meaning& meaning);
  [[nodiscard]] Meaning read(const Keys& keys);
  [[nodiscard]] std::string texts_of(const Keys& keys, const std::string& parameter);

  Inventory& inventory_;
  std::map<std::string, Meaning> meanings_;  ///< By undated header.
  Index remembered_bytes_ = 0;
  std::map<std::string, std::string> names_;  ///< By key, centre, edition and parameter.
};

}  // namespace eofkit::io::grib
