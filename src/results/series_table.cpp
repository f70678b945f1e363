#include <cmath>

#include "core/text.hpp"
#include "io/arrow/arrow.hpp"
#include "io/bytes/posix_file.hpp"
#include "results/axes/map_axes.hpp"
#include "results/series_file.hpp"

namespace eofkit::results {
namespace {

/// A spreadsheet runs a cell that starts like a formula, and turns one that looks like a number or a date
/// into that. An apostrophe keeps it text.
std::string as_cell(std::string text) {
  const bool is_formula = std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos;
  if (is_formula || text.find_first_not_of("0123456789 .,:/%+-eE") == std::string::npos)
    text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::vector<std::string> column_names(const SeriesSet& set) {
  if (set.stations.empty()) return {base_name(set.field.variable.name)};
  std::vector<std::string> names;
  for (const dataset::Site& station : set.stations) names.push_back(station.name);
  for (const Index axis : set.layer_axes) {
    const std::vector<double> labels = read_labels(set.field, axis);
    if (labels.size() == 1) continue;
    for (const std::string& name : std::exchange(names, {})) {
      for (const double label : labels)
        names.push_back(
            fmt::format("{} {}={:.7g}", name, base_name(set.field.grid.axes[axis].dimension), label));
    }
  }
  return names;
}

class CsvSeries final : public SeriesFile {
 public:
  CsvSeries(const io::StagedFile& file, const SeriesTable& table)
      : file_(file.staging_path(), io::PosixFile::Access::write),
        table_(table),
        has_clock_(table.has_clock()),
        text_(table.time_heading()) {
    for (const std::string& dimension : table.member_dimensions) text_ += "," + as_cell(base_name(dimension));
    for (const std::string& name : table.header) text_ += "," + as_cell(name);
    text_ += '\n';
  }

  void write(Range samples, std::span<const double> rows) override {
    const Index width = std::ssize(rows) / samples.size();
    for (Index i = 0; i < samples.size(); ++i) {
      const dataset::Sample& sample = table_.timeline.samples[samples.begin + i];
      text_ += table_.time_of(sample, has_clock_);
      const std::vector<std::string> labels = table_.timeline.labels_of(sample.member);
      for (std::size_t d = 0; d < labels.size(); ++d)
        text_ += "," + (table_.timeline.has_names(d) ? as_cell(labels[d]) : labels[d]);
      for (const double value : rows.subspan(i * width, width))
        text_ += std::isnan(value)   ? ",NaN"
                 : table_.is_float32 ? fmt::format(",{}", static_cast<float>(value))
                                     : fmt::format(",{}", value);
      text_ += '\n';
      if (std::ssize(text_) > 256 * kibibyte) flush();
    }
  }

  void close() override {
    flush();
    file_.close();
  }

 private:
  void flush() {
    file_.write(written_, std::as_bytes(std::span(text_)));
    written_ += std::ssize(text_);
    text_.clear();
  }

  io::PosixFile file_;
  SeriesTable table_;
  bool has_clock_;
  std::string text_;
  Index written_ = 0;
};

}  // namespace

Index SeriesTable::milliseconds_of(const dataset::Sample& sample) const {
  const double half = sample.instant - sample.middle;
  const bool is_stamped_at_end = timeline.has_bounds && sample.value >= sample.upper_bound;
  const double instant =
      is_stamped_at_end && 2 * half > cf::seconds_per_day - 1 ? sample.middle - half : sample.instant;
  const bool is_fast = timeline.samples.size() > timeline.members.size() && timeline.usual_step < 60;
  return is_fast ? std::llround(1000 * instant) : 1000 * std::llround(instant);
}

bool SeriesTable::has_clock() const {
  return std::ranges::any_of(timeline.samples, [&](const dataset::Sample& sample) {
    return milliseconds_of(sample) % 86'400'000 != 0;
  });
}

std::string SeriesTable::time_of(const dataset::Sample& sample, bool with_clock) const {
  if (!timeline.calendar) return fmt::format("{}", timeline.has_values ? sample.value : sample.instant);
  const Index milliseconds = milliseconds_of(sample);
  const Index seconds = cf::floor_div(milliseconds, 1000);
  const Index clock = seconds - cf::floor_div(seconds, 86400) * 86400;
  std::string date = cf::format_instant(*timeline.calendar, real(seconds - clock));
  if (!with_clock) return date;
  const Index rest = milliseconds - 1000 * seconds;
  return fmt::format("{}T{:02}:{:02}:{:02}{}", date, clock / 3600, clock / 60 % 60, clock % 60,
                     rest == 0 ? "" : fmt::format(".{:03}", rest));
}

std::unique_ptr<SeriesFile> create_table_series(const io::StagedFile& file, const SeriesSet& set) {
  const bool is_float32 =
      !set.stations.empty() && std::ranges::all_of(set.field.files, [](const dataset::SourceFile& source) {
        return source.type == ValueType::float32 && source.encoding.packing == cf::Packing();
      });
  return create_series_table(
      file, {set.field.timeline, set.field.member_dimensions, column_names(set), is_float32, set.provenance});
}

std::unique_ptr<SeriesFile> create_series_table(const io::StagedFile& file, const SeriesTable& table) {
  if (io::has_parquet_suffix(file.path())) return create_parquet_table(file.staging_path(), table);
  return std::make_unique<CsvSeries>(file, table);
}

}  // namespace eofkit::results
