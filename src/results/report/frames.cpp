#include "results/report/frames.hpp"

#include <cmath>

#include "results/modes/saved_modes.hpp"

namespace eofkit::html {

Frames::Frames(const dataset::View& view, const std::string& axis, Index most) : axis_(axis) {
  const Variable* coordinate = view.schema().coordinate(axis);
  if (coordinate == nullptr || coordinate->shape[0] == 0) throw results::incomplete(axis);
  step_ = clipped(coordinate->attributes.text("step"), 40);
  values_ = view.values(*coordinate);
  const Index stride = ceil_div(total(), most);
  const Index origin =
      std::ranges::min_element(values_, {}, [](double value) { return std::abs(value); }) - values_.begin();
  shown_.clear();
  for (Index frame = origin % stride; frame < total(); frame += stride) shown_.push_back(frame);
}

Json Frames::describe() const {
  if (!has_axis()) return {};
  Json description = {{"step", step_}};
  for (const Index frame : shown_) description["values"].push_back(values_[frame]);
  return description;
}

}  // namespace eofkit::html
