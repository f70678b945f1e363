#include "spec/preparation.hpp"

#include <regex>

#include "spec/shared_options.hpp"

namespace eofkit::spec {
namespace {

void check_steps(const eofkit::Preparation& preparation) {
  if (const double share = preparation.min_valid.value_or(0); !(share >= 0 && share <= 1))
    throw input_error("<min-valid> must be from 0 to 1, not {:g}.", share);
  if (preparation.fill_modes < 0 || (preparation.fill_modes > 0 && preparation.gaps != Gaps::iterate))
    throw input_error("<fill-modes> takes a positive number, and goes with <gaps iterate>.");
  if (preparation.filter_width != 0 && (preparation.filter_width < 2 || preparation.filter.empty()))
    throw input_error("<filter-width> takes 2 steps or more, and goes with <filter>.");
  if (!preparation.base.empty() && preparation.anomaly == Anomaly::none)
    throw input_error(
        "<base> is the period of a climatology, and <anomaly none> removes none. Leave one out.");
  if (preparation.by_member && preparation.anomaly == Anomaly::none && !preparation.detrend)
    throw input_error(
        "<by-member true> says whose climatology and trend are removed, and none is. Add <anomaly>.");
  if (!preparation.season.empty() && !preparation.months.empty())
    throw input_error("<season> averages its months and <months> keeps them apart. Choose one.");
  if (preparation.resample == Resample::year && !(preparation.season + preparation.months).empty())
    throw input_error(
        "<resample year> leaves no months to choose. For one mean a year of some months, use <season> "
        "alone.");
}

/// "FILE:VAR" or "VAR".
cf::VariableInFile parse_factor(std::string_view text, std::string_view option) {
  return text.find(':') == std::string_view::npos ? cf::VariableInFile{"", std::string(text)}
                                                  : cf::parse_variable_in_file(text, option);
}

/// What reads as a number is one. A file of such a name is written ./2.
TargetGrid parse_target(std::string_view text, std::string_view option) {
  const std::optional<double> degrees = parse_number(text);
  if (!degrees &&
      std::regex_match(text.begin(), text.end(), std::regex(R"(r?[\d.]+([,x][\d.]+|°| ?deg(rees?)?))")))
    throw input_error(
        "<{}> takes a file, or one bare number of degrees such as 2.5, and not '{}'. A file of that name is "
        "written ./{}.",
        option, text, text);
  if (!degrees) return {std::string(text)};
  if (!(*degrees > 0 && *degrees <= 180))
    throw input_error("<{}> takes a file, or degrees above 0 and up to 180, and not {}.", option, text);
  return {.degrees = *degrees};
}

}  // namespace

RegridOptions parse(RegridOptions options) {
  if (const double share = options.min_cover.value_or(0); !(share >= 0 && share <= 1))
    throw input_error("<min-cover> must be from 0 to 1, not {:g}.", share);
  options.weights = admit(options.weights);
  return options;
}

Preparation parse(const eofkit::Preparation& preparation) {
  check_steps(preparation);
  Preparation spec{.multiplier = cf::parse_quantity(preparation.multiply),
                   .vertical = preparation.vertical,
                   .resample = preparation.resample,
                   .gaps = preparation.gaps,
                   .min_valid = preparation.min_valid,
                   .fill_modes = preparation.fill_modes,
                   .anomaly = preparation.anomaly,
                   .detrend = preparation.detrend,
                   .standardize = preparation.standardize};
  if (!spec.multiplier) {
    spec.factor = given("multiply", preparation.multiply, parse_factor);
  } else if (const double size = std::abs(spec.multiplier->number); !(size >= 1e-100 && size <= 1e100)) {
    throw input_error(
        "<multiply> takes a variable, or a number other than 0 of a size from 1e-100 to 1e100, and not {}.",
        preparation.multiply);
  }
  spec.to_grid = given("to-grid", admit(preparation.to_grid), parse_target);
  spec.regrid = parse(preparation.regrid);
  if (const std::string option = first_given(spec.regrid); !spec.to_grid && !option.empty())
    throw input_error("{} goes with <to-grid>, which names the new grid.", option);
  spec.by_member = preparation.by_member;
  spec.base = given("base", preparation.base, cf::parse_dates);
  spec.remove_mean = given("remove-mean", preparation.remove_mean, cf::parse_latitudes);
  spec.season = given("season", preparation.season, cf::parse_season);
  spec.months = given("months", preparation.months, cf::parse_months);
  spec.filter = given("filter", preparation.filter, cf::parse_pass_band);
  spec.filter_width = preparation.filter_width;
  return spec;
}

}  // namespace eofkit::spec
