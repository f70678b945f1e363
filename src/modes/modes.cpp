#include "modes/modes.hpp"

#include "modes/sampling_error.hpp"

namespace eofkit::modes {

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

std::vector<double> Modes::eigenvalue_errors() const {
  std::vector<double> values = eigenvalues();
  for (Index j = 0; j < size(); ++j) values[j] = north_error(values[j], effective_samples[j]);
  return values;
}

std::vector<double> Modes::pcs() const {
  std::vector<double> values = linalg::row_major(right);
  linalg::scale(values, std::sqrt(degrees_of_freedom()));
  return values;
}

}  // namespace eofkit::modes
