#include "dataset/grid/nearest_point.hpp"

#include "dataset/grid/horizontal_cells.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index batch_size = 64 * kibibyte;

/// None if no candidate has a place.
std::vector<Location> nearest_of(std::vector<Location> candidates, const Site& site) {
  const PointTree tree(std::move(candidates), 1);
  const std::vector<const Location*> nearest = tree.nearest(site.direction(), {0, 1});
  return nearest.empty() ? std::vector<Location>() : std::vector{*nearest[0]};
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
  std::vector<Location> own;  // The nearest of each batch, and rows that are not yet searched.
  if (field.rows.has_longitudes) {
    for_each_own_row(comm, field.input.row_coordinates, field.grid.axes[0].length, points,
                     [&](Index i, const RowRecord& record) {
                       own.push_back(Location::at(record.latitude, record.longitude, points[i]));
                       if (std::ssize(own) == batch_size) own = nearest_of(std::move(own), site);
                     });
  } else {
    comm.agree([&] {
      for (Index first = 0; first < std::ssize(points); first += batch_size) {
        const std::span batch = points.subspan(first, std::min(batch_size, std::ssize(points) - first));
        append(own, nearest_of(read_locations(field, batch), site));
      }
    });
  }
  std::vector<Location> all;
  for (const auto& of_rank : comm.all_gather(nearest_of(std::move(own), site))) append(all, of_rank);
  all = nearest_of(std::move(all), site);
  if (all.empty()) return {};
  return {all[0].place, kilometres_between(site, all[0]), all[0].latitude, all[0].longitude};
}

}  // namespace eofkit::dataset
