// Principal components alone: the outputs of `project`, and an index as CSV.
#pragma once

#include "dataset/catalog/field.hpp"
#include "io/bytes/staged_file.hpp"

namespace eofkit::results {

struct PcSeries {
  const dataset::Field& field;  ///< Whose samples they are made from.
  const dataset::Timeline& timeline;
  std::span<const double> rows;  ///< One for each sample, with NaN for missing.

  [[nodiscard]] Index modes() const { return std::ssize(rows) / std::ssize(timeline.samples); }
};

struct ExplainedVariance {
  std::vector<double> variances;
  std::vector<double> fractions;
  double total = 0;
};

/// For one rank, both. The columns are pc1, pc2 and so on, but the first has any `name` that is given. Any
/// `remark` ends the header line, in a cell of its own.
void write_pcs_as_csv(const io::StagedFile& file, const PcSeries& series, const std::string& name = {},
                      const std::string& remark = {});
void write_projection(const io::StagedFile& file, const PcSeries& series, const ExplainedVariance& explained,
                      const Attributes& provenance);

[[nodiscard]] bool has_csv_suffix(const std::string& path);

}  // namespace eofkit::results
