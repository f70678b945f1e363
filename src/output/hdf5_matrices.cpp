// Modes as the plain matrices of an SVD.

#include <cmath>

#include "output/modes_file.hpp"
#include "output/root_writer.hpp"
#include "output/slab_gather.hpp"

namespace eofkit::output {
namespace {

Schema describe(const Analysis& analysis) {
  const Index m = analysis.modes.total_points;
  const Index n = std::ssize(analysis.samples);
  const Index k = analysis.modes.size();
  return {.variables = {{.name = "U", .shape = {m, k}},
                        {.name = "S", .shape = {k}},
                        {.name = "V", .shape = {n, k}},
                        {.name = "rowMeans", .shape = {m}},
                        {.name = "rowWeights", .shape = {m}},
                        {.name = "rowIndex", .type = ValueType::int64, .shape = {m}},
                        {.name = "columnIndex", .type = ValueType::int64, .shape = {n}},
                        {.name = "residual", .shape = {k}}},
          .attributes = analysis.provenance};
}

/// U, the mean and √w for the selected points, one row after another.
void tabulate(const modes::Modes& modes, std::span<const Index> own, std::span<double> rows) {
  const Index k = modes.size();
  for (Index i = 0; i < std::ssize(own); ++i) {
    rows[i * (k + 2) + k] = modes.means[own[i]];
    rows[i * (k + 2) + k + 1] = std::sqrt(modes.weights[own[i]]);
  }
  std::vector<double> column(own.size());
  for (Index j = 0; j < k; ++j) {
    modes.projections.pick(own, j, column);
    for (Index i = 0; i < std::ssize(own); ++i)
      rows[i * (k + 2) + j] = rows[i * (k + 2) + k + 1] * column[i] / modes.singular_values[j];
  }
}

/// Writes gathered rows in order of their points, from row `first` on.
void write_rows(RootWriter& writer, std::span<const Index> points, std::span<const double> rows, Index first,
                Index k) {
  const std::vector<Index> order = ascending_order(points);
  std::vector<double> values;
  const auto in_order = [&](Index column, Index width) -> std::span<const double> {
    values.clear();
    values.reserve(order.size() * width);
    for (const Index i : order)
      std::ranges::copy(rows.subspan(i * (k + 2) + column, width), std::back_inserter(values));
    return values;
  };
  const Range place = {first, first + std::ssize(points)};
  writer.write("U", {place, {0, k}}, in_order(0, k));
  writer.write("rowMeans", {place}, in_order(k, 1));
  writer.write("rowWeights", {place}, in_order(k + 1, 1));
  std::ranges::transform(order, values.begin(), [&](Index i) { return real(points[i]); });
  writer.write("rowIndex", {place}, values);
}

}  // namespace

void write_matrices(const parallel::Communicator& comm, const storage::StagedFile* file,
                    const Analysis& analysis, const Journal& journal) {
  const modes::Modes& modes = analysis.modes;
  RootWriter writer(comm, file, storage::create_hdf5, [&] { return describe(analysis); });
  writer.attempt([&] {
    std::vector<double> columns;
    for (const dataset::Sample& sample : analysis.samples)
      columns.push_back(real(analysis.field.files[sample.file].first_step + sample.step));
    writer.write("columnIndex", columns);
    writer.write("S", modes.singular_values);
    writer.write("V", linalg::row_major(modes.right));
    writer.write("residual", modes.residuals);
  });

  const Index grid_points = volume(analysis.field.grid.shape());
  const Index slab_points = ceil_div(2 * mebibyte / bytes_of<double>, modes.size() + 2);
  SlabGather gather(comm, modes.points);
  Index written = 0;
  for (Index first = 0; first < grid_points; first += slab_points) {
    journal.progress("writing", real(first) / real(grid_points));
    gather.select({first, first + slab_points});
    std::vector<double> own(gather.own().size() * (modes.size() + 2));
    writer.guard([&] { tabulate(modes, gather.own(), own); });
    const std::span<const double> rows = gather.gather(own);
    if (!rows.empty())
      writer.attempt([&] { write_rows(writer, gather.points(), rows, written, modes.size()); });
    written += std::ssize(gather.points());
    writer.check();
  }
  writer.close();
}

}  // namespace eofkit::output
