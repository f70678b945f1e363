#include "io/formats/zarr/schema.hpp"

#include <cmath>
#include <set>

#include "core/text.hpp"
#include "io/codecs/base64.hpp"
#include "io/formats/zarr/layout.hpp"

namespace eofkit::io::zarr {
namespace {

constexpr std::string_view dimensions_attribute = "_ARRAY_DIMENSIONS";

/// JSON has no types, but it tells 1 from 1.0, which shows whether a valid range is packed.
Attribute numeric_attribute(const std::string& name, const std::vector<Json>& items) {
  Attribute attribute{.name = name, .type = ValueType::int32};
  for (const Json& item : items) {
    const double number = attribute.numbers.emplace_back(item.number());
    if (item.kind() != Json::Kind::integer || std::abs(number) > 0x1p53) attribute.type = ValueType::float64;
    if (attribute.type == ValueType::int32 && !can_hold(attribute.type, number))
      attribute.type = ValueType::int64;
  }
  return attribute;
}

/// Several strings are joined with blanks. What is neither numbers nor strings keeps its JSON as text.
Attribute attribute_of(const Json& value) {
  const std::vector<Json> items = value.kind() == Json::Kind::list ? value.items() : std::vector{value};
  if (std::ranges::all_of(items, &Json::is_number)) return numeric_attribute(value.name(), items);
  std::vector<std::string> strings;
  for (const Json& item : items) {
    if (item.kind() != Json::Kind::text) return {.name = value.name(), .text = value.spelling()};
    strings.push_back(item.text());
  }
  return {.name = value.name(), .text = join(strings, " ")};
}

/// Null if the array names none.
Json dimension_list(const Node& array) {
  const Json own = array.version == 3 ? array.metadata["dimension_names"] : Json();
  for (const Json& names : {own, array.nczarr()["dimrefs"], array.nczarr()["dimension_references"]}) {
    if (!names.is_null()) return names;
  }
  return array.attributes[dimensions_attribute];
}

/// In version 2 xarray keeps _FillValue as the array's fill value. In version 3 it is an attribute, which
/// for reals is a little-endian double in base64. An array without dimension names is not xarray's: as in
/// plain HDF5, its fill value, usually 0, is data.
void set_missing_marker(const Node& array, const DataType& type, Variable& variable) {
  std::vector<double> marker = variable.attributes.numbers("_FillValue");
  const std::string bits = from_base64(variable.attributes.text("_FillValue")).value_or("");
  if (bits.size() == sizeof(double))
    marker = {std::bit_cast<double>(read_integer<std::uint64_t>(std::as_bytes(std::span(bits)).data()))};
  if (array.version == 2 && !array.metadata["fill_value"].is_null() && !dimension_list(array).is_null())
    marker = {fill_number(array, type)};
  // Packed numbers are given a fill value other than 0 only to mark them as missing.
  if (marker.empty() && is_integer(variable.type) && variable.attributes.find("scale_factor") != nullptr &&
      !array.metadata["fill_value"].is_null() && fill_number(array, type) != 0)
    marker = {fill_number(array, type)};
  if (marker.size() != 1) return;
  variable.attributes.set("_FillValue",
                          can_hold(variable.type, marker[0]) ? variable.type : ValueType::float64, marker);
}

/// The groups around a variable as prefixes, from the root's "" inwards.
std::vector<std::string> groups_of(const std::string& name) {
  std::vector<std::string> groups = {""};
  for (auto slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1))
    groups.push_back(name.substr(0, slash + 1));
  return groups;
}

}  // namespace

Attributes attributes_of(const Node& node) {
  const std::vector<Json> members = node.attributes.members();
  check_count(std::ssize(members), most_attributes, "attribute");
  Attributes attributes;
  for (const Json& member : members) {
    const bool is_internal = member.name() == dimensions_attribute || lower(member.name()).starts_with("_nc");
    if (is_internal || member.is_null()) continue;
    Attribute attribute = attribute_of(member);
    // NCZarr writes the text "1" as a number.
    if (member.name() == "units" && member.is_number())
      attribute = {.name = "units", .text = member.spelling()};
    check_size(real(held_size(attribute)), largest_attribute, "an attribute");
    if (attribute.type == ValueType::character || !attribute.numbers.empty())
      attributes.set(std::move(attribute));
  }
  return attributes;
}

Variable describe(const Node& array) {
  Variable variable{
      .name = array.path.empty() ? root_array_name : array.path, .filtered = true, .is_in_store = true};
  about(variable.name, [&] {
    check_count(std::ranges::count(array.path, '/'), deepest_nesting, "nested group");
    variable.shape = array.shape();
    variable.chunks = chunk_shape_of(array);
    variable.attributes = attributes_of(array);
    const Json names = dimension_list(array);
    for (const Json& name : names.items()) variable.dimensions.push_back(base_name(name.text_or("")));
    if (names.is_null()) variable.dimensions.resize(variable.rank());
    if (std::ssize(variable.dimensions) != variable.rank()) names.refuse("one name for each dimension");

    const DataType type = data_type_of(array);
    const bool is_char = type.kind == DataType::Kind::bytes && type.size == 1;
    variable.type = type.is_text() && !is_char ? ValueType::other : type.stored.type;
    if (!type.is_text() && type.kind != DataType::Kind::unknown) set_missing_marker(array, type, variable);
    for (const Attribute& attribute : type.implied) variable.attributes.set(attribute);
  });
  check_limits(variable);
  return variable;
}

void qualify_dimensions(std::vector<Variable>& variables) {
  std::map<std::string, Index> coordinates;
  std::set<std::pair<std::string, Index>> used;
  for (const Variable& variable : variables) {
    const std::string group = groups_of(variable.name).back();
    for (Index d = 0; d < variable.rank(); ++d)
      used.emplace(group + variable.dimensions[d], variable.shape[d]);
    if (variable.rank() == 1 && variable.name == group + variable.dimensions[0])
      coordinates.emplace(variable.name, variable.shape[0]);
  }
  for (Variable& variable : variables) {
    const std::vector<std::string> groups = groups_of(variable.name);
    for (Index d = 0; d < variable.rank(); ++d) {
      std::string& dimension = variable.dimensions[d];
      if (dimension.empty()) continue;
      const Index length = variable.shape[d];
      if (const auto own = coordinates.find(groups.back() + dimension);
          own != coordinates.end() && own->second != length) {
        throw input_error(
            "{} has the length {} in {}, but its coordinate has {}. Finish writing the store, or copy it "
            "again.",
            dimension, length, variable.name, own->second);
      }
      std::string owner;
      for (const std::string& group : groups) {
        const std::string name = group + dimension;
        if (used.contains({name, length}) && (owner.empty() || coordinates.contains(name))) owner = name;
      }
      dimension = owner;
    }
  }
}

}  // namespace eofkit::io::zarr
