#include "cf/units.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <mutex>
#include <regex>
#include <vector>

#include <udunits2.h>

#include "core/error.hpp"
#include "core/text.hpp"

namespace eofkit::cf {
namespace {

constexpr std::size_t longest_units = 200;  // std::regex recurses once for each character.

/// What climate files mean by words that UDUNITS lacks or takes for something else, such as coulombs and
/// millibarns.
std::string as_meant(std::string_view units) {
  const auto rule = [](const char* spelling, const char* name) {
    return std::pair(std::regex(spelling, std::regex::icase), name);
  };
  static const std::array rules = {
      rule(R"(\b10(?:\*\*|\^)([-+]?[0-9]+))", "1e$1"),
      rule(R"(\*\*|\^)", ""),
      rule(R"(^m/s$)", "m/s"),
      rule(R"((\bdeg(rees?|\.)?|°)[ _]?(c(elsius|entigrade)?)\b|\bcelsius\b|^c$)", "degC"),
      rule(R"((\bdeg(rees?|\.)?|°)[ _]?f(ahrenheit)?\b)", "degF"),
      rule(R"((\bdeg(rees?|\.)?|°)[ _]?k(elvin)?\b|\bkelvins?\b|^k$)", "K"),
      rule(R"(\b(mb|hpa)\b)", "hPa"),
      rule(R"(^pa$)", "Pa"),
      rule(R"(\bgpm\b)", "m"),
      rule(R"(\b(psu|pss(-?78)?)\b)", "psu"),
      rule(R"(^(dimensionless|unitless|fraction|~|\(0 ?- ?1\))$)", "1"),
      rule(R"( per )", "/")};
  std::string text(trim(units));
  for (const auto& [spelling, name] : rules) text = std::regex_replace(text, spelling, name);
  return text;
}

/// The number by which a value in the units `from` is multiplied to be in the units `to`, if there is one.
/// The library has global state, and takes 20 ms to read its database, so it starts when first needed.
std::optional<double> conversion(const std::string& from, const std::string& to) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static const ut_system* const system = [] {
    ut_set_error_message_handler(ut_ignore);
    return ut_read_xml(nullptr);
  }();
  if (system == nullptr)
    throw failure("the database of UDUNITS-2 cannot be read. Name its udunits2.xml in UDUNITS2_XML_PATH.");
  using Parsed = std::unique_ptr<ut_unit, decltype(&ut_free)>;
  const Parsed source(ut_parse(system, from.c_str(), UT_UTF8), ut_free);
  const Parsed target(ut_parse(system, to.c_str(), UT_UTF8), ut_free);
  const std::unique_ptr<cv_converter, decltype(&cv_free)> converter(
      ut_get_converter(source.get(), target.get()), cv_free);
  if (!converter || !(std::abs(cv_convert_double(converter.get(), 0)) < 1e-9)) return std::nullopt;
  return cv_convert_double(converter.get(), 1);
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
  if (conversion(texts[0], texts[0]) && conversion(texts[1], texts[1])) {
    // UDUNITS also converts between reciprocals, for which 0 gives no number.
    return is_near(conversion(texts[0], texts[1]), 1);
  }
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
