#include "results/modes/pc_file.hpp"

#include <cmath>

#include "core/text.hpp"
#include "io/writer.hpp"
#include "results/axes/sample_axes.hpp"
#include "results/series_file.hpp"

namespace eofkit::results {

bool has_csv_suffix(const std::string& path) { return lower(path).ends_with(".csv"); }

void write_pcs_as_csv(const io::StagedFile& file, const PcSeries& series, const std::string& name,
                      const std::string& remark) {
  CsvTable table{series.timeline, series.field.member_dimensions};
  for (Index mode = 1; mode <= series.modes(); ++mode)
    table.header.push_back(mode == 1 && !name.empty() ? name : fmt::format("pc{}", mode));
  if (!remark.empty()) table.header.push_back("# " + remark);
  about(file.path(), [&] {
    const auto csv = create_csv_table(file, table);
    csv->write({0, std::ssize(series.timeline.samples)}, series.rows);
    csv->close();
  });
}

void write_projection(const io::StagedFile& file, const PcSeries& series, const ExplainedVariance& explained,
                      const Attributes& provenance) {
  const Index k = series.modes();
  const SampleAxes axes(series.field, series.timeline,
                        Naming({"mode", "pc", "variance", "variance_fraction", "total_variance"}));
  Variable pc = labelled(axes.variable("pc"), "coefficient of the saved eof", "1");
  pc.attributes.set("_FillValue", ValueType::float64, {cf::default_real_fill});
  std::vector<double> values = axes.arranged(series.rows, k);
  std::ranges::replace_if(
      values, [](double value) { return std::isnan(value); }, cf::default_real_fill);
  const auto per_mode = [&](const char* name) { return with_dimension({.name = name}, 0, "mode", k); };

  std::vector<HeldVariable> held = axes.coordinates();
  held.push_back(numbered("mode", "mode number", k));
  held.push_back({with_dimension(pc, pc.rank(), "mode", k), std::move(values)});
  held.push_back(
      {labelled(per_mode("variance"), "weighted variance that the mode explains", ""), explained.variances});
  held.push_back(
      {labelled(per_mode("variance_fraction"), "fraction of the total variance", "1"), explained.fractions});
  held.push_back(
      {labelled({.name = "total_variance"}, "weighted variance of the field", ""), {explained.total}});
  Schema schema{.attributes = provenance};
  schema.attributes.set("Conventions", "CF-1.11");
  schema.attributes.set("title",
                        "Projection of " + base_name(series.field.variable.name) + " on saved modes");
  for (const HeldVariable& one : held) schema.variables.push_back(one.variable);
  file.check_room(io::data_size(schema));
  about(file.path(), [&] {
    const auto writer = io::create_netcdf4(file.staging_path(), schema);
    for (const HeldVariable& one : held)
      writer->write(one.variable.name, whole(one.variable.shape), one.values);
    writer->close();
  });
}

}  // namespace eofkit::results
