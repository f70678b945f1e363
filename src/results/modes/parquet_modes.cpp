// Modes as a folder of three Parquet tables.

#include <cmath>

#include "io/arrow/arrow.hpp"
#include "io/bytes/names.hpp"
#include "results/modes/modes_file.hpp"
#include "results/modes/pc_file.hpp"
#include "results/modes/point_columns.hpp"

namespace eofkit::results {
namespace {

using io::OutputColumn;

/// A row group has about this many values, and is gathered at once.
constexpr Index group_values = 256 * kibibyte;

std::unique_ptr<io::TableWriter> create_table(const io::StagedFile& folder, const char* name) {
  return io::arrow_for("Parquet").create_parquet(io::joined(folder.staging_path(), name));
}

void write_spectrum_table(const io::StagedFile& folder, const Analysis& analysis) {
  const methods::Modes& modes = analysis.modes;
  const methods::Spectrum& spectrum = modes.spectrum;
  std::vector<OutputColumn> columns;
  const auto add = [&](const char* name, const auto& values,
                       OutputColumn::Type type = OutputColumn::Type::float64) {
    columns.push_back({name, type, std::vector<double>(values.begin(), values.end())});
  };
  add("mode", offsets_of({1, modes.size() + 1}), OutputColumn::Type::integer);
  add("eigenvalue", modes.eigenvalues());
  add("variance_fraction", modes.variance_fractions());
  add("eigenvalue_error", spectrum.errors);
  add("effective_samples", spectrum.effective_samples);
  add("residual", spectrum.residuals);
  add("separated", spectrum.separated, OutputColumn::Type::boolean);
  if (modes.is_rotated()) add("unrotated_eigenvalue", spectrum.eigenvalues);
  Attributes attributes = analysis.provenance;
  if (spectrum.intervals.resamples > 0) {
    add("eigenvalue_interval_lower", spectrum.intervals.lower);
    add("eigenvalue_interval_upper", spectrum.intervals.upper);
    for (Attribute attribute : describe_intervals(spectrum.intervals)) {
      attribute.name.insert(0, "bootstrap_");
      attributes.set(std::move(attribute));
    }
  }
  attributes.set("total_variance", ValueType::float64, {modes.total_variance()});
  const auto writer = create_table(folder, "spectrum.parquet");
  writer->write(columns);
  writer->close(attributes);
}

void write_pc_table(const io::StagedFile& folder, const Analysis& analysis) {
  const std::vector<double> pcs = analysis.modes.pcs();
  const PcSeries series = {analysis.fields[0].source, analysis.sampling.samples(), pcs};
  const auto table = create_parquet_table(io::joined(folder.staging_path(), "pc.parquet"),
                                          table_of(series, "", analysis.provenance));
  table->write({0, std::ssize(series.timeline.samples)}, pcs);
  table->close();
}

/// For rank 0. Several variables share the columns, and have nulls in those of the others' coordinates.
class PatternTable {
 public:
  PatternTable(const io::StagedFile& folder, const Analysis& analysis)
      : analysis_(analysis), writer_(create_table(folder, "eof.parquet")) {
    if (analysis.fields.size() > 1) blank_.push_back({"variable", OutputColumn::Type::text});
    for (const transform::TransformedField& transformed : analysis.fields) {
      for (const OutputColumn& column : coordinates_.emplace_back(transformed.field()).at({})) {
        if (position_of(column) == std::ssize(blank_)) blank_.push_back(column);
      }
    }
    for (OutputColumn& column : blank_) headings_.push_back(column.name);
    if (analysis.fields[0].field().rows.has_longitudes) headings_.insert(headings_.end(), {"lat", "lon"});
    if (!analysis.fields[0].field().rows.levels.empty()) headings_.emplace_back("level");
    for (Index mode = 1; mode <= analysis.modes.size(); ++mode)
      headings_.push_back(fmt::format("eof{}", mode));
    for (auto name = headings_.begin(); name != headings_.end(); ++name) {
      while (std::find(headings_.begin(), name, *name) != name) *name += "_2";
    }
  }

  /// Each record is a point's number, and then its numbers in the columns that follow the grid's.
  void write(Index part, std::span<const double> records) {
    const Index width = 1 + std::ssize(headings_) - std::ssize(blank_);
    std::vector<Index> points;
    for (Index at = 0; at < std::ssize(records); at += width)
      points.push_back(static_cast<Index>(records[at]));
    const std::vector<Index> order = ascending_order(points);
    std::ranges::sort(points);

    std::vector<OutputColumn> columns = blank_;
    for (OutputColumn& column : coordinates_[part].at(points))
      columns[position_of(column)] = std::move(column);
    if (analysis_.fields.size() > 1) columns[0].texts.assign(points.size(), analysis_.fields[part].name());
    for (OutputColumn& column : columns)
      column.type == OutputColumn::Type::text ? column.texts.resize(points.size())
                                              : column.numbers.resize(points.size(), NAN);
    for (Index c = 1; c < width; ++c) {
      std::vector<double>& numbers = columns.emplace_back().numbers;
      for (const Index i : order) numbers.push_back(records[i * width + c]);
    }
    for (std::size_t c = 0; c < columns.size(); ++c) columns[c].name = headings_[c];
    writer_->write(columns);
  }

