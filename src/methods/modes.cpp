#include "methods/modes.hpp"

#include <cmath>

#include "methods/sign.hpp"

namespace eofkit::methods {

std::vector<double> Intervals::row_major() const {
  std::vector<double> ends;
  for (std::size_t j = 0; j < lower.size(); ++j) ends.insert(ends.end(), {lower[j], upper[j]});
  return ends;
}

std::vector<double> Modes::eigenvalues() const {
  std::vector<double> values = singular_values;
  for (double& value : values) value = value * value / degrees_of_freedom();
  return values;
}

std::vector<double> Modes::variance_fractions() const {
  std::vector<double> values = singular_values;
  for (double& value : values) value = value * value / squared_norm;
  return values;
}

void Modes::flip(parallel::ThreadPool& pool, const std::vector<bool>& flips) {
  flip_columns(flips, right);
  flip_columns(flips, rotation);
  projections.change([&](Range /*rows*/, linalg::View block) {
    pool.share(block.rows, [&](Range rows, int /*worker*/) {
      for (Index lag = 0; lag < form.copies; ++lag)
        flip_columns(flips, block.row_block(rows).every(form.copies, lag));
    });
  });
}

std::vector<double> Modes::pcs() const {
  std::vector<double> values = linalg::row_major(right);
  linalg::scale(values, std::sqrt(degrees_of_freedom()));
  return values;
}

}  // namespace eofkit::methods
