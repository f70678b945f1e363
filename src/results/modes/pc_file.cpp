#include "results/modes/pc_file.hpp"

#include "core/text.hpp"
#include "io/arrow/arrow.hpp"

namespace eofkit::results {

bool is_table_output(const std::string& path) {
  return lower(path).ends_with(".csv") || io::has_parquet_suffix(path);
}

SeriesTable table_of(const PcSeries& series, const std::string& name, const Attributes& provenance) {
  SeriesTable table{series.timeline, series.field.member_dimensions};
  table.provenance = provenance;
  for (const std::string& ending : series.endings) {
    for (Index mode = 1; mode <= series.modes(); ++mode)
      table.header.push_back((mode == 1 && !name.empty() ? name : fmt::format("pc{}", mode)) + ending);
  }
  return table;
}

void write_pcs_as_table(const io::StagedFile& file, const PcSeries& series, const Attributes& provenance,
                        const std::string& name, const std::string& remark) {
  SeriesTable table = table_of(series, name, provenance);
  if (!remark.empty() && !io::has_parquet_suffix(file.path())) table.header.push_back("# " + remark);
  about(file.path(), [&] {
    const auto output = create_series_table(file, table);
    output->write({0, std::ssize(series.timeline.samples)}, series.rows);
    output->close();
  });
}

}  // namespace eofkit::results
