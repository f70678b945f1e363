// Compression by gathering (CF section 8.2).

#include <cmath>

#include "core/text.hpp"
#include "dataset/views/adaptors.hpp"

namespace eofkit::dataset {
namespace {

/// Which cell of a grid each entry of a list stands for.
struct Gathering {
  struct Entry {
    Index cell;
    Index place;  ///< In the list.
  };

  std::string list;
  std::vector<std::string> dimensions;
  Shape shape;
  std::vector<Entry> entries;  ///< By cell.

  /// The entries within `box`, with their cells counted within it.
  [[nodiscard]] std::vector<Entry> within(const Box& box) const {
    const Box all = whole(shape);
    const Index run = run_length(all, box);
    std::vector<Entry> found;
    for (Index start = 0, count = volume(box); start < count; start += run) {
      const Index first = position_in(all, box, start);
      for (auto entry = std::ranges::lower_bound(entries, first, {}, &Entry::cell);
           entry != entries.end() && entry->cell < first + run; ++entry)
        found.push_back({start + entry->cell - first, entry->place});
    }
    return found;
  }
};

/// By its coordinate, any other variable along it, or its declaration.
std::optional<Dimension> dimension_named(const Schema& schema, const std::string& name,
                                         const Variable& list) {
  if (const Variable* axis = schema.resolve(name, list); axis != nullptr && axis->rank() == 1)
    return Dimension{axis->dimensions[0], axis->shape[0]};
  for (const Variable& variable : schema.variables) {
    if (const auto axis = variable.axis_of(name)) return Dimension{name, variable.shape[*axis]};
  }
  const auto declared =
      std::ranges::find(schema.dimensions, name, [](const Dimension& one) { return base_name(one.name); });
  return declared == schema.dimensions.end() ? std::nullopt : std::optional(*declared);
}

/// It has no dimensions if the file has lost them all, as xarray drops those that no variable uses.
Gathering read_gathering(const View& view, const Variable& list) {
  Gathering gathering{.list = list.dimensions[0]};
  std::string lost;
  for (const std::string& name : split(list.attributes.text("compress"))) {
    const auto dimension = dimension_named(view.schema(), name, list);
    if (!dimension) lost = name;
    if (!dimension) continue;
    gathering.dimensions.push_back(dimension->name);
    gathering.shape.push_back(dimension->length);
  }
  if (gathering.dimensions.empty()) return gathering;
  if (!lost.empty())
    throw input_error("{} lists points along {}, which the file lacks. Add a coordinate variable for it.",
                      list.name, lost);
  const Index cells = volume(gathering.shape);
  for (const double cell : view.values(list)) {
    if (!(cell >= 0 && cell < real(cells))) {
      throw input_error("{} lists the point {:g}, but {} has the points 0 to {}. CF counts them from 0.",
                        list.name, cell, join(gathering.dimensions, " × "), cells - 1);
    }
    gathering.entries.push_back({static_cast<Index>(cell), std::ssize(gathering.entries)});
  }
  std::ranges::sort(gathering.entries, {}, &Gathering::Entry::cell);
  if (const auto twice = std::ranges::adjacent_find(gathering.entries, {}, &Gathering::Entry::cell);
      twice != gathering.entries.end()) {
    throw input_error("{} lists the point {} twice. Correct it.", list.name, twice->cell);
  }
  return gathering;
}

template <class Item>
std::vector<Item> spliced(std::vector<Item> items, Index position, const std::vector<Item>& parts) {
  items.insert(items.erase(items.begin() + position), parts.begin(), parts.end());
  return items;
}

/// Reads the stretch of the list that holds the box's points, and scatters it.
template <class Value>
void read_spread(const Gathering& gathering, Index axis, const io::Array& source, const Box& box,
                 std::span<Value> values, io::Workspace& workspace) {
  const auto first = box.begin() + axis;
  const auto last = first + std::ssize(gathering.shape);
  const std::vector<Gathering::Entry> entries = gathering.within({first, last});
  std::ranges::fill(values, NAN);
  if (entries.empty()) return;

  const auto [low, high] = std::ranges::minmax(entries, {}, &Gathering::Entry::place);
  const Range places = {low.place, high.place + 1};
  Box stored(box.begin(), first);
  const Index outer = volume(stored);
  const Index inner = volume(Box(last, box.end()));
  const Index cells = volume(Box(first, last));
  stored.push_back(places);
  stored.insert(stored.end(), last, box.end());
  std::vector<Value> listed(volume(stored));
  source.read(stored, std::span(listed), workspace);
  for (Index o = 0; o < outer; ++o) {
    for (const auto& [cell, place] : entries)
      std::copy_n(&listed[(o * places.size() + place - places.begin) * inner], inner,
                  &values[(o * cells + cell) * inner]);
  }
}

void spread(View& view, Variable variable, Index axis, const std::shared_ptr<const Gathering>& gathering) {
  if (!variable.chunks.empty()) {  // A chunk of a sorted list is about a band of the grid.
    Shape band = gathering->shape;
    band[0] = std::min(band[0],
                       ceil_div(band[0] * variable.chunks[axis], std::max<Index>(1, variable.shape[axis])));
    variable.chunks = spliced(variable.chunks, axis, band);
  }
  variable.dimensions = spliced(variable.dimensions, axis, gathering->dimensions);
  variable.shape = spliced(variable.shape, axis, gathering->shape);
  view.put(variable, derived(view.opener(variable.name), [gathering, axis](auto&&... arguments) {
             read_spread(*gathering, axis, arguments...);
           }));
}

}  // namespace

void spread_gathered(View& view, Remarks& remarks) {
  const auto is_list = [](const Variable& variable) {
    return variable.rank() == 1 && variable.has_named_dimensions() &&
           !variable.attributes.text("compress").empty();
  };
  for (const Variable& list : view.copies_of(is_list)) {
    const auto gathering = std::make_shared<const Gathering>(read_gathering(view, list));
    if (gathering->dimensions.empty()) continue;
    view.remove_if([&](const Variable& variable) { return variable.name == list.name; });
    for (const Variable& variable :
         view.copies_of([&](auto& one) { return one.axis_of(gathering->list).has_value(); }))
      spread(view, variable, variable.axis_of(gathering->list).value(), gathering);
    remarks.push_back(fmt::format("The {} of {} are spread over {}.", counted(list.shape[0], "point"),
                                  list.name, join(gathering->dimensions, " and ")));
  }
}

}  // namespace eofkit::dataset
