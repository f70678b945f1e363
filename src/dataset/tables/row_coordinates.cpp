#include "dataset/tables/row_coordinates.hpp"

#include <map>

#include "cf/ranges.hpp"
#include "core/text.hpp"
#include "dataset/grid/extent.hpp"

namespace eofkit::dataset {
namespace {

constexpr int code_bits = 20;
/// Rows that fill less of their grid than this are scattered points, unless the grid is tiny.
constexpr double least_filling = 0.01;

/// Numbers the distinct values of a column as they appear, up to a limit.
class Codes {
 public:
  Index code_of(double value) {
    has_gaps_ = has_gaps_ || std::isnan(value);
    if (std::isnan(value) || is_full()) return 0;
    return codes_.emplace(value, std::ssize(codes_)).first->second;
  }
  [[nodiscard]] bool is_full() const { return codes_.size() >> code_bits != 0; }
  [[nodiscard]] bool has_gaps() const { return has_gaps_; }
  [[nodiscard]] std::vector<double> values() const {
    std::vector<double> sorted;
    for (const auto& [value, code] : codes_) sorted.push_back(value);
    return sorted;
  }

 private:
  std::map<double, Index> codes_;
  bool has_gaps_ = false;
};

/// Why the rows are no grid, or nothing. `cells` has a code for the place of each.
const char* obstacle_to_grid(const RowCoordinates& grid, std::vector<Index>& cells, bool lacks_some_levels) {
  const double size = real(std::max<Index>(1, std::ssize(grid.levels))) * real(std::ssize(grid.latitudes)) *
                      real(std::ssize(grid.longitudes));
  if (lacks_some_levels) return "some rows have no level";
  if (size > 1e4 && real(std::ssize(cells)) < least_filling * size) return "they are scattered";
  std::ranges::sort(cells);
  return std::ranges::adjacent_find(cells) != cells.end() ? "some lie at the same lat, lon and level"
                                                          : nullptr;
}

}  // namespace

Index RowCoordinates::cell_of(const RowRecord& record) const {
  const Index row =
      count_below(levels, record.level) * std::ssize(latitudes) + count_below(latitudes, record.latitude);
  return row * std::ssize(longitudes) + count_below(longitudes, record.longitude);
}

RowCoordinates survey_rows(const spec::Input& input, Index rows, PointSet& selected, Journal& journal) {
  const std::string& path = input.row_coordinates;
  const auto band = input.latitude ? cf::Interval(*input.latitude) : cf::Interval();
  const auto sector = input.longitude ? cf::Sector(*input.longitude) : cf::Sector();
  const auto layer = input.level ? input.level->widened() : cf::Interval();
  Extent all_latitudes;
  Extent all_longitudes;
  Extent all_levels;
  Codes latitudes;
  Codes longitudes;
  Codes levels;
  std::vector<Index> cells;
  CellMask mask({rows});
  const RowTableColumns columns = read_row_table(path, rows, [&](const RowRecord& record) {
    all_latitudes.add(record.latitude, band.contains(record.latitude));
    all_longitudes.add(record.longitude, sector.contains(record.longitude));
    all_levels.add(record.level, layer.contains(record.level));
    if (!band.contains(record.latitude) || (input.longitude && !sector.contains(record.longitude)) ||
        (input.level && !layer.contains(record.level)) ||
        selected.places(0, {record.row, record.row + 1}).empty())
      return;
    mask.add(record.row);
    cells.push_back(levels.code_of(record.level) << 2 * code_bits |
                    latitudes.code_of(record.latitude) << code_bits | longitudes.code_of(record.longitude));
  });
  if (!columns.unused.empty())
    journal.notice("{}: these columns are not used: {}.", path, join(columns.unused));
  about(path, [&] {
    if (input.latitude) all_latitudes.require_some(input.latitude->words, "the column lat");
    if (input.longitude) all_longitudes.require_some(input.longitude->words, "the column lon");
    if (input.level) all_levels.require_some(input.level->words, "the column level");
  });
  if (input.level) journal.info(describe_levels(levels.values(), ""));
  if (std::ssize(cells) < rows) selected.keep_cells(std::move(mask));

  RowCoordinates scattered{columns.has_thickness, !longitudes.values().empty()};
  if (!scattered.has_longitudes) return scattered;
  RowCoordinates grid{columns.has_thickness, true, levels.values(), latitudes.values(), longitudes.values()};
  const char* obstacle = longitudes.has_gaps() ? "some have no longitude"
                         : latitudes.is_full() || longitudes.is_full() || levels.is_full()
                             ? "they are scattered"
                             : obstacle_to_grid(grid, cells, levels.has_gaps() && !grid.levels.empty());
  if (obstacle == nullptr) return grid;
  journal.info("{}: the rows form no grid, since {}. Patterns go row by row.", path, obstacle);
  return scattered;
}

/// The table goes out in batches. An empty batch ends the stream, even after a fault.
void for_each_own_row(const parallel::Communicator& comm, const std::string& path, Index rows,
                      std::span<const Index> points,
                      const std::function<void(Index, const RowRecord&)>& visit) {
  constexpr Index batch_size = 64 * kibibyte;
  const std::vector<Index> order = ascending_order(points);
  std::vector<RowRecord> batch;
  const auto share_batch = [&] {
    comm.broadcast(batch);
    for (const RowRecord& record : batch) {
      const auto found = std::ranges::lower_bound(order, record.row, {}, [&](Index i) { return points[i]; });
      if (found != order.end() && points[*found] == record.row) visit(*found, record);
    }
    return !std::exchange(batch, {}).empty();
  };
  std::exception_ptr fault;
  if (comm.is_root()) {
    try {
      read_row_table(path, rows, [&](const RowRecord& record) {
        batch.push_back(record);
        if (std::ssize(batch) == batch_size) share_batch();
      });
    } catch (const Error&) {
      fault = std::current_exception();
    }
  }
  while (share_batch()) {
  }
  comm.share_fault(fault);
}

}  // namespace eofkit::dataset
