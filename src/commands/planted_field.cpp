#include "commands/planted_field.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "core/random.hpp"
#include "linalg/blas.hpp"

namespace eofkit::commands {
namespace {

using std::numbers::pi;

/// cos(θ), cos(2θ), … by rotation, which is far cheaper than a cosine each and drifts by one rounding a step.
class Harmonics {
 public:
  /// For the discrete cosine basis on `count` places: θ = π (place + ½) / count.
  Harmonics(Index place, Index count)
      : step_cos_(std::cos(pi * (real(place) + 0.5) / real(count))),
        step_sin_(std::sin(pi * (real(place) + 0.5) / real(count))) {}

  double next() {
    sin_ = std::exchange(cos_, cos_ * step_cos_ - sin_ * step_sin_) * step_sin_ + sin_ * step_cos_;
    return cos_;
  }

 private:
  double step_cos_;
  double step_sin_;
  double cos_ = 1;
  double sin_ = 0;
};

}  // namespace

PlantedField::PlantedField(const SynthRequest& request, bool has_geography)
    : shape_(request.shape), noise_(request.noise), seed_(request.seed), wet_before_{0} {
  double total_weight = 0;
  for (Index level = 0; level < shape_.depth; ++level) {
    for (Index j = 0; j < shape_.lat; ++j) {
      // The coast winds with latitude, and land widens with depth.
      const double lean =
          0.5 * std::sin(latitude(j) * pi / 45) + 0.8 * ((real(level) + 0.5) / real(shape_.depth) - 0.5);
      const double land = request.land + lean * std::min(request.land, 1 - request.land);
      const Index wet = std::llround((1 - land) * real(shape_.lon));
      wet_before_.push_back(wet_before_.back() + wet);
      line_weights_.push_back(
          has_geography ? std::cos(latitude(j) * pi / 180) * (layer_top(level + 1) - layer_top(level)) : 1);
      total_weight += line_weights_.back() * real(wet);
    }
  }
  if (has_geography) linalg::scale(line_weights_, 1 / total_weight);

  const Index modes = std::min({request.modes, shape_.time - 1, (wet_points() - 1) / 2});
  if (modes < 1)
    throw input_error(
        "the field needs at least 2 steps and 3 points that are not land. Enlarge <shape>, or lower <land>.");
  for (Index j = 1; j <= modes; ++j) eigenvalues_.push_back(std::pow(real(j), -request.decay));
}

double PlantedField::amplitude() const {
  constexpr double largest_normal = 9;  // Box-Muller on 53 bits gives no more.
  double sum = 0;
  for (const double eigenvalue : eigenvalues_) sum += std::sqrt(eigenvalue);
  return sum * std::sqrt(8 / (real(wet_points()) * std::ranges::min(line_weights_))) +
         largest_normal * noise_;
}

linalg::Dense PlantedField::values(std::span<const Index> points, Range steps) const {
  const Index modes = std::ssize(eigenvalues_);
  const double n = real(shape_.time);
  linalg::Dense series(modes, steps.size());
  for (Index t = 0; t < steps.size(); ++t) {
    Harmonics harmonics(steps.begin + t, shape_.time);
    for (Index j = 0; j < modes; ++j)
      series(j, t) = std::sqrt(eigenvalues_[j] * 2 * (n - 1) / n) * harmonics.next();
  }

  constexpr Index block = 256;
  const RandomSequence random(seed_);
  linalg::Dense result(std::ssize(points), steps.size());
  linalg::Dense patterns(modes, block);
  for (Index first = 0; first < result.rows(); first += block) {
    const Range rows = intersect({first, first + block}, {0, result.rows()});
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Index line = points[i] / shape_.lon;
      const Index wet_number = wet_before_[line] + points[i] % shape_.lon;
      // NaN spreads through the product to the whole series. Two cosines make a pattern with a single peak,
      // so that the sign rule has no tie to break.
      const double size = wet_number < wet_before_[line + 1]
                              ? 1 / std::sqrt(real(wet_points()) * line_weights_[line])
                              : std::numeric_limits<double>::quiet_NaN();
      Harmonics harmonics(wet_number, wet_points());
      for (double& entry : patterns.col(i - first)) {
        const double odd = harmonics.next();
        entry = size * (odd + harmonics.next());
      }
    }
    linalg::gemm(1, patterns.view().columns({0, rows.size()}), linalg::Op::transposed, series,
                 linalg::Op::plain, 0, result.view().row_block(rows));
  }
  for (Index t = 0; t < steps.size(); ++t) {
    for (Index i = 0; i < result.rows(); ++i) {
      result(i, t) +=
          mean + (noise_ > 0 ? noise_ * random.normal(points[i] * shape_.time + steps.begin + t) : 0);
    }
  }
  return result;
}

}  // namespace eofkit::commands