  void close() { writer_->close(analysis_.provenance); }

 private:
  [[nodiscard]] Index position_of(const OutputColumn& column) const {
    const auto is_it = [&](const OutputColumn& known) {
      return known.name == column.name && known.type == column.type;
    };
    return std::ranges::find_if(blank_, is_it) - blank_.begin();
  }

  const Analysis& analysis_;
  std::unique_ptr<io::TableWriter> writer_;
  std::vector<PointColumns> coordinates_;  ///< For each variable.
  std::vector<OutputColumn> blank_;        ///< The columns of those, without rows.
  std::vector<std::string> headings_;      ///< Of all columns.
};

/// Collective. The latitude, longitude and any level of each of this rank's rows of a bare matrix.
std::vector<std::vector<double>> row_places(const parallel::Communicator& comm, const dataset::Field& field,
                                            std::span<const Index> points) {
  if (!field.rows.has_longitudes) return {};
  std::vector<std::vector<double>> places(field.rows.levels.empty() ? 2 : 3,
                                          std::vector<double>(points.size()));
  dataset::for_each_own_row(comm, field.input.row_coordinates, field.grid.axes[0].length, points,
                            [&](Index i, const dataset::RowRecord& record) {
                              places[0][i] = record.latitude;
                              places[1][i] = record.longitude;
                              if (places.size() > 2) places[2][i] = record.level;
                            });
  return places;
}

/// Collective. Calls `write(records)` for stretches of the grid in turn, with every rank's points in them.
void gather_patterns(const parallel::Communicator& comm, const Analysis& analysis, Index number,
                     const std::function<void(std::span<const double>)>& write) {
  const methods::Modes& modes = analysis.modes;
  const methods::Part& part = modes.parts[number];
  const auto places = row_places(comm, analysis.fields[number].field(), part.points);
  const Index width = 1 + std::ssize(places) + modes.size();
  const Index stretch = ceil_div(group_values, width + 3);
  const double scale = 1 / std::sqrt(modes.degrees_of_freedom());
  const std::vector<Index> order = ascending_order(part.points);
  constexpr Index none = std::numeric_limits<Index>::max();
  std::vector<double> held;  // A stretch may have few points.
  for (auto next = order.begin();;) {
    const Index first = comm.reduced(next == order.end() ? none : part.points[*next], parallel::Reduce::min);
    if (first == none) break;
    const std::vector<double> own = comm.agree([&] {
      std::vector<Index> rows;
      for (; next != order.end() && part.points[*next] < first + stretch; ++next)
        rows.push_back(part.first_row + *next);
      std::vector<double> records(rows.size() * width);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        records[i * width] = real(part.points[rows[i] - part.first_row]);
        for (std::size_t c = 0; c < places.size(); ++c)
          records[i * width + 1 + c] = places[c][rows[i] - part.first_row];
      }
      std::vector<double> pattern(rows.size());
      for (Index mode = 0; mode < modes.size() && !rows.empty(); ++mode) {
        modes.projections.pick(rows, mode, pattern);
        for (std::size_t i = 0; i < rows.size(); ++i)
          records[(i + 1) * width - modes.size() + mode] = scale * pattern[i];
      }
      return records;
    });
    append(held, comm.concatenate(own));
    if (std::ssize(held) > group_values / 2) write(std::exchange(held, {}));
  }
  if (!held.empty()) write(held);
}

}  // namespace

Index write_tables(const parallel::Communicator& comm, const io::StagedFile* file, const Analysis& analysis,
                   const Journal& journal) {
  const auto on_root = [&](const std::function<void()>& work) {
    comm.from_root([&] { about(file->path(), work); });
  };
  journal.progress("writing");
  std::optional<PatternTable> patterns;
  on_root([&] {
    write_spectrum_table(*file, analysis);
    write_pc_table(*file, analysis);
    patterns.emplace(*file, analysis);
  });
  for (Index part = 0; part < std::ssize(analysis.fields); ++part) {
    gather_patterns(comm, analysis, part, [&](std::span<const double> records) {
      on_root([&] { patterns->write(part, records); });
    });
  }
  on_root([&] { patterns->close(); });
  return 1;
}

}  // namespace eofkit::results
