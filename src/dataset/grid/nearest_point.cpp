#include "dataset/grid/nearest_point.hpp"

#include "dataset/grid/surface.hpp"

namespace eofkit::dataset {
namespace {

std::vector<double> coordinates_at(const Field& field, cf::Role role, std::span<const Index> points) {
  std::vector<double> values(points.size());
  read_coordinate(field, role, points, [&](Index i, double degrees) { values[i] = degrees; });
  return values;
}

bool is_nearer(const NearestPoint& a, const NearestPoint& b) {
  // To the metre, so that rounding does not choose between points that are equally far.
  return std::pair(std::round(1e3 * a.kilometres), a.point) <
         std::pair(std::round(1e3 * b.kilometres), b.point);
}

}  // namespace

void require_places(const Field& field, std::string_view option) {
  const Grid& grid = field.grid;
  if (field.rows.has_longitudes || ((grid.axis_for(cf::Role::latitude) || !grid.latitude.empty()) &&
                                    (grid.axis_for(cf::Role::longitude) || !grid.longitude.empty())))
    return;
  throw input_error(
      "{} has no latitudes and longitudes, which {} needs. Give them with <grid> or <row-coords>.",
      field.subject(), option);
}

NearestPoint nearest_point(const parallel::Communicator& comm, const Field& field,
                           std::span<const Index> points, const Site& site) {
  NearestPoint nearest;
  const auto consider = [&](Index point, double latitude, double longitude) {
    const NearestPoint candidate = {
        point, kilometres_between(site, {cf::Vector::at(latitude, longitude), latitude, longitude}), latitude,
        longitude};
    if (!std::isnan(candidate.kilometres) && is_nearer(candidate, nearest)) nearest = candidate;
  };
  if (field.rows.has_longitudes) {
    for_each_own_row(
        comm, field.input.row_coordinates, field.grid.axes[0].length, points,
        [&](Index i, const RowRecord& record) { consider(points[i], record.latitude, record.longitude); });
  } else {
    comm.agree([&] {
      constexpr Index batch_size = 64 * kibibyte;
      for (Index first = 0; first < std::ssize(points); first += batch_size) {
        const std::span batch = points.subspan(first, std::min(batch_size, std::ssize(points) - first));
        const std::vector<double> north = coordinates_at(field, cf::Role::latitude, batch);
        const std::vector<double> east = coordinates_at(field, cf::Role::longitude, batch);
        for (std::size_t i = 0; i < batch.size(); ++i) consider(batch[i], north[i], east[i]);
      }
    });
  }
  return std::ranges::min(comm.all_gather(nearest), is_nearer);
}

}  // namespace eofkit::dataset
