#include "cf/map_projection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>

namespace eofkit::cf {
namespace {

constexpr double radians = std::numbers::pi / 180;

/// NaN if it is absent.
double parameter(const Attributes& mapping, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const std::vector<double> numbers = mapping.numbers(name); !numbers.empty()) return numbers[0];
  }
  return NAN;
}

double or_else(double number, double otherwise) { return std::isnan(number) ? otherwise : number; }

/// Latitudes are in radians.
struct Ellipsoid {
  explicit Ellipsoid(const Attributes& mapping) : a(parameter(mapping, {"semi_major_axis", "earth_radius"})) {
    const double inverse =
        or_else(parameter(mapping, {"inverse_flattening"}), std::isnan(a) ? 298.257223563 : 0);
    const double flattening =
        or_else(1 - parameter(mapping, {"semi_minor_axis"}) / a, inverse > 0 ? 1 / inverse : 0);
    a = or_else(a, 6378137) * (a < 1e4 ? 1e3 : 1);  // Some give kilometres.
    e = std::sqrt(flattening * (2 - flattening));
  }

  /// The radius of a parallel, over a.
  [[nodiscard]] double ring(double latitude) const {
    return std::cos(latitude) / std::sqrt(1 - std::pow(e * std::sin(latitude), 2));
  }
  [[nodiscard]] double isometric(double latitude) const {
    return std::asinh(std::tan(latitude)) - e * std::atanh(e * std::sin(latitude));
  }
  /// Each round gains a factor of e².
  [[nodiscard]] double from_isometric(double psi) const {
    double latitude = 0;
    for (int round = 0; round < 6; ++round)
      latitude = std::atan(std::sinh(psi + e * std::atanh(e * std::sin(latitude))));
    return latitude;
  }
  /// The area from the equator to a parallel, over πa².
  [[nodiscard]] double zone(double latitude) const {
    const double sine = std::sin(latitude);
    return e == 0 ? 2 * sine : (1 - e * e) * (sine / (1 - e * e * sine * sine) + std::atanh(e * sine) / e);
  }
  /// From the sine of the latitude on the sphere of equal area.
  [[nodiscard]] double from_authalic(double sine) const {
    const double beta = std::asin(sine);
    const double e2 = e * e;
    return beta + e2 * (1.0 / 3 + e2 * (31.0 / 180 + e2 * 517 / 5040)) * std::sin(2 * beta) +
           e2 * e2 * (23.0 / 360 + e2 * 251 / 3780) * std::sin(4 * beta);
  }

  double a;
  double e = 0;
};

/// The radius of the parallel with the isometric latitude ψ is `size` × exp(−nψ), and that of the origin
/// `apex`.
Unprojection conformal_cone(const Ellipsoid& earth, double n, double size, double apex, double meridian) {
  if (std::isnan(n + size + apex + meridian)) return {};
  return [=](double x, double y) {
    const double sign = std::copysign(1.0, n);
    const double radius = sign * std::max(1.0, std::hypot(x, apex - y));  // The scale at the pole is a limit.
    const double latitude = earth.from_isometric(-std::log(radius / size) / n);
    return Place{latitude / radians, meridian + std::atan2(sign * x, sign * (apex - y)) / n / radians,
                 std::pow(earth.a * earth.ring(latitude) / (n * radius), 2)};
  };
}

Unprojection azimuthal(const Ellipsoid& earth, double origin, double meridian) {
  if (std::isnan(origin + meridian)) return {};
  const double polar_zone = earth.zone(90 * radians);
  const double radius = earth.a * std::sqrt(polar_zone / 2);
  const double sine = std::clamp(earth.zone(origin) / polar_zone, -1.0, 1.0);
  const double cosine = std::sqrt(1 - sine * sine);
  const double stretch = cosine < 1e-6 ? 1 : earth.a * earth.ring(origin) / (radius * cosine);
  return [=](double x, double y) {
    x /= stretch;
    y *= stretch;
    const double distance = std::max(1e-3, std::hypot(x, y));
    const double arc = 2 * std::asin(distance / (2 * radius));
    const double north = y / distance * std::sin(arc);
    return Place{
        earth.from_authalic(std::cos(arc) * sine + north * cosine) / radians,
        meridian + std::atan2(x / distance * std::sin(arc), cosine * std::cos(arc) - north * sine) / radians};
  };
}

Unprojection equal_area_cone(const Ellipsoid& earth, double first, double second, double origin,
                             double meridian) {
  const auto squared_ring = [&](double latitude) { return std::pow(earth.ring(latitude), 2); };
  const double n = std::abs(second - first) < 1e-8 ? std::sin(first)
                                                   : (squared_ring(first) - squared_ring(second)) /
                                                         (earth.zone(second) - earth.zone(first));
  const double constant = squared_ring(first) + n * earth.zone(first);
  const double apex = earth.a * std::sqrt(constant - n * earth.zone(origin)) / n;
  if (std::isnan(apex + meridian)) return {};
  return [=](double x, double y) {
    const double sign = std::copysign(1.0, n);
    const double zone = (constant - std::pow(std::hypot(x, apex - y) * n / earth.a, 2)) / n;
    return Place{earth.from_authalic(zone / earth.zone(90 * radians)) / radians,
                 meridian + std::atan2(sign * x, sign * (apex - y)) / n / radians};
  };
}

