// Files of time series. docs/queries.md describes both formats.
#pragma once

#include "dataset/catalog/field.hpp"
#include "dataset/tables/sites.hpp"
#include "io/bytes/staged_file.hpp"

namespace eofkit::results {

/// Either one series, or one for each layer of each station.
struct SeriesSet {
  const dataset::Field& field;
  std::vector<dataset::Site> stations;  ///< With the place of the cell that stands for each. None for a mean.
  std::vector<Index> layer_axes;        ///< Those of the grid that are not horizontal.
  Attributes provenance;
};

/// For one rank. Errors give the cause; the caller adds the file's name.
class SeriesFile {
 public:
  virtual ~SeriesFile() = default;

  /// A row for each of the next samples, with NaN for missing. An ensemble's samples come all at once.
  virtual void write(Range samples, std::span<const double> rows) = 0;
  virtual void close() = 0;
};

struct SeriesTable {
  const dataset::Timeline& timeline;  ///< It must outlive the file.
  std::vector<std::string> member_dimensions;
  std::vector<std::string> header;  ///< After the time and the member.
  bool is_float32 = false;          ///< Then values are written with no more digits than they have.
  Attributes provenance;            ///< For Parquet.

  /// "time", or without times "sample".
  [[nodiscard]] const char* time_heading() const {
    return timeline.calendar || timeline.has_values ? "time" : "sample";
  }
  /// Rounded to the second, unless steps are under a minute. A table has no bounds, so a mean of a day or
  /// more that is stamped at its end, on the first day of the next period, is dated at its start.
  [[nodiscard]] Index milliseconds_of(const dataset::Sample& sample) const;
  /// Whether any of those is not at midnight.
  [[nodiscard]] bool has_clock() const;
  /// As ISO 8601, or a plain number.
  [[nodiscard]] std::string time_of(const dataset::Sample& sample, bool with_clock) const;
};

/// What writing a table of this size as Parquet holds.
[[nodiscard]] double parquet_series_bytes(Index samples, Index series);
[[nodiscard]] std::unique_ptr<SeriesFile> create_parquet_table(const std::string& path,
                                                               const SeriesTable& table);
/// These two write CSV or Parquet, by the file's name.
[[nodiscard]] std::unique_ptr<SeriesFile> create_series_table(const io::StagedFile& file,
                                                              const SeriesTable& table);
[[nodiscard]] std::unique_ptr<SeriesFile> create_table_series(const io::StagedFile& file,
                                                              const SeriesSet& set);
[[nodiscard]] std::unique_ptr<SeriesFile> create_netcdf_series(const io::StagedFile& file,
                                                               const SeriesSet& set);

}  // namespace eofkit::results
