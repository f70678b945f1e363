#include "methods/sampling_error.hpp"

#include <algorithm>
#include <numeric>

namespace eofkit::methods {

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

}  // namespace eofkit::methods
