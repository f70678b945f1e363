// Principal components alone, as a table.
#pragma once

#include "results/series_file.hpp"

namespace eofkit::results {

struct PcSeries {
  const dataset::Field& field;  ///< Whose samples they are made from.
  const dataset::Timeline& timeline;
  std::span<const double> rows;  ///< One for each sample, with NaN for missing.
  /// Of the names of a mode's series. A row has all modes for each of them in turn.
  std::vector<std::string> endings = {""};

  [[nodiscard]] Index modes() const {
    return std::ssize(rows) / std::ssize(timeline.samples) / std::ssize(endings);
  }
};

/// The columns are pc1, pc2 and so on, with their endings, but the first has any `name` that is given.
[[nodiscard]] SeriesTable table_of(const PcSeries& series, const std::string& name,
                                   const Attributes& provenance);

/// For one rank. In CSV, any `remark` ends the header line, in a cell of its own.
void write_pcs_as_table(const io::StagedFile& file, const PcSeries& series, const Attributes& provenance,
                        const std::string& name = {}, const std::string& remark = {});

/// Whether it is named as CSV or Parquet.
[[nodiscard]] bool is_table_output(const std::string& path);

}  // namespace eofkit::results
