#include "regrid/areas/conservative.hpp"

#include <tuple>

#include "regrid/areas/overlaps.hpp"

namespace eofkit::regrid {
namespace {

SparseRows shares_along(Along axis, const Intervals& source, const Intervals& target) {
  const Partition partition(axis, source);
  SparseRows rows;
  for (Index i = 0; i < std::ssize(target.centres); ++i) {
    Row row;
    partition.for_each_overlap(span_of(target, i), [&](Index entry, double size) {
      row.push_back({entry, size});
    });
    merge_entries(row);
    const double whole = size_of(axis, span_of(target, i));
    // At a pole the sine hardly changes, so there a sliver is measured against the cell.
    const double sliver = std::min(sliver_width, 1e-9 * whole);
    for (Entry& entry : row) entry.value = entry.value > sliver ? entry.value / whole : 0;
    append_row(rows, row);
  }
  return rows;
}

/// Axes are the cheapest to index, and then boxes. Between two of a kind, the smaller is.
bool is_better_indexed(const Cells& one, const Cells& other) {
  const auto cost = [](const Cells& cells) {
    return std::tuple(cells.axes() == nullptr, !cells.are_boxes(), cells.size());
  };
  return cost(one) <= cost(other);
}

}  // namespace

Separable conservative_weights(const Rectilinear& source, const Rectilinear& target) {
  Separable weights;
  weights.latitude = shares_along(Along::latitude, source.latitude, target.latitude);
  weights.longitude = shares_along(Along::longitude, source.longitude, target.longitude);
  return weights;
}

SparseRows conservative_weights(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                const Cells& source, const Cells& target) {
  const bool is_source_indexed = is_better_indexed(source, target);
  const Cells& shared_out = is_source_indexed ? target : source;
  std::optional<Overlaps> index;
  comm.agree([&] { index.emplace(is_source_indexed ? source : target, pool); });
  const auto make_row = [&, workspace = Overlaps::Workspace(), polygon = Polygon()](Index cell,
                                                                                    Row& row) mutable {
    double area = 0;
    if (shared_out.are_boxes()) {
      const LatLonBox box = shared_out.box(cell);
      index->find(box, workspace, row);
      area = box.area();
    } else {
      shared_out.load(cell, polygon);
      index->find(polygon, workspace, row);
      area = polygon.area();
    }
    for (Entry& entry : row) entry.value /= is_source_indexed ? area : index->area(entry.cell);
  };
  SparseRows rows = make_rows(comm, pool, shared_out.size(), make_row);
  index.reset();
  if (is_source_indexed) return rows;
  return comm.agree([&] { return transposed(rows, target.size()); });
}

}  // namespace eofkit::regrid
