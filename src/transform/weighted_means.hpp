// Means of the values that are present, whether over an area, a band or a period.
#pragma once

#include <span>
#include <vector>

#include "parallel/communicator.hpp"

namespace eofkit::transform {

/// sums += weight × values and weights += weight, where the values are not NaN. `sums` may be null.
template <class Value>
void add_valid(std::span<const Value> values, double weight, double* sums, double* weights);

/// Several at once, for one thread.
class WeightedMeans {
 public:
  explicit WeightedMeans(Index count) : sums_(count), weights_(count) {}

  /// One value to each of the means from `first`, as from a point's series.
  template <class Value>
  void add_to_each(Index first, std::span<const Value> values, double weight) {
    add_valid(values, weight, sums_.data() + first, weights_.data() + first);
  }
  /// Many values to one mean, as from a line of a map.
  void add_to_one(Index mean, std::span<const double> values, const double* weights);

  /// The sum of those of the values so far, for each mean.
  [[nodiscard]] std::span<const double> weights() const { return weights_; }
  /// NaN where that is 0.
  [[nodiscard]] std::vector<double> means() &&;
  /// Collective. The same over all threads and ranks.
  [[nodiscard]] static std::vector<double> over_all(const parallel::Communicator& comm,
                                                    std::vector<WeightedMeans> of_threads);

 private:
  std::vector<double> sums_;
  std::vector<double> weights_;
};

}  // namespace eofkit::transform
