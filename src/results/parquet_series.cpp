#include <cmath>
#include <set>

#include "core/text.hpp"
#include "io/arrow/arrow.hpp"
#include "results/series_file.hpp"

namespace eofkit::results {
namespace {

using ColumnType = io::OutputColumn::Type;

constexpr cf::Calendar timestamps = cf::Calendar::proleptic_gregorian;
/// What the footer holds for a column of a row group, until the file is closed.
constexpr double footer_bytes = 1024;

/// A few MiB, or with many series the number at which a group and the footer take the same.
Index rows_in_group(Index samples, Index series) {
  const auto balanced = static_cast<Index>(std::sqrt(real(samples) * footer_bytes / 8));
  return std::min(samples, std::max(balanced, 256 * kibibyte / series));
}

/// A timestamp cannot say 30 February, so the dates of some calendars are text.
ColumnType time_type(const dataset::Timeline& timeline) {
  if (!timeline.calendar) return timeline.has_values ? ColumnType::float64 : ColumnType::integer;
  const auto has_timestamp = [&](const dataset::Sample& sample) {
    const cf::Date date = cf::date_at(*timeline.calendar, sample.instant);
    return date.year >= 1 && date.year <= 9999 &&
           (timeline.calendar == timestamps || timeline.calendar == cf::Calendar::no_leap ||
            (timeline.calendar == cf::Calendar::standard && date.year > 1582));
  };
  return std::ranges::all_of(timeline.samples, has_timestamp) ? ColumnType::instant : ColumnType::text;
}

class ParquetSeries final : public SeriesFile {
 public:
  ParquetSeries(const std::string& path, const SeriesTable& table)
      : writer_(io::arrow_for("Parquet").create_parquet(path)),
        table_(table),
        has_clock_(table.has_clock()),
        group_rows_(rows_in_group(std::ssize(table.timeline.samples), std::ssize(table.header))) {
    std::set<std::string> taken;  // Spark refuses names that differ only in case.
    const auto add = [&](std::string name, ColumnType type) {
      while (!taken.insert(lower(name)).second) name += "_2";
      columns_.push_back({.name = std::move(name), .type = type});
      columns_.back().numbers.reserve(group_rows_);
    };
    add(table.time_heading(), time_type(table.timeline));
    for (const std::string& dimension : table.member_dimensions)
      add(base_name(dimension),
          table.timeline.has_names(columns_.size() - 1) ? ColumnType::text : ColumnType::float64);
    for (const std::string& name : table.header)
      add(name, table.is_float32 ? ColumnType::float32 : ColumnType::float64);
  }

  void write(Range samples, std::span<const double> rows) override {
    const Index width = std::ssize(table_.header);
    for (Index i = 0; i < samples.size(); ++i) {
      if (held_rows_++ == group_rows_) flush();
      const dataset::Sample& sample = table_.timeline.samples[samples.begin + i];
      add_time(sample);
      auto column = columns_.begin();
      for (const double label : table_.timeline.members[sample.member]) {
        const Index axis = column++ - columns_.begin();
        if (column->type != ColumnType::text) column->numbers.push_back(label);
        if (column->type == ColumnType::text)
          column->texts.push_back(table_.timeline.labels_of(sample.member)[axis]);
      }
      for (const double value : rows.subspan(i * width, width)) (++column)->numbers.push_back(value);
    }
  }

  void close() override {
    flush();
    if (const auto calendar = table_.timeline.calendar)
      table_.provenance.set("calendar", std::string(cf::name_of(*calendar)));
    writer_->close(table_.provenance);
  }

 private:
  void add_time(const dataset::Sample& sample) {
    const dataset::Timeline& timeline = table_.timeline;
    io::OutputColumn& time = columns_[0];
    if (!timeline.calendar)
      return time.numbers.push_back(timeline.has_values ? sample.value : sample.instant);
    if (time.type == ColumnType::text) return time.texts.push_back(table_.time_of(sample, has_clock_));
    const Index milliseconds = table_.milliseconds_of(sample);
    const Index seconds = cf::floor_div(milliseconds, 1000);
    const double since_1970 = cf::same_date(real(seconds), *timeline.calendar, timestamps) -
                              real(cf::day_number(timestamps, {1970, 1, 1})) * cf::seconds_per_day;
    time.numbers.push_back(since_1970 + real(milliseconds - 1000 * seconds) / 1000);
  }

  void flush() {
    writer_->write(columns_);
    for (io::OutputColumn& column : columns_) {
      column.numbers.clear();
      column.texts.clear();
    }
    held_rows_ -= group_rows_;
  }

  std::unique_ptr<io::TableWriter> writer_;
  SeriesTable table_;
  bool has_clock_;
  Index group_rows_;
  Index held_rows_ = 0;
  std::vector<io::OutputColumn> columns_;
};

}  // namespace

double parquet_series_bytes(Index samples, Index series) {
  const Index rows = rows_in_group(samples, series);
  return real(8 * mebibyte) +
         real(series + 2) * (8 * real(rows) + footer_bytes * real(ceil_div(samples, rows) + 1));
}

std::unique_ptr<SeriesFile> create_parquet_table(const std::string& path, const SeriesTable& table) {
  return std::make_unique<ParquetSeries>(path, table);
}

}  // namespace eofkit::results
