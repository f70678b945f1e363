#include "held.hpp"

#include "io/memory_file.hpp"
#include "io/stored_type.hpp"
#include "io/text_array.hpp"

namespace eofkit::python {
namespace {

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

}  // namespace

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

}  // namespace eofkit::python
