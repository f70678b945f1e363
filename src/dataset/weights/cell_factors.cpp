#include "dataset/weights/cell_factors.hpp"

#include <cmath>
#include <map>

#include "cf/cell_geometry.hpp"
#include "cf/sphere.hpp"
#include "dataset/mesh/layouts.hpp"
#include "dataset/views/values.hpp"

namespace eofkit::dataset {
namespace {

using cf::Vector;

CellValues mapped(CellValues values, double (*rule)(double)) {
  values.read = [read = std::move(values.read), rule](const Box& box) {
    std::vector<double> found = read(box);
    std::ranges::transform(found, found.begin(), rule);
    return found;
  };
  return values;
}

/// Over all steps of the first file, which is enough to weigh by.
CellValues mean_over_members(const Field& field, View view, const Variable& source) {
  for (Index d = source.rank() - 1; d >= 0; --d) {
    if (!field.grid.axis_of(source.dimensions[d])) collapse_steps(view, source.name, d, false);
  }
  return cell_values(field.grid, view, view[source.name]);
}

CellValues measure(const Field& field, View view, const std::string& name) {
  const Variable source = view[name];
  const auto time = field.time_axis_of(source);
  if (field.without_samples(source).rank() + (time ? 1 : 0) < source.rank())
    return mean_over_members(field, std::move(view), source);
  if (!time) return cell_values(field.grid, view, source);
  const auto mean_over_samples = [&field, name, axis = *time](const Box& box, auto values,
                                                              auto& /*workspace*/) {
    RunningMean mean(volume(box));
    for (const SourceFile& file : field.files) {
      about(file.path, [&] {
        const View own = field.open(file).view;
        const auto array = own.open(name);
        for (const Index step : file.steps)
          mean.add(read_values(*array, own[name],
                               with(box, axis, Range{step / file.members, step / file.members + 1})));
      });
    }
    take_all(std::move(mean).result(), values);
  };
  view.put(without_axis(decoded(source), *time),
           [mean_over_samples] { return make_array(mean_over_samples); });
  return cell_values(field.grid, view, view[name]);
}

/// The thickness of each cell, a level at a time. It keeps the blocks of the surfaces that it has read, since
/// their mean takes a pass over time.
CellValues layer_thicknesses(const Field& field, const View& view, const LevelFormula& formula) {
  const Index axis = field.grid.axis_for(cf::Role::vertical).value();
  std::vector<CellValues> surfaces;
  for (const std::string& name : formula.surfaces) surfaces.push_back(measure(field, view, name));
  Shape footprint = field.grid.shape();
  const Index levels = std::exchange(footprint[axis], 1);
  const BlockGrid blocks = BlockGrid::of_size(
      footprint, surfaces.empty() ? Shape(footprint.size(), 1) : surfaces[0].block, 512 * kibibyte);
  footprint[axis] = levels;
  const auto known = std::make_shared<std::map<Index, std::array<std::vector<double>, 2>>>();
  return {footprint, blocks.block(), [=](Box box) {
            const Index level = std::exchange(box[axis], {0, 1}).begin;
            const auto [entry, is_new] = known->try_emplace(blocks.blocks_in(box)[0]);
            auto& maps = entry->second;
            for (std::size_t i = 0; i < surfaces.size() && is_new; ++i)
              maps.at(i) = spread_over(surfaces[i], box);
            std::vector<double> thicknesses(volume(box));
            for (std::size_t i = 0; i < thicknesses.size(); ++i)
              thicknesses[i] = formula.thickness(level, maps[0].empty() ? 0 : maps[0][i],
                                                 maps[1].empty() ? 0 : maps[1][i]);
            return thicknesses;
          }};
}

/// The places of a box of a curvilinear grid, with the way from a cell to its neighbours.
class Patch {
 public:
  Patch(const CellValues& latitudes, const CellValues& longitudes, const Box& box, std::array<Index, 2> axes)
      : box_(box), strides_(strides_of(shape_of(box))), axes_(axes) {
    const std::vector<double> north = latitudes.read(box);
    const std::vector<double> east = longitudes.read(box);
    std::ranges::transform(north, east, std::back_inserter(places_), Vector::at);
    for (const Index at : blank_cells(north, east, shape_of(box), axes)) places_[at] = {NAN};
  }

  /// A cell with no neighbour along an axis takes that step from the cells beside it.
  [[nodiscard]] double area(Index at) const {
    if (places_[at].is_missing()) return NAN;
    std::array<Vector, 2> steps;
    for (const int d : {0, 1}) {
      for (const Index aside : {0, -1, 1, -2, 2}) {
        const Index from = moved(at, axes_.at(1 - d), aside);
        steps.at(d) = from < 0 ? Vector{NAN}
                               : cf::step_across(places_[from], {beside(from, axes_.at(d), -1),
                                                                 beside(from, axes_.at(d), 1)});
        if (!steps.at(d).is_missing()) break;
      }
    }
    return cf::area_between(steps[0], steps[1]);
  }

