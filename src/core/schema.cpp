#include "core/schema.hpp"

#include <array>

#include "core/text.hpp"

namespace eofkit {

Index size_of(ValueType type) {
  return visit_type(type, [](auto zero) { return bytes_of<decltype(zero)>; });
}

std::string_view name_of(ValueType type) {
  constexpr std::array names = {"int8",  "uint8",  "int16",   "uint16",  "int32", "uint32",
                                "int64", "uint64", "float32", "float64", "char",  "other"};
  return names.at(static_cast<std::size_t>(type));
}

const Attribute* Attributes::find(std::string_view name) const {
  const auto found = std::ranges::find(items_, name, &Attribute::name);
  return found == items_.end() ? nullptr : &*found;
}

std::string Attributes::text(std::string_view name) const {
  const Attribute* attribute = find(name);
  return attribute == nullptr ? std::string() : std::string(trim(attribute->text));
}

std::vector<double> Attributes::numbers(std::string_view name) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) return {};
  if (const auto spelt = parse_number(attribute->text)) return {*spelt};
  return attribute->numbers;
}

void Attributes::set(Attribute attribute) {
  const auto found = std::ranges::find(items_, attribute.name, &Attribute::name);
  (found == items_.end() ? items_.emplace_back() : *found) = std::move(attribute);
}

void Attributes::set(std::string name, std::string text) {
  set({.name = std::move(name), .text = std::move(text)});
}

void Attributes::set(std::string name, ValueType type, std::vector<double> numbers) {
  set({.name = std::move(name), .type = type, .numbers = std::move(numbers)});
}

void Attributes::erase(std::string_view name) {
  std::erase_if(items_, [&](const Attribute& attribute) { return attribute.name == name; });
}

std::optional<Index> Variable::axis_of(std::string_view dimension) const {
  const auto found = std::ranges::find(dimensions, dimension);
  if (dimension.empty() || found == dimensions.end()) return std::nullopt;
  return found - dimensions.begin();
}

const Variable* Schema::find(std::string_view name) const {
  if (name.starts_with('/')) name.remove_prefix(1);
  return find_if([&](const Variable& variable) { return variable.name == name; });
}

const Variable* Schema::resolve(std::string_view name, const Variable& from) const {
  if (name.empty()) return nullptr;
  std::string_view group = from.name;
  for (auto slash = group.rfind('/'); slash != std::string_view::npos; slash = group.rfind('/')) {
    group = group.substr(0, slash);
    if (const Variable* found = find(fmt::format("{}/{}", group, name))) return found;
  }
  return find(name);
}

const Variable* Schema::coordinate(std::string_view dimension) const {
  const Variable* found = find(dimension);
  return found != nullptr && found->has_numbers(1) && found->dimensions[0] == dimension ? found : nullptr;
}

std::string describe_shape(const Variable& variable) {
  std::vector<std::string> parts;
  for (Index d = 0; d < variable.rank(); ++d) {
    const std::string& name = variable.dimensions[d];
    parts.push_back(fmt::format("{}{}{}", base_name(name), name.empty() ? "" : "=", variable.shape[d]));
  }
  return "(" + join(parts) + ")";
}

std::string base_name(std::string_view name) { return std::string(name.substr(name.rfind('/') + 1)); }

}  // namespace eofkit
