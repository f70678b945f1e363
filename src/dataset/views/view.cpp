#include "dataset/views/view.hpp"

#include "cf/encoding.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::dataset {

const Variable& View::operator[](std::string_view name) const {
  const Variable* found = schema_.find(name);
  if (found == nullptr)
    throw input_error("there is no variable '{}'. `eofkit info` lists those that there are.", name);
  return *found;
}

Opener View::opener(const std::string& name) const {
  if (const auto found = replaced_.find(name); found != replaced_.end()) return found->second;
  return [file = file_, name] { return std::shared_ptr<const io::Array>(file->open(name)); };
}

std::vector<double> View::values(const Variable& variable) const {
  return read_values(*open(variable.name), variable, whole(variable.shape));
}

void View::put(Variable variable, Opener open) {
  replaced_[variable.name] = std::move(open);
  const auto found = std::ranges::find(schema_.variables, variable.name, &Variable::name);
  (found == schema_.variables.end() ? schema_.variables.emplace_back() : *found) = std::move(variable);
}

void View::hold(Variable variable, std::vector<double> values) {
  auto array = make_array([strides = strides_of(variable.shape), held = std::move(values)](
                              const Box& box, auto destination, io::Workspace& /*workspace*/) {
    Offsets offsets;
    for (std::size_t d = 0; d < box.size(); ++d) offsets.push_back(offsets_of(box[d], strides[d]));
    take(held, offsets, destination);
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

Variable decoded(Variable variable) {
  variable.type = ValueType::float64;
  cf::erase_encoding(variable.attributes);
  variable.attributes.erase("actual_range");
  return variable;
}

}  // namespace eofkit::dataset