 private:
  /// Negative beyond the box.
  [[nodiscard]] Index moved(Index at, Index axis, Index cells) const {
    return Range{0, box_[axis].size()}.contains(at / strides_[axis] % box_[axis].size() + cells)
               ? at + cells * strides_[axis]
               : -1;
  }
  [[nodiscard]] Vector beside(Index at, Index axis, Index cells) const {
    const Index to = moved(at, axis, cells);
    return to < 0 ? Vector{NAN} : places_[to];
  }

  Box box_;
  Shape strides_;
  std::array<Index, 2> axes_;
  std::vector<Vector> places_;
};

CellValues corner_areas(const CellValues& latitudes, const CellValues& longitudes) {
  return {latitudes.footprint, latitudes.block, [=](const Box& box) {
            const std::vector<double> north = latitudes.read(box);
            const std::vector<double> east = longitudes.read(box);
            std::vector<double> areas(volume(box));
            std::vector<Vector> corners;
            const std::size_t count = north.size() / areas.size();
            for (std::size_t cell = 0; cell < areas.size(); ++cell) {
              corners.clear();
              for (std::size_t i = cell * count; i < (cell + 1) * count; ++i)
                corners.push_back(Vector::at(north[i], east[i]));
              areas[cell] = cf::polygon_area(corners);
            }
            return areas;
          }};
}

/// `axes` are the two along which cells adjoin.
CellValues neighbour_areas(const CellValues& latitudes, const CellValues& longitudes,
                           std::array<Index, 2> axes) {
  return {
      latitudes.footprint, latitudes.block, [=](const Box& box) {
        Box wider = box;
        for (const Index axis : axes)
          wider[axis] = intersect({box[axis].begin - 4, box[axis].end + 4}, {0, latitudes.footprint[axis]});
        const Patch patch(latitudes, longitudes, wider, axes);
        std::vector<double> areas(volume(box));
        for (Index cell = 0; cell < std::ssize(areas); ++cell)
          areas[cell] = patch.area(position_in(wider, box, cell));
        return areas;
      }};
}

/// The nodes are held whole, and the faces streamed.
CellValues mesh_areas(const Field& field, const View& view, const CellFactor& factor) {
  const bool on_nodes = factor.rule == CellFactor::Rule::mesh_nodes;
  const Variable& node_latitudes = view[factor.variables[0]];
  const Variable& faces = view[factor.variables[2]];
  const Index face_axis = face_axis_of(faces, field.grid);
  std::vector<double> north = view.values(node_latitudes);
  std::vector<double> east = view.values(view[factor.variables[1]]);
  if (!cf::is_geographic(node_latitudes)) {
    // A plane is a patch of the sphere that is too small to be curved.
    for (std::vector<double>* metres : {&north, &east})
      std::ranges::transform(*metres, metres->begin(),
                             [origin = metres->front()](double length) { return 1e-8 * (length - origin); });
  }
  const auto areas =
      std::make_shared<std::vector<double>>(on_nodes ? std::ssize(north) : faces.shape[face_axis]);

  std::vector<Vector> corners;
  for_each_face(view, faces, face_axis, std::ssize(north), [&](Index face, std::span<const Index> nodes) {
    corners.clear();
    for (const Index node : nodes) corners.push_back(Vector::at(north[node], east[node]));
    const double area = cf::polygon_area(corners);
    if (!on_nodes) nodes = {&face, 1};
    for (const Index owner : nodes) (*areas)[owner] += area / real(std::ssize(nodes));
  });
  const Index axis =
      field.grid.axis_of(on_nodes ? node_latitudes.dimensions[0] : faces.dimensions[face_axis]).value();
  Shape footprint(field.grid.axes.size(), 1);
  footprint[axis] = std::ssize(*areas);
  return {footprint, footprint, [areas, axis](const Box& box) {
            return std::vector(areas->begin() + box[axis].begin, areas->begin() + box[axis].end);
          }};
}

}  // namespace

CellValues evaluate(const CellFactor& factor, const Field& field, const View& view) {
  using Rule = CellFactor::Rule;
  const auto values = [&](std::size_t i) { return cell_values(field.grid, view, view[factor.variables[i]]); };
  switch (factor.rule) {
    case Rule::value: return measure(field, view, factor.variables[0]);
    case Rule::inverse:
      return mapped(measure(field, view, factor.variables[0]), [](double value) { return 1 / value; });
    case Rule::cosine:
      return mapped(values(0), [](double degrees) {
        return cf::is_latitude(degrees) ? cf::cos_latitude(degrees) : std::nan("");
      });
    case Rule::formula: return layer_thicknesses(field, view, factor.levels);
    case Rule::corners: return corner_areas(values(0), values(1));
    case Rule::neighbours: {
      const auto last = view[factor.variables[0]].dimensions.rbegin();
      return neighbour_areas(values(0), values(1),
                             {field.grid.axis_of(last[1]).value(), field.grid.axis_of(last[0]).value()});
    }
    default: return mesh_areas(field, view, factor);
  }
}

}  // namespace eofkit::dataset
