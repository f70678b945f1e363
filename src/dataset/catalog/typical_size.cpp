#include "dataset/catalog/typical_size.hpp"

#include <cmath>

namespace eofkit::dataset {
namespace {

constexpr Index most_steps_tried = 16;

/// Those of the first block that has any.
std::vector<double> magnitudes_in(const Field& field, const SourceFile& file, Index step) {
  const auto array = field.open_array(file);
  const BlockGrid blocks = BlockGrid::of_size(field.grid.shape(), 256 * kibibyte);
  io::Workspace workspace;
  std::vector<double> magnitudes;
  for (Index block = 0; block < blocks.count() && magnitudes.empty(); ++block) {
    const Box box = field.selection.points.hull(blocks.box(block));
    std::vector<double> values(volume(box));
    if (values.empty()) continue;
    array->read(with(box, field.sample_axis.position, Range{step, step + 1}), std::span(values), workspace);
    cf::mask(file.encoding, std::span(values));
    field.selection.points.for_each_in(box, [&](Index i) {
      const double magnitude = std::abs(file.encoding.packing.unpack(values[i]));
      if (magnitude > 0) magnitudes.push_back(magnitude);
    });
  }
  return magnitudes;
}

}  // namespace

double typical_size(const Field& field) {
  const Index stride = ceil_div(field.columns(), most_steps_tried);
  for (Index column = 0; column < field.columns(); column += stride) {
    const SourceFile& file = field.file_at(column);
    std::vector<double> magnitudes =
        about(file.path, [&] { return magnitudes_in(field, file, file.steps[column - file.columns.begin]); });
    if (!magnitudes.empty()) return lower_median(std::move(magnitudes));
  }
  return 0;
}

}  // namespace eofkit::dataset
