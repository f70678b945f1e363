#include "transform/weighted_means.hpp"

#include <cmath>

#include "core/vectorised.hpp"

namespace eofkit::transform {
namespace {

template <class Value>
EOFKIT_VECTORISED void add_side_by_side(std::span<const Value> values, double weight, double* sums,
                                        double* weights) {
  if (sums != nullptr) {
#pragma omp simd
    for (std::size_t i = 0; i < values.size(); ++i)
      sums[i] += std::isnan(values[i]) ? 0.0 : weight * values[i];
  }
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) weights[i] += std::isnan(values[i]) ? 0.0 : weight;
}

/// The sums of weights × values and of the weights, over the values that are not NaN.
EOFKIT_VECTORISED std::pair<double, double> add_up(std::span<const double> values, const double* weights) {
  double sum = 0;
  double weight = 0;
#pragma omp simd simdlen(16) reduction(+ : sum, weight)
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool is_gap = std::isnan(values[i]);
    const double own = weights[i];
    sum += is_gap ? 0.0 : own * values[i];
    weight += is_gap ? 0.0 : own;
  }
  return {sum, weight};
}

}  // namespace

template <class Value>
void add_valid(std::span<const Value> values, double weight, double* sums, double* weights) {
  add_side_by_side(values, weight, sums, weights);
}

template void add_valid(std::span<const float>, double, double*, double*);
template void add_valid(std::span<const double>, double, double*, double*);

void WeightedMeans::add_to_one(Index mean, std::span<const double> values, const double* weights) {
  const auto [sum, weight] = add_up(values, weights);
  sums_[mean] += sum;
  weights_[mean] += weight;
}

std::vector<double> WeightedMeans::means() && {
  std::ranges::transform(sums_, weights_, sums_.begin(), std::divides());  // 0 / 0 is NaN.
  return std::move(sums_);
}

std::vector<double> WeightedMeans::over_all(const parallel::Communicator& comm,
                                            std::vector<WeightedMeans> of_threads) {
  for (const auto member : {&WeightedMeans::sums_, &WeightedMeans::weights_}) {
    std::vector<double>& total = of_threads[0].*member;
    for (const WeightedMeans& other : std::span(of_threads).subspan(1))
      std::ranges::transform(total, other.*member, total.begin(), std::plus());
    comm.all_reduce(total, parallel::Reduce::sum);
  }
  return std::move(of_threads[0]).means();
}

}  // namespace eofkit::transform