/// By Krüger's series in the third flattening n, which hold to a millimetre within 3,000 km of the meridian.
Unprojection transverse_mercator(const Ellipsoid& earth, double origin, double meridian, double scale) {
  if (std::isnan(origin + meridian + scale)) return {};
  const double n = 2 / (1 + std::sqrt(1 - earth.e * earth.e)) - 1;
  const double radius = scale * earth.a / (1 + n) * (1 + n * n / 4);
  const std::array forward = {n * (1.0 / 2 - n * (2.0 / 3 - n * 5 / 16)), n * n * (13.0 / 48 - n * 3 / 5),
                              n * n * n * 61 / 240};
  const std::array back = {n * (1.0 / 2 - n * (2.0 / 3 - n * 37 / 96)), n * n * (1.0 / 48 + n / 15),
                           n * n * n * 17 / 480};
  const double conformal = std::atan(std::sinh(earth.isometric(origin)));
  double start = conformal;
  for (int j = 1; j <= 3; ++j) start += forward.at(j - 1) * std::sin(2 * j * conformal);
  return [=](double x, double y) {
    const std::complex<double> on_map(start + y / radius, x / radius);
    std::complex<double> on_sphere = on_map;
    std::complex<double> slope = 1;
    for (int j = 1; j <= 3; ++j) {
      on_sphere -= back.at(j - 1) * std::sin(2.0 * j * on_map);
      slope -= 2 * j * back.at(j - 1) * std::cos(2.0 * j * on_map);
    }
    const std::complex<double> mercator = std::atanh(std::sin(on_sphere));
    const double latitude = earth.from_isometric(mercator.real());
    return Place{latitude / radians, meridian + mercator.imag() / radians,
                 std::norm(earth.a * earth.ring(latitude) / radius * slope / std::cos(on_sphere))};
  };
}

Unprojection rotated_pole(const Attributes& mapping) {
  const double tilt = parameter(mapping, {"grid_north_pole_latitude"}) * radians;
  const double meridian = parameter(mapping, {"grid_north_pole_longitude"}) + 180;
  const double turn = or_else(parameter(mapping, {"north_pole_grid_longitude"}), 0);
  if (std::isnan(tilt + meridian)) return {};
  return [=](double x, double y) {
    const double forward = std::cos(y * radians) * std::cos((x - turn) * radians);
    const double up = std::sin(y * radians);
    const double east = std::atan2(std::cos(y * radians) * std::sin((x - turn) * radians),
                                   forward * std::sin(tilt) - up * std::cos(tilt));
    return Place{std::asin(std::clamp(forward * std::cos(tilt) + up * std::sin(tilt), -1.0, 1.0)) / radians,
                 meridian + east / radians, std::cos(y * radians)};
  };
}

}  // namespace

Unprojection unprojection_of(const Attributes& mapping) {
  const std::string name = mapping.text("grid_mapping_name");
  const Ellipsoid earth(mapping);
  const double stated =
      parameter(mapping, {"straight_vertical_longitude_from_pole", "longitude_of_central_meridian"});
  const double central = parameter(mapping, {"longitude_of_projection_origin"});
  // NSIDC states the meridian that runs up from the pole, with the one that CF means as the origin's.
  const double meridian =
      std::abs(std::remainder(stated - central, 360.0)) == 180 ? central : or_else(stated, central);
  const double origin = parameter(mapping, {"latitude_of_projection_origin"}) * radians;
  const double parallel = parameter(mapping, {"standard_parallel", "latitude_of_true_scale"}) * radians;
  const std::vector<double> parallels = mapping.numbers("standard_parallel");
  const double second = parallels.size() < 2 ? parallel : parallels[1] * radians;
  const double stated_scale =
      parameter(mapping, {"scale_factor_at_projection_origin", "scale_factor_at_central_meridian"});
  const auto size_of_cone = [&](double n, double true_at) {
    return earth.a * earth.ring(true_at) * std::exp(n * earth.isometric(true_at)) / n;
  };

  if (name == "rotated_latitude_longitude") return rotated_pole(mapping);
  if (name == "lambert_azimuthal_equal_area") return azimuthal(earth, origin, meridian);
  if (name == "albers_conical_equal_area") return equal_area_cone(earth, parallel, second, origin, meridian);
  if (name == "transverse_mercator") return transverse_mercator(earth, origin, meridian, stated_scale);
  if (name == "polar_stereographic") {
    const double n = or_else(origin, parallel) < 0 ? -1 : 1;
    constexpr double pole = 90 * radians - 1e-6;
    const double true_at = n * std::min(pole, std::abs(or_else(parallel, pole)));
    return conformal_cone(earth, n, size_of_cone(n, true_at) * (std::isnan(parallel) ? stated_scale : 1), 0,
                          meridian);
  }
  if (name == "lambert_conformal_conic") {
    const double n = std::abs(second - parallel) < 1e-8
                         ? std::sin(parallel)
                         : std::log(earth.ring(parallel) / earth.ring(second)) /
                               (earth.isometric(second) - earth.isometric(parallel));
    const double size = size_of_cone(n, parallel) * or_else(stated_scale, 1);
    const double origin_or_tangent = second == parallel ? or_else(origin, parallel) : origin;
    return conformal_cone(earth, n, size, size * std::exp(-n * earth.isometric(origin_or_tangent)), meridian);
  }
  const double scale = or_else(earth.ring(parallel), stated_scale);  // Of a cylinder, at the equator.
  if (std::isnan(scale + meridian) || (name != "mercator" && name != "lambert_cylindrical_equal_area"))
    return {};
  return [=, is_conformal = name == "mercator"](double x, double y) {
    const double latitude = is_conformal
                                ? earth.from_isometric(y / (earth.a * scale))
                                : earth.from_authalic(2 * y * scale / (earth.a * earth.zone(90 * radians)));
    return Place{latitude / radians, meridian + x / (earth.a * scale) / radians,
                 is_conformal ? std::pow(earth.ring(latitude) / scale, 2) : 1};
  };
}

}  // namespace eofkit::cf
