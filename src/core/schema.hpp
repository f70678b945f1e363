// What a file says about itself, in a form that does not depend on its format.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/box.hpp"

namespace eofkit {

enum class ValueType : std::uint8_t {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  character,
  other,  ///< Strings, compounds and the like, which eofkit does not read.
};

[[nodiscard]] constexpr bool is_integer(ValueType type) { return type < ValueType::float32; }
[[nodiscard]] constexpr bool is_numeric(ValueType type) { return type <= ValueType::float64; }

/// Calls `visitor` with a zero of the C++ type that `type` stands for.
template <class Visitor>
decltype(auto) visit_type(ValueType type, Visitor&& visitor) {
  switch (type) {
    case ValueType::int8: return visitor(std::int8_t{});
    case ValueType::uint8:
    case ValueType::character: return visitor(std::uint8_t{});
    case ValueType::int16: return visitor(std::int16_t{});
    case ValueType::uint16: return visitor(std::uint16_t{});
    case ValueType::int32: return visitor(std::int32_t{});
    case ValueType::uint32: return visitor(std::uint32_t{});
    case ValueType::int64: return visitor(std::int64_t{});
    case ValueType::uint64: return visitor(std::uint64_t{});
    case ValueType::float32: return visitor(float{});
    case ValueType::float64: return visitor(double{});
    case ValueType::other: break;
  }
  throw input_error("the values are not numbers");
}

[[nodiscard]] Index size_of(ValueType type);
[[nodiscard]] std::string_view name_of(ValueType type);

struct Attribute {
  std::string name;
  ValueType type = ValueType::character;
  std::string text;             ///< If the type is `character`.
  std::vector<double> numbers;  ///< If it is numeric.

  void serialize(auto& archive) { archive(name, type, text, numbers); }
};

class Attributes {
 public:
  [[nodiscard]] const Attribute* find(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }
  /// Trimmed; empty if the attribute is absent or numeric.
  [[nodiscard]] std::string text(std::string_view name) const;
  /// Empty if the attribute is absent. Text that spells a number counts as that number.
  [[nodiscard]] std::vector<double> numbers(std::string_view name) const;

  void set(Attribute attribute);
  void set(std::string name, std::string text);
  void set(std::string name, ValueType type, std::vector<double> numbers);
  void erase(std::string_view name);

  [[nodiscard]] auto begin() const { return items_.begin(); }
  [[nodiscard]] auto end() const { return items_.end(); }
  void serialize(auto& archive) { archive(items_); }

 private:
  std::vector<Attribute> items_;
};

struct Variable {
  std::string name;  ///< With its groups, as in "ocean/thetao".
  ValueType type = ValueType::float64;
  std::vector<std::string> dimensions;  ///< With their groups; empty strings in plain HDF5.
  Shape shape;
  Attributes attributes;
  Shape chunks;              ///< Empty unless the storage is chunked.
  bool filtered = false;     ///< Whether a chunk must be decoded whole.
  bool is_virtual = false;   ///< An HDF5 view of other datasets.
  bool is_in_store = false;  ///< Each chunk is a file of its own, which a copy can lose.
  bool is_derived = false;   ///< No file holds it: it follows from others.

  [[nodiscard]] Index rank() const { return std::ssize(shape); }
  /// Whether it follows netCDF's data model, and so has a default fill value.
  [[nodiscard]] bool has_named_dimensions() const { return !dimensions.empty() && !dimensions[0].empty(); }
  [[nodiscard]] std::optional<Index> axis_of(std::string_view dimension) const;
  /// Whether it holds numbers along so many dimensions.
  [[nodiscard]] bool has_numbers(Index dimension_count) const {
    return is_numeric(type) && rank() == dimension_count;
  }
  void serialize(auto& archive) {
    archive(name, type, dimensions, shape, attributes, chunks, filtered, is_virtual, is_in_store, is_derived);
  }
};

struct Dimension {
  std::string name;
  Index length = 0;

  void serialize(auto& archive) { archive(name, length); }
};

struct Schema {
  std::vector<Variable> variables;
  Attributes attributes;
  std::vector<Dimension> dimensions;  ///< At least those that the file declares and no variable has.

  [[nodiscard]] const Variable* find(std::string_view name) const;
  /// The first that passes the test, or null.
  [[nodiscard]] const Variable* find_if(const auto& passes) const {
    const auto found = std::ranges::find_if(variables, passes);
    return found == variables.end() ? nullptr : &*found;
  }
  /// A variable that an attribute of `from` names: the search goes from its group up to the root.
  [[nodiscard]] const Variable* resolve(std::string_view name, const Variable& from) const;
  /// The numeric one-dimensional variable that is named after a dimension.
  [[nodiscard]] const Variable* coordinate(std::string_view dimension) const;
  void serialize(auto& archive) { archive(variables, attributes, dimensions); }
};

/// The first of some variables that is not null and passes the test, or null.
[[nodiscard]] const Variable* first_variable(const std::vector<const Variable*>& variables,
                                             const auto& passes) {
  for (const Variable* variable : variables) {
    if (variable != nullptr && passes(*variable)) return variable;
  }
  return nullptr;
}

/// "(time=12, lat=90)".
[[nodiscard]] std::string describe_shape(const Variable& variable);

/// A name without its groups.
[[nodiscard]] std::string base_name(std::string_view name);

}  // namespace eofkit
