#include "dataset/cell_factors.hpp"

#include <cmath>

#include "cf/cell_geometry.hpp"
#include "cf/sphere.hpp"
#include "dataset/values.hpp"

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

CellValues measure(const Field& field, View view, const std::string& name) {
  const Variable source = view[name];
  const auto time = source.axis_of(field.variable.dimensions[field.sample_axis.position]);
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
    take(std::move(mean).result(), {offsets_of({0, volume(box)})}, values);
  };
  view.put(without_axis(decoded(source), *time),
           [mean_over_samples] { return make_array(mean_over_samples); });
  return cell_values(field.grid, view, view[name]);
}

std::vector<Vector> places_in(const CellValues& latitudes, const CellValues& longitudes, const Box& box) {
  const std::vector<double> north = latitudes.read(box);
  const std::vector<double> east = longitudes.read(box);
  std::vector<Vector> places(north.size());
  std::ranges::transform(north, east, places.begin(), Vector::at);
  return places;
}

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
          wider[axis] = intersect({box[axis].begin - 1, box[axis].end + 1}, {0, latitudes.footprint[axis]});
        const std::vector<Vector> places = places_in(latitudes, longitudes, wider);
        const Shape strides = strides_of(shape_of(wider));
        std::vector<double> areas(volume(box));
        for (Index cell = 0; cell < std::ssize(areas); ++cell) {
          const Index at = position_in(wider, box, cell);
          const auto beside = [&](Index axis) {
            const Index index = at / strides[axis] % wider[axis].size();
            return std::array{index > 0 ? places[at - strides[axis]] : Vector{NAN},
                              index + 1 < wider[axis].size() ? places[at + strides[axis]] : Vector{NAN}};
          };
          areas[cell] = cf::area_between(places[at], beside(axes[0]), beside(axes[1]));
        }
        return areas;
      }};
}

/// UGRID. The nodes are held whole, and the faces streamed.
CellValues mesh_areas(const Field& field, const View& view, const CellFactor& factor) {
  const bool on_nodes = factor.rule == CellFactor::Rule::mesh_nodes;
  const Variable& node_latitudes = view[factor.variables[0]];
  const Variable& faces = view[factor.variables[2]];
  const Index face_axis = faces.shape[0] >= faces.shape[1] || field.grid.axis_of(faces.dimensions[0]) ? 0 : 1;
  const std::vector<double> north = view.values(node_latitudes);
  const std::vector<double> east = view.values(view[factor.variables[1]]);
  const std::vector<double> start = faces.attributes.numbers("start_index");
  const auto areas =
      std::make_shared<std::vector<double>>(on_nodes ? std::ssize(north) : faces.shape[face_axis]);

  const auto array = view.open(faces.name);
  const Index most_nodes = faces.shape[1 - face_axis];
  const BlockGrid blocks(faces.shape, with<Index>({most_nodes}, face_axis, 64 * kibibyte));
  for (Index block = 0; block < blocks.count(); ++block) {
    const Box box = blocks.box(block);
    const Shape strides = strides_of(shape_of(box));
    const std::vector<double> numbers = read_values(*array, faces, box);
    for (Index face = 0; face < box[face_axis].size(); ++face) {
      std::vector<Index> nodes;
      std::vector<Vector> corners;
      for (Index i = 0; i < most_nodes; ++i) {
        const double node =
            numbers[face * strides[face_axis] + i * strides[1 - face_axis]] - (start.empty() ? 0 : start[0]);
        if (node >= real(std::ssize(north)))
          throw input_error("{} names the node {:g}, which is not there. Check its start_index.", faces.name,
                            node);
        if (!(node >= 0)) continue;
        nodes.push_back(static_cast<Index>(node));
        corners.push_back(Vector::at(north[nodes.back()], east[nodes.back()]));
      }
      const double area = cf::polygon_area(corners);
      if (!on_nodes) nodes = {box[face_axis].begin + face};
      for (const Index owner : nodes) (*areas)[owner] += area / real(std::ssize(nodes));
    }
  }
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
