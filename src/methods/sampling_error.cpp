#include "methods/sampling_error.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/kernels/sliding_sums.hpp"

namespace eofkit::methods {
namespace {

/// Σ x[t] x[t + lag], for each lag up to half the length.
std::vector<double> lagged_products(std::vector<double> x) {
  const Index length = std::ssize(x);
  const linalg::SlidingSums sums(x, length + length / 2);
  x.resize(length + length / 2);
  linalg::SlidingSums::Workspace workspace;
  const std::span<const double> products = sums.of(x, 0, workspace);
  return {products.begin(), products.end()};
}

}  // namespace

double effective_samples(std::span<const double> series, const std::vector<bool>& follows) {
  const auto n = static_cast<double>(series.size());
  const double mean = std::reduce(series.begin(), series.end()) / n;
  double variance = 0;
  double covariance = 0;
  double pairs = 0;
  for (std::size_t t = 0; t < series.size(); ++t) {
    variance += (series[t] - mean) * (series[t] - mean);
    if (t == 0 || !follows[t]) continue;
    covariance += (series[t] - mean) * (series[t - 1] - mean);
    pairs += 1;
  }
  // The usual estimator, with its n − 1 pairs replaced by those that exist.
  const double r = pairs > 0 && variance > 0 ? covariance / variance * (n - 1) / pairs : 0;
  return std::max(2.0, n * (1 - r * r) / (1 + r * r));
}

double effective_filtered_samples(std::span<const double> series, std::span<const Index> places,
                                  Index width) {
  const auto n = static_cast<double>(series.size());
  const double mean = std::reduce(series.begin(), series.end()) / n;
  std::vector<double> anomalies(places.back() - places.front() + 1);
  std::vector<double> is_sample(anomalies.size());
  for (std::size_t t = 0; t < series.size(); ++t) {
    anomalies[places[t] - places.front()] = series[t] - mean;
    is_sample[places[t] - places.front()] = 1;
  }
  const std::vector<double> products = lagged_products(std::move(anomalies));
  const std::vector<double> pairs = lagged_products(std::move(is_sample));
  double sum = 1;
  for (Index lag = 1; lag < std::ssize(products) && products[0] > 0; ++lag) {
    if (pairs[lag] < 0.5) continue;
    if (lag > width && products[lag] <= 0) break;
    // Each lag counts by the pairs that it has.
    sum += 2 * std::pow(products[lag] / products[0], 2) * n / pairs[lag];
  }
  return std::max(2.0, n / sum);
}

double autocorrelation_bytes(Index steps) {
  return linalg::SlidingSums::bytes(steps, steps + steps / 2, 1) + real(5 * steps * bytes_of<double>);
}

}  // namespace eofkit::methods
