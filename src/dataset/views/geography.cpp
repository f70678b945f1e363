// Coordinates and measures as constants of the grid.

#include <numbers>

#include "cf/axes.hpp"
#include "dataset/values.hpp"
#include "dataset/views/adaptors.hpp"

namespace eofkit::dataset {
namespace {

void convert_to_degrees(View& view, const Variable& source, const char* units) {
  Variable target = decoded(source);
  target.attributes.erase("units");
  if (units != nullptr) target.attributes.set("units", units);
  view.put(target, derived(view.opener(source.name), [source]<class Value>(const auto& array, const Box& box,
                                                                           std::span<Value> values,
                                                                           auto& /*workspace*/) {
             std::ranges::transform(read_values(array, source, box), values.begin(), [](double radians) {
               return static_cast<Value>(radians / std::numbers::pi * 180);
             });
           }));
}

}  // namespace

void collapse_steps(View& view, const std::string& name, Index axis, bool first_only) {
  const Variable source = view[name];
  const Index steps = first_only ? std::min<Index>(1, source.shape[axis]) : source.shape[axis];
  view.put(
      without_axis(decoded(source), axis),
      derived(view.opener(name), [=](const auto& array, const Box& box, auto values, auto& /*workspace*/) {
        RunningMean mean(volume(box));
        for (Index step = 0; step < steps; ++step)
          mean.add(read_values(array, source, with(box, axis, Range{step, step + 1})));
        take(std::move(mean).result(), {offsets_of({0, volume(box)})}, values);
      }));
}

void simplify_geography(View& view, Remarks& remarks) {
  std::vector<Variable> coordinates;
  std::ranges::copy_if(view.schema().variables, std::back_inserter(coordinates),
                       [](const Variable& variable) {
                         return is_numeric(variable.type) && cf::is_geographic(cf::role_of(variable).role);
                       });
  for (const Variable& coordinate : coordinates) {
    const Variable* found = cf::bounds_of(view.schema(), coordinate);
    const std::string bounds = found == nullptr ? "" : found->name;
    if (cf::is_in_radians(view[coordinate.name])) {
      const bool is_latitude = cf::role_of(coordinate).role == cf::Role::latitude;
      convert_to_degrees(view, coordinate, is_latitude ? "degrees_north" : "degrees_east");
      if (!bounds.empty()) convert_to_degrees(view, Variable(view[bounds]), nullptr);
      if (coordinate.attributes.text("units").empty())
        remarks.push_back(fmt::format("{} has no units, and is taken to be in radians.", coordinate.name));
    }
    // WRF writes its grid again at every step.
    if (view[coordinate.name].rank() == coordinate.rank() && coordinate.rank() > 1 &&
        cf::is_time(view.schema(), coordinate, 0)) {
      collapse_steps(view, coordinate.name, 0, true);
      if (!bounds.empty()) collapse_steps(view, bounds, 0, true);
    }
  }
}

}  // namespace eofkit::dataset
