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

struct CsvTable {
  const dataset::Timeline& timeline;  ///< It must outlive the file.
  std::vector<std::string> member_dimensions;
  std::vector<std::string> header;  ///< After the time and the member.
  bool is_float32 = false;          ///< Then values are printed with no more digits than they have.
};

[[nodiscard]] std::unique_ptr<SeriesFile> create_csv_table(const io::StagedFile& file, const CsvTable& table);
[[nodiscard]] std::unique_ptr<SeriesFile> create_csv_series(const io::StagedFile& file, const SeriesSet& set);
[[nodiscard]] std::unique_ptr<SeriesFile> create_netcdf_series(const io::StagedFile& file,
                                                               const SeriesSet& set);

}  // namespace eofkit::results
