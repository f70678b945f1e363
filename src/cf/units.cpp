#include "cf/units.hpp"

#include <array>
#include <map>
#include <regex>

#include "core/text.hpp"

namespace eofkit::cf {
namespace {

/// Each unit, by its first name here, with its power.
std::map<std::string, Index> powers_in(std::string_view units) {
  static const std::array<std::pair<std::regex, const char*>, 10> spellings = {
      {{std::regex(R"(\*\*|\^)"), ""},
       {std::regex(R"((deg(rees?)?|°)[ _]?(c(elsius|entigrade)?)\b|\bcelsius\b|^c$)"), "degc"},
       {std::regex(R"((deg(rees?)?|°)[ _]?k(elvin)?\b|\bkelvins?\b)"), "k"},
       {std::regex(R"(\bpascals?\b)"), "pa"},
       {std::regex(R"(\b(hectopascals?|millibars?|mbar|mb)\b)"), "hpa"},
       {std::regex(R"(\b(met(er|re)s?|gpm)\b)"), "m"},
       {std::regex(R"(\b(sec|seconds?)\b)"), "s"},
       {std::regex(R"(\bdays?\b)"), "d"},
       {std::regex(R"(\bpercent\b)"), "%"},
       {std::regex(R"( per )"), "/"}}};
  static const std::regex term(R"((/)?\s*(?:([0-9][0-9.]*(?:e[-+]?[0-9]+)?)|([^-\s/.*()0-9]+)(-?[0-9]+)?))");
  std::string text = lower(units);
  for (const auto& [spelling, name] : spellings) text = std::regex_replace(text, spelling, name);
  std::map<std::string, Index> powers;
  for (std::sregex_iterator match(text.begin(), text.end(), term), end; match != end; ++match)
    powers[match->str(2) + match->str(3)] +=
        parse_integer(match->str(4).substr(0, 4)).value_or(1) * ((*match)[1].matched ? -1 : 1);
  return powers;
}

}  // namespace

bool are_same_units(std::string_view a, std::string_view b) {
  constexpr std::size_t longest = 200;  // std::regex recurses once for each character.
  return a == b || (a.size() <= longest && b.size() <= longest && powers_in(a) == powers_in(b));
}

}  // namespace eofkit::cf
