#include "io/formats/zarr/documents.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

#include "io/stored_type.hpp"

namespace eofkit::io::zarr {

Document number_of(ValueType type, double value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
  if (!is_integer(type)) return value;
  return visit_type(type, [&](auto number) {
    store({type}, std::span(&value, 1), reinterpret_cast<std::byte*>(&number));
    return Document(number);
  });
}

Document attributes_document(const Attributes& attributes) {
  Document document = Document::object();
  for (const Attribute& attribute : attributes) {
    // A marker that is not finite marks nothing that is not missing anyway, and xarray would take it for
    // text.
    const bool is_idle = attribute.name == "missing_value" &&
                         std::ranges::none_of(attribute.numbers, [](double x) { return std::isfinite(x); });
    if (attribute.name == "_FillValue" || is_idle) continue;
    Document& value = document[attribute.name];
    for (const double number : attribute.numbers) value.push_back(number_of(attribute.type, number));
    if (attribute.numbers.size() == 1) value = Document(value[0]);
    if (attribute.type == ValueType::character) value = attribute.text;
  }
  return document;
}

Document missing_marker(const Variable& variable) {
  const std::vector<double> marker = variable.attributes.numbers("_FillValue");
  return marker.size() == 1 && is_numeric(variable.type) ? number_of(variable.type, marker[0]) : Document();
}

}  // namespace eofkit::io::zarr
