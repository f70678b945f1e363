#include "held.hpp"

#include <map>

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "io/stored_type.hpp"
#include "io/text_array.hpp"

namespace eofkit::python {
namespace {

using Values = nanobind::ndarray<nanobind::ro, nanobind::device::cpu>;
using HeldAttributes = std::map<std::string, std::variant<std::string, Values>>;
/// A name, dimensions, attributes and values. With one axis more than dimensions, those are strings.
using HeldVariable = std::tuple<std::string, std::vector<std::string>, HeldAttributes, Values>;
using Held = std::tuple<nanobind::bytes, HeldAttributes, std::vector<HeldVariable>>;

ValueType type_of(const Values& values) {
  for (auto type = ValueType{}; is_numeric(type); type = ValueType(static_cast<int>(type) + 1)) {
    if (visit_type(type, []<class Value>(Value) { return nanobind::dtype<Value>(); }) == values.dtype())
      return type;
  }
  throw nanobind::type_error("the values are not real numbers of a type that NetCDF has");
}

Attributes attributes_of(const HeldAttributes& held) {
  Attributes attributes;
  for (const auto& [name, value] : held) {
    if (const auto* list = std::get_if<Values>(&value)) {
      std::vector<double> numbers(list->shape(0));
      io::load({type_of(*list)}, static_cast<const std::byte*>(list->data()), std::span(numbers),
               list->stride(0));
      attributes.set(name, type_of(*list), std::move(numbers));
    } else {
      attributes.set(name, std::get<std::string>(value));
    }
  }
  return attributes;
}

Variable variable_of(const HeldVariable& held) {
  const auto& [name, dimensions, attributes, values] = held;
  Variable variable{name, type_of(values), dimensions};
  variable.shape.assign(values.shape_ptr(), values.shape_ptr() + dimensions.size());
  variable.attributes = attributes_of(attributes);
  if (values.ndim() > dimensions.size()) {
    variable.type = ValueType::other;
    io::present_as_characters(variable, values.shape_ptr()[dimensions.size()], false);
  }
  return variable;
}

std::shared_ptr<const io::File> source_of(const HeldAttributes& attributes,
                                          const std::vector<HeldVariable>& variables) {
  Schema schema{.attributes = attributes_of(attributes)};
  std::vector<io::MemoryFile::Values> places;
  for (const HeldVariable& held : variables) {
    const auto& values = std::get<Values>(held);
    schema.variables.push_back(variable_of(held));
    places.push_back({values.data(), {values.stride_ptr(), values.stride_ptr() + values.ndim()}});
  }
  return std::make_shared<io::MemoryFile>(std::move(schema), std::move(places));
}

}  // namespace

HeldInputs::HeldInputs(nanobind::handle datasets) {
  for (const auto& [name, attributes, variables] : nanobind::cast<std::vector<Held>>(datasets, false))
    mounts_.emplace_back(std::string(name.c_str(), name.size()), source_of(attributes, variables));
}

}  // namespace eofkit::python
