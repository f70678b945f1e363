// What the user chooses among messages, and the advice on what to choose.
#pragma once

#include <functional>

#include "eofkit/input.hpp"
#include "io/formats/grib/inventory.hpp"

namespace eofkit::io::grib {

/// A key with its values, which slashes separate. A key that ends in "!" must have none of them.
using Condition = std::pair<std::string, std::string>;

struct Choices {
  std::vector<std::string> variables;  ///< Those that will be read, if that is known.
  Accumulations accumulations = Accumulations::error;
  Overlap overlap = Overlap::error;
  bool has_options = false;  ///< They do not reach a file that only lends a mask, a grid or a factor.
};

/// Positions among an inventory's records.
using Records = std::vector<Index>;

/// The key without any "!".
[[nodiscard]] std::string key_of(const Condition& condition);

/// ecCodes' cfVarName, or else its shortName, or else the parameter's codes.
[[nodiscard]] std::string variable_of(const Inventory& inventory, const Record& record);
[[nodiscard]] bool is_called(const Inventory& inventory, const Record& record, const std::string& name);

/// Keeps the records that meet all conditions, or any of several with one key. Throws an input error that
/// lists the values there are, if that leaves none, or none of one of the `variables`.
void keep_chosen(Inventory& inventory, std::span<const Condition> conditions,
                 std::span<const std::string> variables);

/// A sentence with the choices of one key after which `records` would be settled, or else with those that
/// tell the two of `clash` apart. Empty if there are none. It is a `phrase`.
[[nodiscard]] std::string advice(const Inventory& inventory, const Records& records,
                                 std::pair<Index, Index> clash,
                                 const std::function<bool(const Records&)>& is_settled,
                                 const Choices& choices);

}  // namespace eofkit::io::grib
