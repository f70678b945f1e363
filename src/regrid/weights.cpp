#include "regrid/weights.hpp"

#include <limits>

#include "regrid/areas/conservative.hpp"
#include "regrid/points/interpolation.hpp"

namespace eofkit::regrid {
namespace {

void check_cells(RegridMethod method, const Cells& cells, const char* which) {
  if (cells.size() > std::numeric_limits<std::int32_t>::max())
    throw input_error("the grid to regrid {} has {} cells, and the most is 2147483647.", which, cells.size());
  if (method == RegridMethod::conservative && !cells.have_corners()) {
    throw input_error(
        "conservative regridding needs the corners of the cells, and the grid to regrid {} has only their "
        "centres. Use <regrid-method bilinear> or <regrid-method nearest>.",
        which);
  }
}

/// The nearest by great circle is not the nearest along each axis.
bool is_separable(RegridMethod method, const Mesh& source, const Mesh& target) {
  return method != RegridMethod::nearest && std::holds_alternative<Rectilinear>(source.cells) &&
         std::holds_alternative<Rectilinear>(target.cells);
}

}  // namespace

Weights compute_weights(const parallel::Communicator& comm, parallel::ThreadPool& pool, RegridMethod method,
                        const Mesh& source, const Mesh& target) {
  require(method != RegridMethod::automatic, "a method of regridding");
  const Cells from(source, Repeats::dropped);
  const Cells to(target, Repeats::kept);
  comm.agree([&] {
    check_cells(method, from, "from");
    check_cells(method, to, "to");
  });
  const bool is_conservative = method == RegridMethod::conservative;
  if (is_separable(method, source, target))
    return is_conservative ? conservative_weights(*from.axes(), *to.axes())
                           : bilinear_weights(*from.axes(), *to.axes());
  return is_conservative ? conservative_weights(comm, pool, from, to)
                         : interpolation_weights(comm, pool, method, from, to);
}

WeightsMemory weights_memory(RegridMethod method, const Mesh& source, const Mesh& target) {
  constexpr double entry_bytes = sizeof(std::int32_t) + sizeof(double);
  if (is_separable(method, source, target)) {
    double entries = 0;
    for (const Mesh* mesh : {&source, &target}) {
      for (const Index length : mesh->shape) entries += real(length);
    }
    return {.kept = 64 * entries, .peak = 256 * entries};
  }
  const double sources = real(source.size());
  const double targets = real(target.size());
  const auto are_listed = [](const Mesh& mesh) { return std::holds_alternative<Polygons>(mesh.cells); };
  // Two meshes of squares meet in (√m + √n)² pieces, and triangles or cells with wrong corners in more.
  const double entries = method == RegridMethod::conservative
                             ? 1.75 * std::pow(std::sqrt(sources) + std::sqrt(targets), 2)
                         : method == RegridMethod::bilinear ? 4 * targets
                                                            : targets;
  const double kept = entry_bytes * entries + bytes_of<Index> * targets;
  const double index = method != RegridMethod::conservative       ? (are_listed(source) ? 160 * sources : 0)
                       : are_listed(source) && are_listed(target) ? 32 * (sources + targets)
                                                                  : 8 * (sources + targets);
  // Rows are held twice while they are joined or transposed, and one round of them a few times more.
  return {.kept = kept,
          .peak = 2 * kept + index + std::min(3 * kept, real(32 * mebibyte)) + real(4 * mebibyte)};
}

SparseRows expanded(const Weights& weights, const Mesh& source, const Mesh& target, Range cells) {
  SparseRows rows;
  if (const SparseRows* all = std::get_if<SparseRows>(&weights)) {
    const Range entries{all->starts[cells.begin], all->starts[cells.end]};
    for (Index cell = cells.begin; cell < cells.end; ++cell)
      rows.starts.push_back(all->starts[cell + 1] - entries.begin);
    rows.sources.assign(all->sources.begin() + entries.begin, all->sources.begin() + entries.end);
    rows.values.assign(all->values.begin() + entries.begin, all->values.begin() + entries.end);
    return rows;
  }
  const auto& factors = std::get<Separable>(weights);
  const auto& axes = std::get<Rectilinear>(source.cells);
  const Numbering to(std::get<Rectilinear>(target.cells));
  // The source's slower axis goes outside, so that the cells ascend.
  const SparseRows& outer = axes.is_latitude_first ? factors.latitude : factors.longitude;
  const SparseRows& inner = axes.is_latitude_first ? factors.longitude : factors.latitude;
  const Index stride = std::ssize((axes.is_latitude_first ? axes.longitude : axes.latitude).centres);
  for (Index cell = cells.begin; cell < cells.end; ++cell) {
    const Index first = axes.is_latitude_first ? to.row(cell) : to.column(cell);
    const Index second = axes.is_latitude_first ? to.column(cell) : to.row(cell);
    for (Index j = outer.starts[first]; j < outer.starts[first + 1]; ++j) {
      for (Index i = inner.starts[second]; i < inner.starts[second + 1]; ++i) {
        rows.sources.push_back(static_cast<std::int32_t>(outer.sources[j] * stride + inner.sources[i]));
        rows.values.push_back(outer.values[j] * inner.values[i]);
      }
    }
    rows.starts.push_back(std::ssize(rows.values));
  }
  return rows;
}

std::vector<double> cell_areas(const Mesh& mesh) { return Cells(mesh, Repeats::kept).areas(); }

}  // namespace eofkit::regrid
