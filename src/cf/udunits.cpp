#include "cf/udunits.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <regex>

#include <udunits2.h>

#include "core/error.hpp"
#include "core/installation.hpp"
#include "core/text.hpp"

namespace eofkit::cf {

std::string as_meant(std::string_view units) {
  const auto rule = [](const char* spelling, const char* name) {
    return std::pair(std::regex(spelling, std::regex::icase), name);
  };
  static const std::array rules = {
      rule(R"(\b10(?:\*\*|\^)([-+]?[0-9]+))", "1e$1"),
      rule(R"(\*\*|\^)", ""),
      rule(R"(^m/s$)", "m/s"),
      rule(R"((\bdeg(rees?|\.)?|°)[ _]?(c(elsius|entigrade)?)\b|\bcelsius\b|^c$)", "degC"),
      rule(R"((\bdeg(rees?|\.)?|°)[ _]?f(ahrenheit)?\b|^f$)", "degF"),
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

std::optional<Conversion> udunits_conversion(const std::string& from, const std::string& to) {
  // The library has global state, and takes 20 ms to read its database, so it starts when first needed.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static const ut_system* const system = [] {
    ut_set_error_message_handler(ut_ignore);
    const auto packaged = packaged_data("share/udunits/udunits2.xml");
    const bool is_named = std::getenv("UDUNITS2_XML_PATH") != nullptr;  // NOLINT(concurrency-mt-unsafe)
    return ut_read_xml(packaged && !is_named ? packaged->c_str() : nullptr);
  }();
  if (system == nullptr)
    throw failure("the database of UDUNITS-2 cannot be read. Name its udunits2.xml in UDUNITS2_XML_PATH.");
  using Parsed = std::unique_ptr<ut_unit, decltype(&ut_free)>;
  const Parsed source(ut_parse(system, from.c_str(), UT_UTF8), ut_free);
  const Parsed target(ut_parse(system, to.c_str(), UT_UTF8), ut_free);
  const std::unique_ptr<cv_converter, decltype(&cv_free)> converter(
      ut_get_converter(source.get(), target.get()), cv_free);
  if (!converter) return std::nullopt;
  const auto at = [&](double value) { return cv_convert_double(converter.get(), value); };
  // It also converts to reciprocals and logarithms.
  if (!std::isfinite(at(0)) || !(std::abs(at(2) - 2 * at(1) + at(0)) < 1e-9 * std::abs(at(2))))
    return std::nullopt;
  if (std::abs(at(0)) < 1e-9) return Conversion{at(1)};
  constexpr double far = 0x1p60;  // There the offset is lost in rounding.
  return Conversion{at(far) / far, at(0)};
}

}  // namespace eofkit::cf
