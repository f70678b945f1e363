// Axes that are neither time nor space: ensemble members, and ERA5's versions.

#include <cmath>

#include "cf/encoding.hpp"
#include "core/text.hpp"
#include "dataset/views/adaptors.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::dataset {
namespace {

/// The places along the axis, from the lowest version up.
std::vector<Index> version_order(const View& view, const std::string& dimension, Index length) {
  std::vector<double> versions;
  if (const Variable* labels = view.schema().find(dimension); labels != nullptr && is_numeric(labels->type)) {
    versions = view.values(*labels);
  } else if (labels != nullptr && labels->type == ValueType::character && labels->rank() == 2) {
    for (const std::string& label : read_strings(*view.open(dimension), *labels))
      versions.push_back(parse_number(label).value_or(NAN));
  }
  std::vector<Index> order = offsets_of({0, length});
  if (std::ssize(versions) == length)
    std::ranges::stable_sort(order, {},
                             [&](Index i) { return std::isnan(versions[i]) ? HUGE_VAL : versions[i]; });
  return order;
}

struct Folding {
  Index time_axis;  ///< As stored, like the next.
  Index member_axis;
  Index members;

  /// Steps that begin or end within a time are read apart from the whole times between them.
  template <class Value>
  void operator()(const io::Array& source, const Box& box, std::span<Value> values,
                  io::Workspace& workspace) const {
    const Index axis = time_axis - (member_axis < time_axis ? 1 : 0);
    const Index line = volume(Box(box.begin() + axis + 1, box.end()));
    std::vector<Value> stored;
    for (Index step = box[axis].begin; step < box[axis].end;) {
      const Index member = step % members;
      const Index times = std::max<Index>(1, member == 0 ? (box[axis].end - step) / members : 0);
      const Range some = {member, std::min(members, member + box[axis].end - step)};
      Box part = with(box, member_axis, some);
      part[time_axis] = {step / members, step / members + times};
      stored.resize(volume(part));
      source.read(part, std::span(stored), workspace);

      // With members moved to just after time, the values are in the order of `box`.
      Offsets offsets = box_offsets(whole(shape_of(part)), strides_of(shape_of(part)));
      offsets = with(without(offsets, member_axis), axis + 1, offsets[member_axis]);
      Index to = (step - box[axis].begin) * line;
      for_each_offset(std::span(std::as_const(offsets)).first(axis), [&](Index base) {
        Value* next = &values[to];
        for_each_offset(
            std::span(std::as_const(offsets)).subspan(axis), [&](Index from) { *next++ = stored[from]; },
            base);
        to += box[axis].size() * line;
      });
      step += times * some.size();
    }
  }
};

}  // namespace

void merge_versions(View& view, const std::string& field, Index axis, const spec::Input& input,
                    Remarks& remarks) {
  const Variable variable = view[field];
  const Index versions = variable.shape[axis];
  if (versions < 1 || versions > 1000)
    throw input_error("{} has {}. Is the file damaged?", field, counted(versions, "version"));
  const auto rule = [axis, versions, order = version_order(view, variable.dimensions[axis], versions),
                     encoding =
                         about(field, [&] { return cf::encoding_of(variable, input.masking); })]<class Value>(
                        const io::Array& source, const Box& box, std::span<Value> values, auto& workspace) {
    std::vector<Value> stored(values.size() * versions);
    source.read(with(box, axis, Range{0, versions}), std::span(stored), workspace);
    cf::mask(encoding, std::span(stored));
    std::ranges::fill(values, NAN);
    const Index line = volume(Box(box.begin() + axis, box.end()));
    for (Index first = 0; first < std::ssize(values); first += line) {
      for (const Index version : order) {
        const Value* from = &stored[first * versions + version * line];
        for (Index i = 0; i < line; ++i)
          values[first + i] = std::isnan(values[first + i]) ? from[i] : values[first + i];
      }
    }
  };
  view.put(without_axis(variable, axis), derived(view.opener(field), rule));
  if (versions > 1)
    remarks.emplace_back("The versions along expver are merged: the lowest with a value wins.");
}

void fold_members(View& view, const std::string& field, Index time_axis, Index member_axis) {
  Variable variable = view[field];
  const Index members = variable.shape[member_axis];
  if (members == 0) throw input_error("{} has no members. Check the file.", field);
  variable.shape[time_axis] = volume(Shape{variable.shape[time_axis], members});
  if (!variable.chunks.empty()) variable.chunks[time_axis] *= members;
  view.put(without_axis(variable, member_axis),
           derived(view.opener(field), Folding{time_axis, member_axis, members}));
}

}  // namespace eofkit::dataset
