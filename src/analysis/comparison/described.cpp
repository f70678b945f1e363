#include "analysis/comparison/described.hpp"

#include "core/text.hpp"
#include "dataset/catalog/typical_size.hpp"

namespace eofkit::analysis {
namespace {

/// In kelvins. The first lies below any temperature of the Earth, and above any anomaly. Those in degC and
/// degF lie 17.8 apart, so they cannot both be below the second.
constexpr double coldest = 50;
constexpr double near_zero = 8;

bool names_say(const Attributes& attributes, const std::string& prefix, std::string_view word) {
  return lower(attributes.text(prefix + "standard_name") + " " + attributes.text(prefix + "long_name"))
             .find(word) != std::string::npos;
}

}  // namespace

Described::Described(const Attributes& attributes, const std::string& prefix, std::function<double()> size)
    : units(attributes.text(prefix + "units")),
      is_salinity(names_say(attributes, prefix, "salinity")),
      is_called_anomaly(names_say(attributes, prefix, "anomal")),
      is_marked_difference(attributes.text(prefix + "units_metadata").find("difference") !=
                           std::string::npos),
      typical_size(std::move(size)) {}

Described::Described(const dataset::Field& field)
    : Described(field.variable.attributes, "", [&field] { return dataset::typical_size(field); }) {}

std::optional<cf::Conversion> conversion_between(const Described& from, const Described& to) {
  if (from.units.empty() || to.units.empty()) return std::nullopt;
  return cf::conversion_between(from.units, to.units, from.is_salinity || to.is_salinity);
}

std::optional<bool> are_differences(const Described& from, const Described& to) {
  if (from.is_marked_difference || to.is_marked_difference) return true;
  const cf::Conversion own_scale = cf::to_kelvins(from.units).value();
  const cf::Conversion their_scale = cf::to_kelvins(to.units).value();
  const double theirs = to.typical_size() * their_scale.factor;
  if (theirs >= coldest) return false;
  const double own = from.typical_size() * own_scale.factor;
  if (own >= coldest) return false;
  if ((own_scale.offset == 0 && own > 0) || (their_scale.offset == 0 && theirs > 0)) return true;
  if (from.is_called_anomaly || to.is_called_anomaly) return true;
  if (std::max(own, theirs) >= near_zero) return false;
  if (own > 0 && theirs > 0) return true;
  return std::nullopt;
}

}  // namespace eofkit::analysis
