#include "results/report/layers.hpp"

#include "core/text.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::html {

Layers::Layers(const dataset::Field& field, const Plane& plane, Index most) {
  const std::vector<dataset::Axis>& all = field.grid.axes;
  for (Index d = 0; d < std::ssize(all); ++d) {
    if (all[d].length > 1 && std::ranges::count(plane.axes, d) == 0) axes_.push_back(d);
  }
  std::ranges::stable_sort(axes_, {}, [&](Index d) { return all[d].role == cf::Role::vertical; });
  for (const Index axis : axes_) shape_.push_back(all[axis].length);
  const Index count = std::min(total(), most);
  for (Index i = 0; i < count; ++i) shown_.push_back(i * (total() - 1) / std::max<Index>(count - 1, 1));
}

Index Layers::position_of(Index layer) const {
  const auto found = std::ranges::lower_bound(shown_, layer);
  return found != shown_.end() && *found == layer ? found - shown_.begin() : -1;
}

Json Layers::describe(const dataset::Field& field, const std::string& shares_name,
                      std::span<const Index> modes) const {
  if (axes_.empty()) return {};
  std::vector<Ruler> rulers;
  for (const Index axis : axes_) rulers.emplace_back(field, axis);
  const Shape strides = strides_of(shape_);
  const Index levels = shape_.back();

  Json list = Json::array();
  for (const Index layer : shown_) {
    std::vector<std::string> labels;
    for (std::size_t d = 0; d < rulers.size(); ++d)
      labels.push_back(rulers[d].label_of(layer / strides[d] % shape_[d]));
    list.push_back({{"label", clipped(join(labels), 80)},
                    {"level", rulers.back().value_of(layer % levels)},
                    {"section", layer / levels}});
  }
  rulers.back().set_factor(levels);  // The page needs only the ends of the axis.
  Json description = {{"axis", rulers.back().describe()}, {"list", std::move(list)}};

  const Variable* stored = field.schema.find(shares_name);
  if (stored == nullptr || stored->rank() != 2 || stored->shape[0] <= modes.back() ||
      stored->dimensions[1] != field.grid.axes[axes_.back()].dimension)
    return description;
  const auto array = field.open_grid().open(stored->name);
  std::vector<double> shares;
  for (const Index mode : modes) {
    const std::vector<double> all = dataset::read_values(*array, *stored, {{mode, mode + 1}, {0, levels}});
    for (const Index layer : shown_) shares.push_back(all[layer % levels]);
  }
  description["shares"] = packed(shares);
  return description;
}

}  // namespace eofkit::html
