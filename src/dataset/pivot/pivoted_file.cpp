#include "dataset/pivot/pivoted_file.hpp"

#include <cstring>

#include "core/text.hpp"
#include "io/limits.hpp"
#include "io/stored_type.hpp"
#include "io/text_array.hpp"

namespace eofkit::dataset {
namespace {

class HeldArray final : public io::Array {
 public:
  HeldArray(const Variable& variable, std::shared_ptr<const std::vector<std::byte>> bytes)
      : stored_{variable.type}, shape_(variable.shape), bytes_(std::move(bytes)) {}

  void read(const Box& box, io::Destination destination, io::Workspace& /*workspace*/) const override {
    if (volume(box) == 0) return;
    const std::byte* corner = bytes_->data() + position_in(whole(shape_), box, 0) * stored_.size();
    io::load_part(stored_, corner, strides_of(shape_), box, box, destination);
  }

 private:
  io::StoredType stored_;
  Shape shape_;
  std::shared_ptr<const std::vector<std::byte>> bytes_;
};

class CellArray final : public io::Array {
 public:
  CellArray(std::shared_ptr<const CellStore> cells, Index variable)
      : cells_(std::move(cells)), variable_(variable) {}

  void read(const Box& box, io::Destination destination, io::Workspace& workspace) const override {
    cells_->read(variable_, box, destination, workspace);
  }

 private:
  std::shared_ptr<const CellStore> cells_;
  Index variable_;
};

}  // namespace

PivotedFile::PivotedFile(std::shared_ptr<const CellStore> cells, const std::vector<std::string>& variables,
                         const std::vector<std::string>& dimensions, std::span<const Coordinate> coordinates,
                         Attributes attributes)
    : schema_{.attributes = std::move(attributes)}, cells_(std::move(cells)) {
  for (const Coordinate& coordinate : coordinates) hold(coordinate);
  std::vector<std::string> auxiliaries;
  for (const Variable& held : schema_.variables) {
    if (held.name != held.dimensions[0]) auxiliaries.push_back(held.name);
  }
  for (Index v = 0; v < std::ssize(variables); ++v) {
    if (schema_.find(variables[v]) != nullptr)
      throw input_error("the values cannot be called {}, as a coordinate is. Rename the column.",
                        variables[v]);
    Variable field{.name = variables[v], .type = cells_->types()[v], .filtered = true};
    field.dimensions = dimensions;
    field.shape = cells_->shape();
    field.chunks = cells_->chunk();
    if (!auxiliaries.empty()) field.attributes.set("coordinates", join(auxiliaries, " "));
    io::check_limits(field);
    schema_.variables.push_back(std::move(field));
  }
}

void PivotedFile::hold(const Coordinate& coordinate) {
  Variable variable{.name = coordinate.name, .attributes = coordinate.attributes};
  variable.dimensions = {coordinate.dimension};
  variable.shape = {std::max(std::ssize(coordinate.numbers), std::ssize(coordinate.texts))};
  const auto numbers = std::as_bytes(std::span(coordinate.numbers));
  std::vector<std::byte> bytes(numbers.begin(), numbers.end());
  if (!coordinate.texts.empty()) {
    const Index length = std::ssize(*std::ranges::max_element(coordinate.texts, {}, &std::string::size));
    io::present_as_characters(variable, length, true);
    if (variable.type != ValueType::character) return;
    bytes.resize(volume(variable.shape));
    for (Index i = 0; i < variable.shape[0]; ++i)
      std::memcpy(bytes.data() + i * length, coordinate.texts[i].data(), coordinate.texts[i].size());
  }
  held_.push_back(std::make_shared<const std::vector<std::byte>>(std::move(bytes)));
  schema_.variables.push_back(std::move(variable));
}

std::unique_ptr<io::Array> PivotedFile::open(const std::string& variable) const {
  const Index position = io::position_of(variable, schema_);
  if (position < std::ssize(held_))
    return std::make_unique<HeldArray>(schema_.variables[position], held_[position]);
  return std::make_unique<CellArray>(cells_, position - std::ssize(held_));
}

}  // namespace eofkit::dataset
