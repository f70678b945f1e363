// Sums and means that run from the start of a forecast, taken apart into the periods between its steps.
#pragma once

#include "io/formats/grib/choices.hpp"

namespace eofkit::io::grib {

/// The values at one time, member and level: a field times `weight`, less an earlier one times its own.
struct Map {
  Index record = 0;
  Range period;
  Index earlier = -1;  ///< Negative for none.
  double weight = 1;
  double earlier_weight = 0;
  Index place = 0;  ///< Row-major among the variable's times, members and levels.
};

struct Maps {
  std::vector<Map> items;
  bool has_periods = false;  ///< Whether those are comparable, and so bound the times.
  bool is_per_second = false;
};

/// For the records of one variable, which have one kind of process. Throws an input error if their periods
/// differ in a way that would show in the values, and the choices do not settle that.
[[nodiscard]] Maps maps_of(const Inventory& inventory, const Records& records, const Choices& choices);

}  // namespace eofkit::io::grib
