// Modes as the plain matrices of an SVD.

#include <cmath>

#include "output/modes_file.hpp"
#include "output/root_writer.hpp"
#include "output/slab_gather.hpp"

namespace eofkit::output {
namespace {

/// A dataset with a row for each point, and where its columns stand in a gathered row.
struct RowDataset {
  const char* name;
  Range columns;
  bool is_matrix = false;
};

/// A gathered row holds U, the mean, √w and the terms.
std::vector<RowDataset> row_datasets(const Analysis& analysis) {
  const Index k = analysis.modes.size();
  const TermLayout& terms = analysis.terms;
  const auto one = [](Index column) { return Range{column, column + 1}; };
  std::vector<RowDataset> all = {{"U", {0, k}, true}, {"rowMeans", one(k)}, {"rowWeights", one(k + 1)}};
  if (terms.cycle.terms() > 0) all.push_back({"rowClimatology", {k + 2, k + 2 + terms.cycle.terms()}, true});
  if (terms.has_trend) all.push_back({"rowTrend", one(k + 2 + terms.trend_column())});
  if (terms.has_scale) all.push_back({"rowScale", one(k + 2 + terms.scale_column())});
  return all;
}

Schema describe(const Analysis& analysis) {
  const Index m = analysis.modes.total_points;
  const Index n = analysis.sampling.sample_count();
  const Index k = analysis.modes.size();
  Schema schema = {.variables = {{.name = "S", .shape = {k}},
                                 {.name = "V", .shape = {n, k}},
                                 {.name = "rowIndex", .type = ValueType::int64, .shape = {m}},
                                 {.name = "columnIndex", .type = ValueType::int64, .shape = {n}},
                                 {.name = "residual", .shape = {k}}},
                   .attributes = analysis.provenance};
  for (const auto& [name, columns, is_matrix] : row_datasets(analysis))
    schema.variables.push_back({.name = name, .shape = is_matrix ? Shape{m, columns.size()} : Shape{m}});
  return schema;
}

/// The gathered rows of some of a part's points, one after another.
void tabulate(const modes::Modes& modes, const modes::Part& part, std::span<const Index> own,
              std::span<double> rows) {
  const Index k = modes.size();
  const Index width = k + 2 + part.terms.cols();
  std::vector<Index> among_all;
  for (Index i = 0; i < std::ssize(own); ++i) {
    rows[i * width + k] = part.means[own[i]];
    rows[i * width + k + 1] = std::sqrt(part.weights[own[i]]);
    among_all.push_back(part.first_row + own[i]);
  }
  std::vector<double> column(own.size());
  for (Index j = 0; j < k; ++j) {
    modes.projections.pick(among_all, j, column);
    for (Index i = 0; i < std::ssize(own); ++i)
      rows[i * width + j] = rows[i * width + k + 1] * column[i] / modes.singular_values[j];
  }
  for (Index j = 0; j < part.terms.cols(); ++j) {
    part.terms.pick(own, j, column);
    for (Index i = 0; i < std::ssize(own); ++i) rows[i * width + k + 2 + j] = column[i];
  }
}

/// Writes gathered rows in order of their points, from row `first` on. `earlier_points` are those of the
/// grids before.
void write_rows(RootWriter& writer, const Analysis& analysis, std::span<const Index> points,
                Index earlier_points, std::span<const double> rows, Index first) {
  const std::vector<Index> order = ascending_order(points);
  const Index width = std::ssize(rows) / std::ssize(points);
  const Range place = {first, first + std::ssize(points)};
  std::vector<double> values;
  for (const auto& [name, columns, is_matrix] : row_datasets(analysis)) {
    values.clear();
    values.reserve(order.size() * columns.size());
    for (const Index i : order)
      std::ranges::copy(rows.subspan(i * width + columns.begin, columns.size()), std::back_inserter(values));
    writer.write(name, is_matrix ? Box{place, {0, columns.size()}} : Box{place}, values);
  }
  values.resize(order.size());
  std::ranges::transform(order, values.begin(), [&](Index i) { return real(earlier_points + points[i]); });
  writer.write("rowIndex", {place}, values);
}

/// The number of each sample's first step among those of all files.
std::vector<double> column_indices(const Analysis& analysis) {
  const dataset::Subject& subject = analysis.subjects[0];
  std::vector<double> indices(analysis.sampling.sample_count());
  for (Index step = subject.steps.size() - 1; step >= 0; --step) {
    const dataset::Sample& own = subject.steps.timeline.samples[step];
    if (const Index sample = analysis.sampling.roles()[step].sample; sample != dataset::StepRole::unused)
      indices[sample] = real(subject.source.files[own.file].first_step + own.step);
  }
  return indices;
}

}  // namespace

void write_matrices(const parallel::Communicator& comm, const storage::StagedFile* file,
                    const Analysis& analysis, const Journal& journal) {
  const modes::Modes& modes = analysis.modes;
  RootWriter writer(comm, file, storage::create_hdf5, [&] { return describe(analysis); });
  writer.attempt([&] {
    writer.write("columnIndex", column_indices(analysis));
    writer.write("S", modes.singular_values);
    writer.write("V", linalg::row_major(modes.right));
    writer.write("residual", modes.spectrum.residuals);
  });

  const Index width = modes.size() + 2 + analysis.terms.size();
  const Index slab_points = ceil_div(2 * mebibyte / bytes_of<double>, width);
  Index written = 0;
  Index earlier_points = 0;
  for (std::size_t number = 0; number < modes.parts.size(); ++number) {
    const modes::Part& part = modes.parts[number];
    const Index grid_points = volume(analysis.subjects[number].field().grid.shape());
    SlabGather gather(comm, part.points);
    for (Index first = 0; first < grid_points; first += slab_points) {
      journal.progress("writing", real(first) / real(grid_points));
      gather.select({first, first + slab_points});
      std::vector<double> own(gather.own().size() * width);
      writer.guard([&] { tabulate(modes, part, gather.own(), own); });
      const std::span<const double> rows = gather.gather(own);
      if (!rows.empty())
        writer.attempt([&] { write_rows(writer, analysis, gather.points(), earlier_points, rows, written); });
      written += std::ssize(gather.points());
      writer.check();
    }
    earlier_points += grid_points;
  }
  writer.close();
}

}  // namespace eofkit::output
