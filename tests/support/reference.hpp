// Answers to compare with, from LAPACK's dense SVD and plain loops.
#pragma once

#include <vector>

#include "linalg/dense.hpp"

namespace eofkit::test {

struct DenseSvd {
  std::vector<double> values;
  linalg::Dense left;
  linalg::Dense right;
};

/// The thin SVD, with the largest entry of each left vector positive.
[[nodiscard]] DenseSvd dense_svd(linalg::Dense matrix);

/// A matrix with exactly these singular values, and random singular vectors.
[[nodiscard]] linalg::Dense with_spectrum(Index rows, Index columns, const std::vector<double>& values,
                                          std::uint64_t seed = 1);

/// first, first × ratio, first × ratio², …
[[nodiscard]] std::vector<double> geometric(Index count, double ratio, double first = 1);

/// The unweighted anomalies that the default gap policy gives, with zero rows for unused points.
struct Anomalies {
  linalg::Dense values;
  std::vector<bool> used;
};
[[nodiscard]] Anomalies anomalies_of(const linalg::Dense& field);

}  // namespace eofkit::test
