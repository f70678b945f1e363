#include "transform/transformed_field.hpp"

namespace eofkit::transform {
namespace {

/// For each of the source's columns, that of the field for the same time.
std::vector<Index> matching_columns(const dataset::Field& source, const dataset::Field& field) {
  const std::vector<Index> matches = about(source.subject() + " and " + field.subject(),
                                           [&] { return match_times(source.timeline, field.timeline); });
  std::vector<Index> columns(source.columns());
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const dataset::Sample& sample = source.timeline.samples[i];
    if (matches[i] < 0)
      throw input_error("{} has no step on {}, as {} has. Add it, or choose a period with <time>.",
                        field.subject(), source.timeline.describe(sample), source.variable.name);
    columns[sample.column] = field.timeline.samples[matches[i]].column;
  }
  return columns;
}

}  // namespace

void TransformedField::append(std::shared_ptr<Transform> transform) {
  units = transform->units(units);
  transforms.push_back(std::move(transform));
}

void TransformedField::follow_first_chain() {
  if (grids.empty()) return;
  transforms = grids[0].transforms;
  units = grids[0].units;
  match = grids[0].match;
}

void TransformedField::align_operands() {
  std::erase_if(grids, [&](const TransformedField& chain) {
    return std::ranges::count(source.files, chain.source.files[0].grid, &dataset::SourceFile::grid) == 0;
  });
  for (TransformedField& chain : grids) {
    chain.source.take_samples_of(source, chain.source.files[0].grid);
    chain.align_operands();
  }
  if (!grids.empty()) return;
  for (const auto& transform : transforms) {
    for (Operand& operand : transform->operands) {
      if (operand.varying) operand.columns = matching_columns(source, *operand.varying);
    }
  }
}

const dataset::Field& TransformedField::after(std::size_t count) const {
  if (count == 0) return source;
  const dataset::Field* output = transforms[count - 1]->output();
  return output == nullptr ? after(count - 1) : *output;
}

bool TransformedField::fits_float32() const {
  return source.fits_float32() && std::ranges::all_of(grids, &TransformedField::fits_float32) &&
         std::ranges::all_of(transforms, &Transform::suits_float32);
}

std::vector<const Operand*> TransformedField::operands() const {
  std::vector<const Operand*> all;
  for (const auto& transform : transforms) {
    for (const Operand& operand : transform->operands) all.push_back(&operand);
  }
  return all;
}

}  // namespace eofkit::transform
