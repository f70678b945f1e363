#include "linalg/complex/complex_vectors.hpp"

#include <cmath>

#include "linalg/blas.hpp"

namespace eofkit::linalg {

void restore_pairs(View columns) {
  require(columns.rows % 2 == 0 && columns.cols % 2 == 0, "whole complex entries, and whole pairs");
  for (Index j = 0; j < columns.cols; j += 2) {
    for (Index i = 0; i < columns.rows; i += 2) {
      columns(i, j + 1) = -columns(i + 1, j);
      columns(i + 1, j + 1) = columns(i, j);
    }
  }
}

Dense paired(ConstView vectors) {
  Dense result(vectors.rows, 2 * vectors.cols);
  copy(vectors, result.view().every(2));
  restore_pairs(result);
  return result;
}

// Complex Gram-Schmidt. Once r pairs are chosen, 2 r + 1 orthonormal columns must leave a squared length of 1
// outside them, so a long remainder is always at hand without reaching for a smaller eigenvalue.
Eigenpairs in_pairs(Eigenpairs found) {
  const View columns = found.vectors;
  Eigenpairs result{.vectors = Dense(columns.rows, round_up(columns.cols, 2))};
  const auto length = [&](Index j) { return norm(columns.col(j)); };
  std::vector<Index> open;
  for (Index first = 0; first < columns.cols; first += 2) {
    const ConstView chosen = result.vectors.view().columns({0, first});
    const Range fresh = intersect({first, first + 2}, {0, columns.cols});
    project_out(chosen, columns.columns(fresh));
    for (Index j = fresh.begin; j < fresh.end; ++j) open.push_back(j);
    const double longest = length(std::ranges::max(open, {}, length));
    const Index best = *std::ranges::find_if(open, [&](Index j) { return length(j) >= 0.7 * longest; });

    const View pair = result.vectors.view().columns({first, first + 2});
    add_multiple(1 / length(best), columns.col(best), pair.col(0));
    restore_pairs(pair);
    result.values.resize(first + 2,
                         std::min(found.values[best], first > 0 ? result.values.back() : HUGE_VAL));
    for (const Index j : open) project_out(pair, columns.columns({j, j + 1}));
    std::erase_if(open, [&](Index j) { return length(j) < 0.5 / std::sqrt(real(columns.cols)); });
  }
  return result;
}

Dense split_parts(ConstView vectors) {
  Dense parts(vectors.rows / 2, 2 * vectors.cols);
  for (Index j = 0; j < vectors.cols; ++j) {
    for (Index i = 0; i < vectors.rows; ++i) parts(i / 2, 2 * j + i % 2) = vectors(i, j);
  }
  return parts;
}

}  // namespace eofkit::linalg
