// Modes as the plain matrices of an SVD.

#include <cmath>
#include <numeric>

#include "results/modes/modes_file.hpp"
#include "results/writers/slab_exchange.hpp"

namespace eofkit::results {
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

std::vector<Variable> row_variables(const Analysis& analysis) {
  const Index m = analysis.modes.total_points;
  std::vector<Variable> variables = {{.name = "rowIndex", .type = ValueType::int64, .shape = {m}}};
  for (const auto& [name, columns, is_matrix] : row_datasets(analysis))
    variables.push_back({.name = name, .shape = is_matrix ? Shape{m, columns.size()} : Shape{m}});
  return variables;
}

/// The gathered rows of some of a part's points.
void tabulate(const methods::Modes& modes, const methods::Part& part, std::span<const Index> own,
              linalg::View rows) {
  const Index k = modes.size();
  std::vector<Index> among_all;
  for (Index i = 0; i < rows.rows; ++i) {
    rows(i, k) = part.means[own[i]];
    rows(i, k + 1) = std::sqrt(part.weights[own[i]]);
    among_all.push_back(part.first_row + own[i]);
  }
  for (Index j = 0; j < k; ++j) {
    modes.projections.pick(among_all, j, rows.col(j));
    for (Index i = 0; i < rows.rows; ++i) rows(i, j) = rows(i, k + 1) * rows(i, j) / modes.singular_values[j];
  }
  for (Index j = 0; j < part.terms.cols(); ++j) part.terms.pick(own, j, rows.col(k + 2 + j));
}

/// Writes those of a slab's rows that are present, from row `first` on. The slab starts at the point
/// `first_point`.
void write_rows(SharedOutput& output, const Analysis& analysis, linalg::ConstView rows,
                const std::vector<bool>& is_present, Index first_point, Index first) {
  std::vector<Index> present = offsets_of({0, rows.rows});
  keep_flagged(present, is_present);
  if (present.empty()) return;
  const Range place = {first, first + std::ssize(present)};
  std::vector<double> values;
  for (const auto& [name, columns, is_matrix] : row_datasets(analysis)) {
    values.resize(present.size() * columns.size());
    auto next = values.begin();
    for (const Index i : present) {
      for (Index j = columns.begin; j < columns.end; ++j) *next++ = rows(i, j);
    }
    output.write(name, is_matrix ? Box{place, {0, columns.size()}} : Box{place}, values);
  }
  values.resize(present.size());
  std::ranges::transform(present, values.begin(), [&](Index i) { return real(first_point + i); });
  output.write("rowIndex", {place}, values);
}

/// The number of each sample's first step among those of all files.
std::vector<double> column_indices(const Analysis& analysis) {
  const transform::TransformedField& transformed = analysis.fields[0];
  std::vector<double> indices(analysis.sampling.sample_count());
  for (Index step = transformed.steps.size() - 1; step >= 0; --step) {
    const dataset::Sample& own = transformed.steps.timeline.samples[step];
    if (const Index sample = analysis.sampling.roles()[step].sample; sample != transform::StepRole::unused)
      indices[sample] = real(transformed.source.files[own.file].first_step + own.step);
  }
  return indices;
}

Contents describe(const Analysis& analysis) {
  const methods::Modes& modes = analysis.modes;
  const Index n = analysis.sampling.sample_count();
  const Index k = modes.size();
  Contents contents({row_variables(analysis), analysis.provenance});
  const auto add = [&](Variable variable, std::vector<double> values) {
    contents.add({std::move(variable), std::move(values)});
  };
  add({.name = "S", .shape = {k}}, modes.singular_values);
  add({.name = "V", .shape = {n, k}}, linalg::row_major(modes.right));
  add({.name = "columnIndex", .type = ValueType::int64, .shape = {n}}, column_indices(analysis));
  add({.name = "residual", .shape = {k}}, modes.spectrum.residuals);
  if (const methods::Intervals& intervals = modes.spectrum.intervals; intervals.resamples > 0)
    add({.name = "eigenvalueInterval", .shape = {k, 2}, .attributes = describe_intervals(intervals)},
        intervals.row_major());
  return contents;
}

}  // namespace

Index write_matrices(const parallel::Communicator& comm, const io::StagedFile* file, const Analysis& analysis,
                     const Journal& journal) {
  const methods::Modes& modes = analysis.modes;
  RootWriter writer(comm, file, io::create_hdf5, [&] { return describe(analysis); });
  SharedOutput output(comm, writer, row_variables(analysis));
  const Index width = modes.size() + 2 + analysis.terms.size();
  const Index stretch = ceil_div(slab_values / 2, width);
  Index earlier_rows = 0;
  Index earlier_points = 0;
  for (std::size_t number = 0; number < modes.parts.size(); ++number) {
    const methods::Part& part = modes.parts[number];
    const Index grid_points = volume(analysis.fields[number].field().grid.shape());
    std::vector<Index> starts(ceil_div(grid_points, stretch) + 1);  // The row at which each slab begins.
    for (const Index point : part.points) ++starts[point / stretch + 1];
    comm.all_reduce(starts, parallel::Reduce::sum);
    starts[0] = earlier_rows;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const SlabWork work = {
        std::ssize(starts) - 1,
        [&](Index slab) {
          return Slab{intersect({slab * stretch, (slab + 1) * stretch}, {0, grid_points}), {0, width}};
        },
        [&](const Slab& /*slab*/, std::span<const Index> own, linalg::View rows) {
          tabulate(modes, part, own, rows);
        },
        [&](Index slab, linalg::ConstView rows, const std::vector<bool>& is_present) {
          write_rows(output, analysis, rows, is_present, earlier_points + slab * stretch, starts[slab]);
        }};
    exchange_slabs(output, part.points, work, journal);
    earlier_rows = starts.back();
    earlier_points += grid_points;
  }
  return output.close();
}

}  // namespace eofkit::results
