// What is summed over rows as they are prepared, so that no later pass has to fetch them for it.
#pragma once

#include "dataset/weights/weight_recipe.hpp"
#include "linalg/kernels/kernels.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::analysis {

/// The mean of each row, and its norm about that.
struct RowMoments {
  std::vector<double> means;
  std::vector<double> norms;

  /// Appends those of a panel's rows.
  void add(parallel::ThreadPool& pool, const linalg::Panel& panel);
};

/// For this rank's rows of one variable. Weights are final only once all rows are known, but each is then
/// its cell's size times a factor that is the same for all. So the Gram matrix is summed with the sizes.
class RowSums {
 public:
  /// Collective. `points` are all that may come.
  RowSums(const parallel::Communicator& comm, const dataset::Field& field,
          const dataset::WeightRecipe& weights, std::span<const Index> points, Index samples,
          bool with_moments);

  /// Takes prepared rows, in the order that they will have. Only those that `count` enter the Gram matrix.
  template <class Value>
  void add(parallel::ThreadPool& pool, std::span<const Index> points, std::span<Value* const> rows,
           const std::vector<bool>& counts);
  /// Once all rows have come. The moments of those that are not kept go.
  void finish(const std::vector<bool>& is_kept);

  /// Collective. This rank's term of AᵀA, for weights that give A this squared norm. Nothing if the sizes
  /// were too extreme to sum with.
  [[nodiscard]] std::optional<linalg::Dense> take_gram(const parallel::Communicator& comm,
                                                       double squared_norm);

  linalg::Dense gram;  ///< The lower triangle of the sum of size × row rowᵀ, in float64.
  std::optional<RowMoments> moments;

 private:
  std::vector<Index> points_;  ///< Ascending. There are none if all weigh the same.
  std::vector<double> sizes_;
};

/// What those hold for each point until they are finished, and besides.
inline constexpr double row_sums_bytes_per_point = 16;
[[nodiscard]] double row_sums_bytes(Index samples);

}  // namespace eofkit::analysis
