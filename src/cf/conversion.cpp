#include "cf/conversion.hpp"

#include <array>
#include <regex>

#include "cf/udunits.hpp"
#include "cf/units.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace eofkit::cf {
namespace {

bool can_be_parsed(std::string_view units) { return !trim(units).empty() && units.size() <= longest_units; }

/// As `as_meant`, with the words that only matter where a factor is sought.
std::string for_converting(std::string_view units, bool is_salinity) {
  static const std::regex sverdrups(R"(\bSv\b)");  // To UDUNITS, sieverts.
  const std::string text = as_meant(units);
  if (is_salinity && is_one_of(lower(text), {"1", "psu", "ppt"})) return "1e-3";
  if (is_one_of(text, {"gpdm", "gpdam"})) return "dam";
  return std::regex_replace(text, sverdrups, "sverdrup");
}

enum class Basis : std::uint8_t { unstated, moles, mass, volume };

/// What a fraction is of. To UDUNITS all are plain numbers.
Basis basis_of(const std::string& units) {
  static const std::regex moles("mol|pp[mbt]");
  static const std::regex mass(R"(g\b|g-1|gram)");
  if (!udunits_conversion(units, "1")) return Basis::unstated;
  if (std::regex_search(units, moles)) return Basis::moles;
  if (std::regex_search(units, mass)) return Basis::mass;
  return units.find("m3") != std::string::npos ? Basis::volume : Basis::unstated;
}

}  // namespace

std::optional<Conversion> conversion_between(std::string_view from, std::string_view to, bool is_salinity) {
  if (from == to) return Conversion();
  if (!can_be_parsed(from) || !can_be_parsed(to)) return std::nullopt;
  is_salinity = is_salinity || as_meant(from) == "psu" || as_meant(to) == "psu";
  const std::string source = for_converting(from, is_salinity);
  const std::string target = for_converting(to, is_salinity);
  if (are_same_units(source, target)) return Conversion();
  const std::array bases = {basis_of(source), basis_of(target)};
  if (bases[0] != bases[1] && bases[0] != Basis::unstated && bases[1] != Basis::unstated) return std::nullopt;
  const auto line = udunits_conversion(source, target);
  return line && (line->offset == 0 || to_kelvins(from)) ? line : std::nullopt;
}

std::optional<Conversion> to_kelvins(std::string_view units) {
  return can_be_parsed(units) ? udunits_conversion(as_meant(units), "K") : std::nullopt;
}

std::optional<KnownFactor> known_factor(std::string_view from, std::string_view to) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> constants = {
      {{"1000 kg m-3", "these are the mass and the depth of water, at 1000 kg m-3"},
       {"9.80665 m s-2", "they differ by gravity, as geopotential and height do"},
       {"2.501e6 J kg-1", "they differ by the latent heat of evaporation"},
       {"86400 s", "one is a rate and the other its total over a day"}}};
  if (!can_be_parsed(from) || !can_be_parsed(to)) return std::nullopt;
  for (const auto& [constant, condition] : constants) {
    for (const char operation : {'.', '/'}) {
      const auto line =
          udunits_conversion(fmt::format("({}){}({})", for_converting(from, false), operation, constant),
                             for_converting(to, false));
      if (line && line->offset == 0) return KnownFactor{line->factor, condition};
    }
  }
  return std::nullopt;
}

}  // namespace eofkit::cf
