// The linear map from one mesh's values to another's.
#pragma once

#include <cstdint>

#include "eofkit/preparation.hpp"
#include "parallel/communicator.hpp"
#include "parallel/thread_pool.hpp"
#include "regrid/mesh.hpp"

namespace eofkit::regrid {

/// Compressed rows, with a row for each target and its sources ascending. No weight is 0.
struct SparseRows {
  std::vector<Index> starts = {0};
  std::vector<std::int32_t> sources;
  std::vector<double> values;

  void serialize(auto& archive) { archive(starts, sources, values); }
};

/// Between two rectilinear meshes, the weight of a cell is the product of one along each axis.
struct Separable {
  SparseRows latitude;
  SparseRows longitude;
};

/// A conservative weight is the part of the target's area that the source covers, so a row sums to its cover.
/// Other rows sum to 1, or are empty beyond the source.
using Weights = std::variant<SparseRows, Separable>;

/// Collective, with the same arguments and result on every rank, and the same bits on any number of them.
/// `method` is not automatic. Meshes that it cannot serve are an input error.
[[nodiscard]] Weights compute_weights(const parallel::Communicator& comm, parallel::ThreadPool& pool,
                                      RegridMethod method, const Mesh& source, const Mesh& target);

/// In bytes on each rank, besides the meshes. The bounds hold for meshes whose cells do not overlap and are
/// not many times as long as wide.
struct WeightsMemory {
  double kept = 0;  ///< By the result.
  double peak = 0;  ///< While it is computed, with the result.
};
[[nodiscard]] WeightsMemory weights_memory(RegridMethod method, const Mesh& source, const Mesh& target);

/// The rows of some target cells, in terms of source cells.
[[nodiscard]] SparseRows expanded(const Weights& weights, const Mesh& source, const Mesh& target,
                                  Range cells);

/// On the unit sphere; 0 for what is no cell.
[[nodiscard]] std::vector<double> cell_areas(const Mesh& mesh);

}  // namespace eofkit::regrid
