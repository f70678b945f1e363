// A field whose EOFs are known in closed form, of which any part can be computed alone.
#pragma once

#include <span>
#include <vector>

#include "eofkit/synth.hpp"
#include "linalg/dense.hpp"

namespace eofkit::commands {

/// value(p, t) = mean + Σ √λⱼ seriesⱼ(t) patternⱼ(p) / √w(p) + noise.
///
/// Series and patterns are cosines over the steps and over the wet points, which are exactly orthogonal. w is
/// the weight that `eof` chooses by default, so that it finds exactly the eigenvalues λ. Each line of
/// latitude is wet from longitude 0 up to a coast, so a point's number among the wet ones follows from a
/// small table.
class PlantedField {
 public:
  /// Without geography, the field is meant as a bare matrix, and w is 1.
  PlantedField(const SynthRequest& request, bool has_geography);

  [[nodiscard]] Index wet_points() const { return wet_before_.back(); }
  [[nodiscard]] const std::vector<double>& eigenvalues() const { return eigenvalues_; }
  /// No value is further than this from `mean`.
  [[nodiscard]] double amplitude() const;
  static constexpr double mean = 15;

  [[nodiscard]] double latitude(Index j) const { return -90 + 180 * (real(j) + 0.5) / real(shape_.lat); }
  [[nodiscard]] double longitude(Index i) const { return 360 * real(i) / real(shape_.lon); }
  /// The depth of the top of a layer, in metres. Layers thicken downwards.
  [[nodiscard]] static double layer_top(Index level) { return real(level * (level + 1) * 5); }

  /// Points × steps, with NaN on land. Points are numbered row-major over depth, latitude and longitude.
  [[nodiscard]] linalg::Dense values(std::span<const Index> points, Range steps) const;

 private:
  SynthSizes shape_;
  double noise_;
  std::uint64_t seed_;
  std::vector<Index> wet_before_;     ///< For each line of latitude at each level, and then the total.
  std::vector<double> line_weights_;  ///< w of each point in a line.
  std::vector<double> eigenvalues_;
};

}  // namespace eofkit::commands
