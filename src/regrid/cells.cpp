#include "regrid/cells.hpp"

namespace eofkit::regrid {
namespace {

/// Blanks the entries that have no centre, and those that hold as many `repeats` as they have cells.
void blank_entries(Intervals& axis, const std::vector<Index>& repeats, Index cells_in_each) {
  for (std::size_t i = 0; i < repeats.size(); ++i) {
    if (repeats[i] < cells_in_each && !std::isnan(axis.centres[i])) continue;
    axis.centres[i] = axis.bounds[2 * i] = axis.bounds[2 * i + 1] = NAN;
  }
}

Rectilinear without_repeats(Rectilinear axes, std::span<const Index> repeats) {
  const Numbering numbering(axes);
  std::vector<Index> in_rows(numbering.rows);
  std::vector<Index> in_columns(numbering.columns);
  for (const Index cell : repeats) {
    ++in_rows[numbering.row(cell)];
    ++in_columns[numbering.column(cell)];
  }
  blank_entries(axes.latitude, in_rows, numbering.columns);
  blank_entries(axes.longitude, in_columns, numbering.rows);
  return axes;
}

}  // namespace

Cells::Cells(const Mesh& mesh, Repeats repeats) : mesh_(mesh), polygons_(std::get_if<Polygons>(&mesh.cells)) {
  const auto dropped = repeats == Repeats::dropped ? std::span(mesh.repeats) : std::span<const Index>();
  if (polygons_ == nullptr) {
    axes_ = without_repeats(std::get<Rectilinear>(mesh.cells), dropped);
  } else if (!dropped.empty()) {
    is_dropped_.resize(size());
    for (const Index cell : dropped) is_dropped_[cell] = true;
  }
}

Place Cells::centre(Index cell) const {
  if (!axes_) return {polygons_->latitudes[cell], polygons_->longitudes[cell]};
  const Numbering numbering(*axes_);
  return {axes_->latitude.centres[numbering.row(cell)], axes_->longitude.centres[numbering.column(cell)]};
}

Place Cells::corner(Index cell, Index number) const {
  const Index position = cell * polygons_->corners + number;
  return {polygons_->corner_latitudes[position], polygons_->corner_longitudes[position]};
}

double Cells::radius(Index cell) const {
  const Vector middle = centre(cell).direction();
  double farthest = 0;
  for (Index i = 0; i < polygons_->corners; ++i) {
    const Place place = corner(cell, i);
    if (place.exists()) farthest = std::max(farthest, length(place.direction() - middle));
  }
  return farthest;
}

LatLonBox Cells::box(Index cell) const {
  if (!counts(cell)) return {};
  if (axes_) {
    const Numbering numbering(*axes_);
    return {span_of(axes_->latitude, numbering.row(cell)), span_of(axes_->longitude, numbering.column(cell))};
  }
  const double middle = centre(cell).longitude;
  Span latitudes{HUGE_VAL, -HUGE_VAL};
  Span longitudes = latitudes;
  for (Index i = 0; i < polygons_->corners; ++i) {
    const Place place = corner(cell, i);
    if (!place.exists()) continue;
    // To the nearest even number of turns at a tie, so that a cell may reach right round.
    const double longitude = place.longitude - 360 * std::nearbyint((place.longitude - middle) / 360);
    latitudes = {std::min(latitudes.low, place.latitude), std::max(latitudes.high, place.latitude)};
    longitudes = {std::min(longitudes.low, longitude), std::max(longitudes.high, longitude)};
  }
  return latitudes.is_empty() ? LatLonBox() : LatLonBox{latitudes, longitudes};
}

void Cells::load(Index cell, Polygon& polygon) const {
  polygon.clear();
  if (!counts(cell)) return;
  for (Index i = 0; i < polygons_->corners; ++i) polygon.add_corner(corner(cell, i));
  polygon.close(centre(cell));
}

std::vector<double> Cells::areas() const {
  std::vector<double> all(size());
  if (axes_) {
    const Numbering numbering(*axes_);
    std::vector<double> widths;
    for (Index column = 0; column < numbering.columns; ++column)
      widths.push_back(size_of(Along::longitude, span_of(axes_->longitude, column)));
    for (Index row = 0; row < numbering.rows; ++row) {
      const double height = size_of(Along::latitude, span_of(axes_->latitude, row));
      for (Index column = 0; column < numbering.columns; ++column)
        all[numbering.cell(row, column)] = height * widths[column];
    }
    return all;
  }
  Polygon polygon;
  for (Index cell = 0; cell < std::ssize(all); ++cell) {
    if (!are_boxes()) load(cell, polygon);
    all[cell] = are_boxes() ? box(cell).area() : polygon.area();
  }
  return all;
}

}  // namespace eofkit::regrid
