#include "commands/steps_spec.hpp"

#include "eofkit/options.hpp"
#include "spec/shared_options.hpp"

namespace eofkit::commands {

Preparation with_implied_steps(Preparation steps, Index variables) {
  // A climatology is removed before seasons are averaged, and a year is a season.
  if (steps.resample == Resample::year && (steps.season + steps.months).empty() &&
      (steps.anomaly == Anomaly::monthly || steps.anomaly == Anomaly::daily)) {
    steps.season = "ANN";
    steps.resample = variables < 2                       ? Resample::none
                     : steps.anomaly == Anomaly::monthly ? Resample::month
                                                         : Resample::day;
  }
  return steps;
}

spec::Preparation parse_steps(const Preparation& steps, spec::Run& run) {
  spec::Preparation parsed = spec::parse(with_implied_steps(steps, std::ssize(run.input.variables)));
  run.other_inputs.push_back(spec::file_of(parsed.factor));
  run.keeps_to_box = !parsed.remove_mean && !parsed.to_grid;
  if (parsed.factor && parsed.factor->path.empty()) run.factor = parsed.factor->variable;
  return parsed;
}

std::optional<spec::Preparation> parse_any_steps(const Preparation& steps, spec::Run& run) {
  const auto is_left_alone = [&](const Option<Preparation>& option) {
    return option.get(steps) == option.get(Preparation::none());
  };
  if (std::ranges::all_of(spec::preparation_options().options, is_left_alone)) return std::nullopt;
  if (run.input.variables.size() > 1)
    throw input_error("<var> is given more than once, and this command takes one variable at a time.");
  return parse_steps(steps, run);
}

}  // namespace eofkit::commands
