// GRIB places a grid by the latitude and longitude of its first point, so that is projected (Snyder 1987).

#include "io/formats/grib/grids/projection.hpp"

#include <cmath>
#include <numbers>

#include "io/formats/grib/grids/rings.hpp"

namespace eofkit::io::grib {
namespace {

/// Angles are in degrees.
class Projector {
 public:
  Projector(const Grid& grid, const char* name) : grid_(grid), radius_(grid["radius"]) {
    mapping_.set("grid_mapping_name", name);
    if (grid.keys.contains("earthMajorAxisInMetres")) {
      radius_ = state("semi_major_axis", grid["earthMajorAxisInMetres"]);
      eccentricity_ =
          std::sqrt(1 - std::pow(state("semi_minor_axis", grid["earthMinorAxisInMetres"]) / radius_, 2));
    } else {
      state("earth_radius", radius_);
    }
    if (!(radius_ > 1e5 && eccentricity_ < 0.5)) throw senseless(grid, "shapeOfTheEarth");
  }

  Projection lambert() {
    const double first = grid_["Latin1InDegrees"];
    const double second = grid_["Latin2InDegrees"];
    mapping_.set("standard_parallel", ValueType::float64,
                 first == second ? std::vector{first} : std::vector{first, second});
    state("latitude_of_projection_origin", first);
    const double n = first == second
                         ? sine(first)
                         : std::log(ring(first) / ring(second)) / (isometric(second) - isometric(first));
    return cone(n, first, radius_ * ring(first) / n,
                state("longitude_of_central_meridian", grid_["LoVInDegrees"]));
  }

  Projection stereographic() {
    const double n = grid_["southPoleOnProjectionPlane"] == 1 || grid_["LaDInDegrees"] < 0 ? -1 : 1;
    state("latitude_of_projection_origin", 90 * n);
    const double parallel = state("standard_parallel", n * std::abs(grid_["LaDInDegrees"]));
    return cone(n, std::clamp(parallel, -89.9999, 89.9999), 0,
                state("straight_vertical_longitude_from_pole", grid_["orientationOfTheGridInDegrees"]));
  }

  Projection mercator() {
    if (grid_["orientationOfTheGridInDegrees"] != 0) throw senseless(grid_, "orientationOfTheGridInDegrees");
    state("longitude_of_projection_origin", longitude_);
    return placed(0,
                  radius_ * ring(state("standard_parallel", grid_["LaDInDegrees"])) * isometric(latitude_));
  }

  Projection azimuthal() {
    const double origin = state("latitude_of_projection_origin", grid_["standardParallelInDegrees"]);
    const double east =
        longitude_ - state("longitude_of_projection_origin", grid_["centralLongitudeInDegrees"]);
    const auto authalic = [&](double latitude) { return std::asin(zone(latitude) / zone(90)) / radians; };
    const double centre = authalic(origin);
    const double own = authalic(latitude_);
    const double sphere = radius_ * std::sqrt(zone(90) / 2);
    const double stretch = cosine(centre) < 1e-6 ? 1 : radius_ * ring(origin) / (sphere * cosine(centre));
    const double scale =
        sphere * std::sqrt(2 / (1 + sine(centre) * sine(own) + cosine(centre) * cosine(own) * cosine(east)));
    return placed(scale * stretch * cosine(own) * sine(east),
                  scale / stretch * (cosine(centre) * sine(own) - sine(centre) * cosine(own) * cosine(east)));
  }

 private:
  static constexpr double radians = std::numbers::pi / 180;
  static double sine(double angle) { return std::sin(angle * radians); }
  static double cosine(double angle) { return std::cos(angle * radians); }

  /// The radius of a parallel, over that of the equator.
  [[nodiscard]] double ring(double latitude) const {
    return cosine(latitude) / std::sqrt(1 - std::pow(eccentricity_ * sine(latitude), 2));
  }
  [[nodiscard]] double isometric(double latitude) const {
    return std::asinh(std::tan(latitude * radians)) -
           eccentricity_ * std::atanh(eccentricity_ * sine(latitude));
  }
  /// Snyder's q.
  [[nodiscard]] double zone(double latitude) const {
    const double e = eccentricity_;
    const double s = sine(latitude);
    return e == 0 ? 2 * s : (1 - e * e) * (s / (1 - e * e * s * s) + std::atanh(e * s) / e);
  }

  double state(const char* name, double value) {
    mapping_.set(name, ValueType::float64, {value});
    return value;
  }

  /// The scale is true along `parallel`, and the cone's tip has the y `apex`.
  Projection cone(double n, double parallel, double apex, double meridian) {
    const double distance =
        radius_ * ring(parallel) / n * std::exp(n * (isometric(parallel) - isometric(latitude_)));
    const double angle = n * std::remainder(longitude_ - meridian, 360.0);
    return placed(distance * sine(angle), apex - distance * cosine(angle));
  }

  Projection placed(double x, double y) {
    if (!(std::abs(x) + std::abs(y) < 1e12)) throw senseless(grid_, "latitudeOfFirstGridPointInDegrees");
    return {std::move(mapping_), x, y};
  }

  const Grid& grid_;
  double latitude_ = grid_["latitudeOfFirstGridPointInDegrees"];
  double longitude_ = grid_["longitudeOfFirstGridPointInDegrees"];
  double radius_;
  double eccentricity_ = 0;
  Attributes mapping_;
};

}  // namespace

std::optional<Projection> projection_of(const Grid& grid) {
  const std::string& type = grid.type;
  if (type == "lambert" || type == "lambert_lam") return Projector(grid, "lambert_conformal_conic").lambert();
  if (type == "polar_stereographic") return Projector(grid, "polar_stereographic").stereographic();
  if (type == "mercator") return Projector(grid, "mercator").mercator();
  if (type == "lambert_azimuthal_equal_area")
    return Projector(grid, "lambert_azimuthal_equal_area").azimuthal();
  return std::nullopt;
}

Attributes rotated_pole_of(const Grid& grid) {
  // Decoders disagree on the axis of that further turn.
  if (std::abs(grid["angleOfRotationInDegrees"]) > 0) throw senseless(grid, "angleOfRotationInDegrees");
  const double latitude = -grid["latitudeOfSouthernPoleInDegrees"];
  const double longitude = std::remainder(grid["longitudeOfSouthernPoleInDegrees"] + 180, 360.0);
  if (std::isnan(latitude + longitude)) throw senseless(grid, "latitudeOfSouthernPoleInDegrees");
  Attributes mapping;
  mapping.set("grid_mapping_name", "rotated_latitude_longitude");
  mapping.set("grid_north_pole_latitude", ValueType::float64, {latitude});
  mapping.set("grid_north_pole_longitude", ValueType::float64, {longitude});
  return mapping;
}

}  // namespace eofkit::io::grib
