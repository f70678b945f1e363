#include "dataset/values.hpp"

#include "cf/encoding.hpp"

namespace eofkit::dataset {

std::vector<double> read_values(const storage::Array& array, const Variable& variable, const Box& box) {
  return about(variable.name, [&] {
    // Valid ranges are not applied: tools often rewrite coordinates and leave a stale range behind.
    Variable unbounded = variable;
    for (const char* name : {"valid_range", "valid_min", "valid_max"}) unbounded.attributes.erase(name);
    const cf::Encoding encoding = cf::encoding_of(unbounded);
    std::vector<double> values(volume(box));
    storage::Workspace workspace;
    array.read(box, std::span(values), workspace);
    cf::mask(encoding, std::span(values));
    for (double& value : values) value = encoding.packing.unpack(value);
    return values;
  });
}

std::vector<double> read_values(const storage::File& file, const Variable& variable) {
  return read_values(*file.open(variable.name), variable, whole(variable.shape));
}

BlockGrid reading_blocks(const Variable& variable) {
  const Shape unit = variable.chunks.empty() ? Shape(variable.rank(), 1) : variable.chunks;
  return BlockGrid::of_size(variable.shape, unit, 4 * mebibyte / bytes_of<double>);
}

}  // namespace eofkit::dataset
