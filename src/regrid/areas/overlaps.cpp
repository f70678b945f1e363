#include "regrid/areas/overlaps.hpp"

#include <map>

namespace eofkit::regrid {

Overlaps::Overlaps(const Cells& cells, parallel::ThreadPool& pool) : cells_(cells) {
  if (!cells.are_boxes()) {
    index_polygons(pool);
    return;
  }
  areas_ = cells.areas();
  if (const Rectilinear* axes = cells.axes()) {
    const Numbering numbering(*axes);
    lattices_.emplace_back(Partition(Along::latitude, axes->latitude, numbering.row_stride),
                           Partition(Along::longitude, axes->longitude, numbering.column_stride));
  } else {
    index_rings();
  }
}

void Overlaps::index_rings() {
  using Owners = std::vector<Partition::Owner>;
  std::map<std::pair<double, double>, Owners> rings;
  for (Index cell = 0; cell < std::ssize(areas_); ++cell) {
    const LatLonBox box = cells_.box(cell);
    if (areas_[cell] > 0) rings[{box.latitudes.low, box.latitudes.high}].push_back({box.longitudes, cell});
  }
  Owners bands;
  for (auto& [parallels, ring] : rings) {
    const Span latitudes{parallels.first, parallels.second};
    bands.push_back({latitudes, std::ssize(bands)});
    lattices_.emplace_back(Partition(Along::latitude, Owners{{latitudes, 0}}),
                           Partition(Along::longitude, std::exchange(ring, {})));
  }
  bands_.emplace(Partition(Along::latitude, bands), Partition(Along::longitude, Owners{{{-180, 180}, 0}}));
}

void Overlaps::index_polygons(parallel::ThreadPool& pool) {
  const Index count = cells_.size();
  Polygon sample;
  std::vector<double> widths;
  for (Index cell = 0; cell < count; cell += count / 1009 + 1) {
    cells_.load(cell, sample);
    if (sample.area() > 0) widths.push_back(std::sqrt(sample.area()));
  }
  typical_width_ = lower_median(widths);

  areas_.resize(count);
  std::vector<std::vector<Extent>> found(pool.size());
  pool.share(count, [&](Range share, int worker) {
    Polygon polygon;
    ConvexParts parts;
    std::vector<Extent> extents;
    extents.reserve(share.size() + share.size() / 2);
    for (Index cell = share.begin; cell < share.end; ++cell) {
      cells_.load(cell, polygon);
      areas_[cell] = polygon.area();
      parts.assign(polygon);
      add_extents(parts, cell, typical_width_, extents);
    }
    found[worker] = std::move(extents);
  });
  for (std::size_t worker = 1; worker < found.size(); ++worker)
    append(found[0], std::exchange(found[worker], {}));
  tree_.emplace(std::move(found[0]));
}

void Overlaps::add_polygon_overlaps(const Polygon& polygon, Workspace& workspace, Row& overlaps) const {
  workspace.parts.assign(polygon);
  workspace.extents.clear();
  add_extents(workspace.parts, 0, typical_width_, workspace.extents);
  workspace.candidates.clear();
  for (const Extent& extent : workspace.extents) tree_->find(extent, workspace.candidates);
  workspace.candidates = sorted_distinct(std::move(workspace.candidates));
  // One polygon after another mostly meets the same cells, so those are kept, each in one slot.
  constexpr Index slots = 2039;
  workspace.cache.resize(slots);
  for (const Index cell : workspace.candidates) {
    Workspace::Loaded& loaded = workspace.cache[cell % slots];
    if (std::exchange(loaded.cell, cell) != cell) {
      cells_.load(cell, workspace.polygon);
      loaded.parts.assign(workspace.polygon);
    }
    overlaps.push_back({cell, workspace.parts.overlap(loaded.parts, workspace.clipping)});
  }
}

void Overlaps::drop_slivers(double area, Row& overlaps) const {
  merge_entries(overlaps);
  std::erase_if(overlaps, [&](const Entry& overlap) {
    return areas_[overlap.cell] == 0 ||
           overlap.value <= sliver_width * std::sqrt(std::min(area, areas_[overlap.cell]));
  });
}

void Overlaps::find(const Polygon& polygon, Workspace& workspace, Row& overlaps) const {
  if (tree_) {
    add_polygon_overlaps(polygon, workspace, overlaps);
  } else if (bands_) {
    workspace.bands.clear();
    bands_->add_overlaps(polygon, workspace.lattice, workspace.bands);
    merge_entries(workspace.bands);
    for (const Entry& band : workspace.bands)
      lattices_[band.cell].add_overlaps(polygon, workspace.lattice, overlaps);
  } else {
    lattices_[0].add_overlaps(polygon, workspace.lattice, overlaps);
  }
  drop_slivers(polygon.area(), overlaps);
}

void Overlaps::find(const LatLonBox& box, Workspace& workspace, Row& overlaps) const {
  if (bands_) {
    workspace.bands.clear();
    bands_->add_overlaps(box, workspace.bands);
    merge_entries(workspace.bands);
    for (const Entry& band : workspace.bands) lattices_[band.cell].add_overlaps(box, overlaps);
  } else {
    lattices_[0].add_overlaps(box, overlaps);
  }
  drop_slivers(box.area(), overlaps);
}

bool Overlaps::cover(Vector place, Workspace& workspace) const {
  const TangentPlane plane(place);
  workspace.dot.clear();
  for (const double third : {0, 1, 2})
    workspace.dot.add_corner(
        Place::of(plane.place_at(2 * place_tolerance, third * 120 * radians_per_degree)));
  workspace.dot.close({});
  workspace.near_dot.clear();
  find(workspace.dot, workspace, workspace.near_dot);
  return !workspace.near_dot.empty();
}

}  // namespace eofkit::regrid
