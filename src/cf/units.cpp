#include "cf/units.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <regex>
#include <vector>

#include "cf/udunits.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace eofkit::cf {
namespace {

/// The number by which a value in the units `from` is multiplied to be in the units `to`, if there is one.
std::optional<double> conversion(const std::string& from, const std::string& to) {
  const auto line = udunits_conversion(from, to);
  return line && line->offset == 0 ? std::optional(line->factor) : std::nullopt;
}

bool is_near(std::optional<double> number, double wanted) {
  return number && std::abs(*number / wanted - 1) < 1e-7;
}

struct Term {
  std::string symbol;
  Index power = 1;

  friend auto operator<=>(const Term&, const Term&) = default;  // NOLINT(modernize-use-nullptr)
};

/// In the order of their first mention. Empty for a text that is no plain product of powers.
std::optional<std::vector<Term>> terms_of(const std::string& units) {
  static const std::regex term(R"([\s.*]*(/)?\s*(?:(1)(?![0-9.e])|([^-\s/.*()0-9]+)(-?[0-9]{1,3})?))");
  std::vector<Term> terms;
  std::smatch match;
  for (auto at = units.begin(); at != units.end(); at = match[0].second) {
    if (!std::regex_search(at, units.end(), match, term, std::regex_constants::match_continuous))
      return std::nullopt;
    if (match[2].matched) continue;
    auto known = std::ranges::find(terms, match.str(3), &Term::symbol);
    if (known == terms.end()) known = terms.insert(known, {match.str(3), 0});
    known->power += parse_integer(match.str(4)).value_or(1) * (match[1].matched ? -1 : 1);
  }
  std::erase_if(terms, [](const Term& one) { return one.power == 0; });
  return terms;
}

std::string spelt(std::vector<Term> terms) {
  std::stable_partition(terms.begin(), terms.end(), [](const Term& term) { return term.power > 0; });
  std::vector<std::string> words;
  for (const auto& [symbol, power] : terms)
    words.push_back(power == 1 ? symbol : symbol + std::to_string(power));
  return words.empty() ? "1" : join(words, " ");
}

}  // namespace

bool are_same_units(std::string_view a, std::string_view b) {
  if (a == b) return true;
  if (a.empty() || b.empty() || std::max(a.size(), b.size()) > longest_units) return false;
  std::array texts = {as_meant(a), as_meant(b)};
  std::ranges::replace(texts, std::string("psu"), std::string("1e-3"));  // As CF spells it.
  // To UDUNITS, a fraction by moles and one by mass are both 1.
  const auto says = [&](int i, const char* word) { return texts.at(i).find(word) != std::string::npos; };
  if (says(0, "mol") != says(1, "mol") && says(says(0, "mol") ? 1 : 0, "kg")) return false;
  if (conversion(texts[0], texts[0]) && conversion(texts[1], texts[1]))
    return is_near(conversion(texts[0], texts[1]), 1);
  // Case does not matter in words that it does not know, unless they are like mgC.
  static const std::regex prefixed(".[a-z]+[A-Z].*");
  std::array terms = {terms_of(texts[0]), terms_of(texts[1])};
  for (auto& own : terms) {
    if (!own) return lower(texts[0]) == lower(texts[1]);
    for (Term& term : *own)
      term.symbol = (conversion(term.symbol, term.symbol) && term.symbol.size() < 3) ||
                            std::regex_match(term.symbol, prefixed)
                        ? term.symbol
                        : lower(term.symbol);
    std::ranges::sort(*own);
  }
  return terms[0] == terms[1];
}

bool is_physical_unit(std::string_view units) {
  if (units.empty() || units.size() > longest_units) return false;
  const std::string text = as_meant(units);
  return text == "psu" || (conversion(text, text) && !is_near(conversion(text, "1"), 1));
}

std::string product_of(std::string_view a, std::string_view b) {
  if (a.empty() || b.empty()) return {};
  if (a.size() + b.size() > longest_units) return fmt::format("({}) ({})", a, b);
  std::string text = as_meant(a) + " " + as_meant(b);
  // A difference of temperatures is the same in both.
  if (text.find("K-1") != std::string::npos || text.find("/K") != std::string::npos)
    text = std::regex_replace(text, std::regex("degC"), "K");
  const auto terms = terms_of(text);
  return terms ? spelt(*terms) : fmt::format("({}) ({})", a, b);
}

std::string rescaled(std::string_view units, double factor) {
  factor = std::abs(factor);
  if (units.empty() || factor == 1) return std::string(units);
  const auto terms = units.size() > longest_units ? std::nullopt : terms_of(as_meant(units));
  if (!terms) return fmt::format("{:.9g} ({})", 1 / factor, units);
  if (terms->empty() && is_near(factor, 100)) return "%";
  if (terms->empty() && is_near(factor, 1000) && units.find("kg") != std::string_view::npos) return "g kg-1";
  for (std::size_t i = 0; i < terms->size(); ++i) {
    const Term& term = (*terms)[i];
    for (const char* usual : {"1", "Pa", "hPa", "kPa", "mm", "cm", "m", "km", "g",  "kg",
                              "s", "h",  "d",   "mK",  "K",  "mW", "W", "kW", "kJ", "MJ"}) {
      const auto ratio = conversion(term.symbol, usual);
      if (!ratio || !is_near(std::pow(*ratio, term.power), factor)) continue;
      std::vector<Term> renamed = *terms;
      renamed[i].symbol = usual;
      std::erase(renamed, Term{"1", term.power});
      return spelt(renamed);
    }
  }
  return fmt::format("{:.9g}{}", 1 / factor, terms->empty() ? "" : " " + spelt(*terms));
}

std::optional<Quantity> parse_quantity(std::string_view text) {
  text = trim(text);
  const std::size_t blank = std::min(text.find(' '), text.size());
  const auto number = parse_number(text.substr(0, blank));
  return number ? std::optional(Quantity{*number, std::string(trim(text.substr(blank)))}) : std::nullopt;
}

}  // namespace eofkit::cf
