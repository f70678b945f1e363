// The values of a series, from the messages that hold them.
#pragma once

#include <list>
#include <mutex>

#include "io/formats/grib/grids/geometry.hpp"
#include "io/formats/grib/series.hpp"

namespace eofkit::io::grib {

using OpenBytes = std::function<std::shared_ptr<const ByteSource>(const std::string& name)>;

/// Whether any part of each of its maps can be read alone.
[[nodiscard]] bool is_plain(const Inventory& inventory, const Series& series);

class SeriesArray final : public Array {
 public:
  /// `shape` ends in the `grid_rank` dimensions of the grid. The others number the series' places.
  SeriesArray(std::shared_ptr<const Inventory> inventory, std::shared_ptr<const Series> series, Shape shape,
              Index grid_rank, OpenBytes open);

  void read(const Box& box, Destination values, Workspace& workspace) const override;
  void expect(std::span<const Box> boxes) const override;

 private:
  /// The part of each map that a box holds. A grid with one dimension is one row.
  struct Patch {
    Range rows;
    Range columns;
    [[nodiscard]] Index size() const { return rows.size() * columns.size(); }
  };

  [[nodiscard]] Patch patch_of(const Box& box) const;
  /// Null for those that are missing.
  [[nodiscard]] std::vector<const Map*> maps_in(const Box& box) const;
  /// The patch of each record in turn, or NaN for a negative one.
  void read_records(const Records& records, Patch patch, Destination values, Workspace& workspace) const;
  /// Within the message.
  [[nodiscard]] Range bytes_for(const Record& record, Patch patch) const;
  [[nodiscard]] bool is_in_order() const { return !scanning_.is_by_column && !scanning_.alternates; }
  void unpack_patch(const Record& record, Patch patch, Destination values, Workspace& workspace) const;
  void decode_whole(const Record& record, Patch patch, Destination values, Workspace& workspace) const;
  [[nodiscard]] std::shared_ptr<const ByteSource> source_of(Index file) const;

  std::shared_ptr<const Inventory> inventory_;
  std::shared_ptr<const Series> series_;
  Shape shape_;
  Index grid_rank_;
  Patch map_;
  Scanning scanning_;
  OpenBytes open_;
  mutable std::mutex mutex_;
  mutable std::list<std::pair<Index, std::shared_ptr<const ByteSource>>> sources_;  ///< The latest first.
};

}  // namespace eofkit::io::grib
