#include "dataset/views/view.hpp"

#include "cf/axes.hpp"
#include "cf/encoding.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::dataset {

const Variable& View::operator[](std::string_view name) const {
  const Variable* found = schema_.find(name);
  if (found == nullptr)
    throw input_error("there is no variable '{}'. `eofkit info` lists those that there are.", name);
  return *found;
}

std::vector<Variable> View::copies_of(const std::function<bool(const Variable&)>& passes) const {
  std::vector<Variable> copies;
  for (const Variable& variable : schema_.variables) {
    if (is_numeric(variable.type) && passes(variable)) copies.push_back(variable);
  }
  return copies;
}

Opener View::opener(const std::string& name) const {
  if (const auto found = replaced_.find(name); found != replaced_.end()) return found->second;
  return [file = file_, name] { return std::shared_ptr<const io::Array>(file->open(name)); };
}

std::vector<double> View::values(const Variable& variable) const {
  return values(variable, whole(variable.shape));
}

std::vector<double> View::values(const Variable& variable, const Box& box) const {
  return read_values(*open(variable.name), variable, box);
}

std::vector<std::string> View::names_along(std::string_view dimension) const {
  const Variable* names = cf::names_along(schema_, dimension);
  return names == nullptr ? std::vector<std::string>() : read_strings(*open(names->name), *names);
}

std::vector<double> View::bounds(const Variable& coordinate) const {
  const Variable* found = cf::bounds_of(schema_, coordinate);
  return found != nullptr && found->shape.back() == 2 ? values(*found) : std::vector<double>();
}

void View::put(Variable variable, Opener open) {
  replaced_[variable.name] = std::move(open);
  const auto found = std::ranges::find(schema_.variables, variable.name, &Variable::name);
  (found == schema_.variables.end() ? schema_.variables.emplace_back() : *found) = std::move(variable);
}

void View::hold(Variable variable, std::vector<double> values) {
  auto array = make_array([strides = strides_of(variable.shape), held = std::move(values)](
                              const Box& box, auto destination, io::Workspace& /*workspace*/) {
    take(held, box_offsets(box, strides), destination);
  });
  put(std::move(variable), [array = std::move(array)] { return array; });
}

std::vector<double> read_picked(const io::Array& array, Offsets indices, io::Workspace& workspace) {
  Box hull;
  Shape counts;
  for (const std::vector<Index>& along : indices) {
    hull.push_back({std::ranges::min(along), std::ranges::max(along) + 1});
    counts.push_back(std::ssize(along));
  }
  const Shape strides = strides_of(shape_of(hull));
  for (std::size_t d = 0; d < hull.size(); ++d) {
    for (Index& index : indices[d]) index = (index - hull[d].begin) * strides[d];
  }
  std::vector<double> around(volume(hull));
  array.read(hull, std::span(around), workspace);
  std::vector<double> picked(volume(counts));
  take(around, indices, picked);
  return picked;
}

Variable without_axis(Variable variable, Index axis) {
  variable.dimensions = without(variable.dimensions, axis);
  variable.shape = without(variable.shape, axis);
  if (!variable.chunks.empty()) variable.chunks = without(variable.chunks, axis);
  return variable;
}

Variable derived_variable(const Variable& like, const char* name, const char* standard_name,
                          const char* units) {
  Variable variable{.name = name, .dimensions = like.dimensions, .shape = like.shape, .is_derived = true};
  variable.attributes.set("standard_name", standard_name);
  if (units != nullptr) variable.attributes.set("units", units);
  return variable;
}

Variable decoded(Variable variable) {
  variable.type = ValueType::float64;
  cf::erase_encoding(variable.attributes);
  variable.attributes.erase("actual_range");
  return variable;
}

}  // namespace eofkit::dataset
