#include "commands/regress/regress_spec.hpp"

#include "commands/report.hpp"
#include "eofkit/options.hpp"
#include "spec/regress_options.hpp"
#include "spec/shared_options.hpp"

namespace eofkit::commands {
namespace {

constexpr Index longest_lag = 1'000'000;

/// "A:B", or one lag alone.
Range parse_lags(const std::string& text) {
  const std::size_t colon = text.find(':');
  const auto first = parse_integer(text.substr(0, colon));
  const auto last = colon == std::string::npos ? first : parse_integer(text.substr(colon + 1));
  if (!first || !last || *first > *last || *first < -longest_lag || *last > longest_lag)
    throw input_error("<lags> takes whole steps from A up to B, such as -2:5, and not '{}'.", text);
  return {*first, *last + 1};
}

}  // namespace

RegressSpec parse_regress(const RegressRequest& request) {
  RegressSpec spec{request, spec::parse_run("regress", regress_options(), request)};
  spec.request.series.path = admit(request.series.path);
  RegressRequest shown = request;
  shown.input.paths.insert(shown.input.paths.begin(), request.series.path);
  spec.run.command = spec::command_line("regress", regress_options(), shown);
  spec.run.other_inputs.push_back(spec.request.series.path);
  spec.run.require_output("maps.nc");
  spec.run.refuse_output({".csv", ".parquet", ".html", ".json", ".zarr", ".h5", ".hdf5"},
                         "a regression is written as NetCDF. End the name in .nc.");
  if (!request.report.empty()) check_page_name(request.report);
  if (request.series.path.empty())
    throw input_error("there are no series. Name their file before the field.");
  if (request.series.count < 0)
    throw input_error("<modes> cannot be negative, as {} is.", request.series.count);
  if (request.input.variables.size() > 1)
    throw input_error(
        "<var> is given more than once. Each variable's maps and tests stand alone, so regress one at a "
        "time.");
  if (!(request.alpha > 0 && request.alpha < 1))
    throw input_error("<alpha> must lie between 0 and 1, as 0.05 does, and not be {:g}.", request.alpha);
  for (const std::string& step : request.without) {
    if (step != "all" && !spec::is_step_in_time(step))
      throw input_error(
          "<without> takes resample, anomaly, base, by-member, season, months, detrend, filter or all, and "
          "not '{}'.",
          step);
  }
  if (!request.lags.empty()) spec.lags = parse_lags(request.lags);
  return spec;
}

Preparation with_recorded_steps(const RegressRequest& request, const Preparation& recorded) {
  const Preparation& own = request.preparation;
  const Preparation usual;
  Preparation steps = own;
  const auto take = [&](const char* name, auto member, bool can_apply = true) {
    const auto leaves_out = [&](const std::string& step) { return step == name || step == "all"; };
    if (can_apply && own.*member == usual.*member && std::ranges::none_of(request.without, leaves_out))
      steps.*member = recorded.*member;
  };
  const bool picks_months = !(own.season + own.months).empty();
  take("resample", &Preparation::resample, !picks_months || recorded.resample != Resample::year);
  take("season", &Preparation::season, !picks_months && own.resample != Resample::year);
  take("months", &Preparation::months, !picks_months && own.resample != Resample::year);
  take("anomaly", &Preparation::anomaly, recorded.anomaly != Anomaly::none);
  take("base", &Preparation::base, steps.anomaly != Anomaly::none);
  take("detrend", &Preparation::detrend);
  take("by-member", &Preparation::by_member,
       !request.input.sample_dimension.empty() && (steps.anomaly != Anomaly::none || steps.detrend));
  take("filter", &Preparation::filter);
  take("filter", &Preparation::filter_width, steps.filter == recorded.filter);
  if (steps.filter != own.filter &&
      (steps.resample != recorded.resample || steps.season.empty() != recorded.season.empty()))
    throw input_error(
        "{} records <filter {}>, for other steps than these. Give <filter>, or <without filter>.",
        request.series.path, recorded.filter);
  return steps;
}

std::string describe_changes(const Preparation& steps, const Preparation& from) {
  std::vector<std::string> words;
  for (const Option<Preparation>& option : spec::preparation_options().options) {
    if (option.get(steps) != option.get(from))
      words.push_back(phrase("<{} {}>", option.name, option.get(steps)[0]));
  }
  return join(words, " ");
}

}  // namespace eofkit::commands
