#include "console.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <system_error>

#include <fmt/core.h>
#include <unistd.h>

namespace eofkit::app {
namespace {

using namespace std::chrono_literals;

/// Names and attributes come from files, and must not act on the terminal.
std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool is_control = (static_cast<unsigned char>(c) < ' ' && c != '\n') || c == '\x7f';
    result += is_control ? fmt::format("\\x{:02x}", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

/// Returns whether it all went out.
bool put(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

/// A unit that times are shown in.
struct TimeUnit {
  const char* name;
  double per_step;
};

/// Steps and a unit of the calendar, or one of them if there is no other or they are the same.
std::vector<TimeUnit> time_units(const DynamicsResult& result) {
  const TimeUnit steps = {"steps", 1};
  if (result.step_days == 0) return {steps};
  const TimeUnit dated = result.step_days >= 28         ? TimeUnit{"years", result.step_years}
                         : result.step_days >= 1.0 / 24 ? TimeUnit{"days", result.step_days}
                                                        : TimeUnit{"hours", 24 * result.step_days};
  if (std::abs(dated.per_step - 1) < 1e-6) return {dated};
  return {steps, dated};
}

}  // namespace

Console::Console(bool speaks)
    : speaks_(speaks),
      on_terminal_(isatty(STDERR_FILENO) == 1),
      is_for_python_(wording() == Wording::keywords) {}

Wording Console::wording() {
  const char* wanted = std::getenv("EOFKIT_WORDING");  // NOLINT(concurrency-mt-unsafe): no thread sets any.
  return wanted != nullptr && wanted == std::string_view("keywords") ? Wording::keywords : Wording::flags;
}

Observer Console::observer(bool quiet) {
  Observer result{.notice = [this](std::string_view text) { message("notice: ", text); },
                  .wording = wording()};
  if (quiet) return result;
  result.info = [this](std::string_view text) { message("", text); };
  result.progress = [this](std::string_view activity, double fraction) { progress(activity, fraction); };
  return result;
}

void Console::print(std::string_view text) {
  clear_bar();
  if (speaks_ && !put(stdout, printable(text)))
    throw std::system_error(errno, std::generic_category(), "standard output cannot be written");
}

void Console::print(const EofResult& result) {
  if (!result.plan.empty()) return print(result.plan);
  const bool is_rotated = !result.unrotated_eigenvalues.empty();
  std::string table = fmt::format("{:>5} {:>13} {:>10} {:>9} {:>11} {:>10} {:>9}", "mode", "eigenvalue",
                                  "error", "variance", "cumulative", "separated", "residual");
  if (is_rotated) {
    table = fmt::format("{:>41}   {}\n{:>5} {:>13} {:>9} {:>11} | {:>13} {:>10} {:>10} {:>9}", "rotated",
                        "before rotation", "mode", "eigenvalue", "variance", "cumulative", "eigenvalue",
                        "error", "separated", "residual");
  }
  const bool has_intervals = !result.eigenvalue_intervals.empty();
  if (has_intervals) table += fmt::format(" {:>11} {:>11}", "2.5%", "97.5%");
  if (!result.pairs.empty()) table += fmt::format(" {:>5}", "pair");
  double cumulative = 0;
  for (std::size_t j = 0; j < result.eigenvalues.size(); ++j) {
    cumulative += result.variance_fractions[j];
    const std::string shares =
        fmt::format("{:>8.2f}% {:>10.2f}%", 100 * result.variance_fractions[j], 100 * cumulative);
    const std::string error = fmt::format("{:>#10.3g}", result.eigenvalue_errors[j]);
    table += fmt::format(
        "\n{:>5} {:>#13.7g} {} {:>10} {:>9.1e}", j + 1, result.eigenvalues[j],
        is_rotated ? fmt::format("{} | {:>#13.7g} {}", shares, result.unrotated_eigenvalues[j], error)
                   : fmt::format("{} {}", error, shares),
        result.separated[j] ? "yes" : "no", result.residuals[j]);
    if (has_intervals)
      table += fmt::format(" {:>#11.4g} {:>#11.4g}", result.eigenvalue_intervals[j][0],
                           result.eigenvalue_intervals[j][1]);
    if (!result.pairs.empty())
      table += fmt::format(" {:>5}", result.pairs[j] > 0 ? std::to_string(result.pairs[j]) : "-");
  }
  print(table + "\n");
}

void Console::print(const CoupledResult& result) {
  if (!result.plan.empty()) return print(result.plan);
  const bool is_tested = !result.p_values.empty();
  std::string table = fmt::format("{:>5} {:>15} {:>19} {:>11} {:>12} {:>9}{}\n", "mode", "singular value",
                                  "squared covariance", "cumulative", "correlation", "residual",
                                  is_tested ? "  p-value" : "");
  double cumulative = 0;
  for (std::size_t j = 0; j < result.singular_values.size(); ++j) {
    cumulative += result.squared_covariance_fractions[j];
    table += fmt::format("{:>5} {:>#15.7g} {:>18.2f}% {:>10.2f}% {:>12.3f} {:>9.1e}{}\n", j + 1,
                         result.singular_values[j], 100 * result.squared_covariance_fractions[j],
                         100 * cumulative, result.correlations[j], result.residuals[j],
                         is_tested ? fmt::format("{:>9.3g}", result.p_values[j]) : "");
  }
  print(table);
}

void Console::print(const PopResult& result) {
  if (!result.plan.empty()) return print(result.plan);
  const std::vector<TimeUnit> units = time_units(result);
  std::string table = fmt::format("{:>5} {:>18}", "mode", "multiplier");
  for (const TimeUnit& unit : units)
    table += fmt::format(" {:>15} {:>18}", fmt::format("period ({})", unit.name),
                         fmt::format("e-folding ({})", unit.name));
  table += fmt::format(" {:>9}\n", "variance");
  for (std::size_t j = 0; j < result.multipliers.size(); ++j) {
    const std::complex<double> multiplier = result.multipliers[j];
    table += fmt::format("{:>5} {:>9.4f} {:>8}", j + 1, multiplier.real(),
                         multiplier.imag() == 0 ? "" : fmt::format("{:+.4f}i", multiplier.imag()));
    for (const TimeUnit& unit : units) {
      const double period = result.periods[j] * unit.per_step;
      table += fmt::format(" {:>15} {:>#18.4g}", std::isinf(period) ? "none" : fmt::format("{:#.4g}", period),
                           result.e_folding_times[j] * unit.per_step);
    }
    table += fmt::format(" {:>8.2f}%\n", 100 * result.variance_fractions[j]);
  }
  print(table);
}

void Console::print(const LfcaResult& result) {
  if (!result.plan.empty()) return print(result.plan);
  std::string table = fmt::format("{:>5} {:>9} {:>9} {:>11}\n", "mode", "ratio", "variance", "cumulative");
  double cumulative = 0;
  for (std::size_t j = 0; j < result.ratios.size(); ++j) {
    cumulative += result.variance_fractions[j];
    table += fmt::format("{:>5} {:>9.4f} {:>8.2f}% {:>10.2f}%\n", j + 1, result.ratios[j],
                         100 * result.variance_fractions[j], 100 * cumulative);
  }
  print(table);
}

void Console::print(const ProjectResult& result) {
  if (!result.plan.empty()) return print(result.plan);
  const std::vector<double>& correlations = result.pattern_correlations;
  std::string table = fmt::format("{:>5} {:>13} {:>9}{}\n", "mode", "variance", "fraction",
                                  correlations.empty() ? "" : "  pattern correlation");
  for (std::size_t j = 0; j < result.variances.size(); ++j) {
    table += fmt::format("{:>5} {:>#13.7g} {:>8.2f}%", j + 1, result.variances[j],
                         100 * result.variance_fractions[j]);
    if (!correlations.empty())
      table += fmt::format("{:>21}",
                           std::isnan(correlations[j]) ? "none" : fmt::format("{:.3f}", correlations[j]));
    table += "\n";
  }
  print(table);
}

void Console::print(const SynthResult& result) {
  std::string table = fmt::format("{:>5} {:>13}\n", "mode", "eigenvalue");
  for (std::size_t j = 0; j < result.eigenvalues.size(); ++j)
    table += fmt::format("{:>5} {:>#13.7g}\n", j + 1, result.eigenvalues[j]);
  print(table);
}

void Console::warn(std::string_view text) {
  if (!text.empty()) message("warning: ", text);
}

void Console::error(std::string_view text) { message("error: ", text); }

void Console::message(std::string_view label, std::string_view text) {
  clear_bar();
  if (speaks_) put(stderr, fmt::format("eofkit: {}{}\n", label, printable(text)));
}

void Console::progress(std::string_view activity, double fraction) {
  const Clock::time_point now = Clock::now();
  const Clock::duration elapsed = now - start_;
  // A log gets a line after 5 s, then ever more rarely, down to one a minute.
  const Clock::duration pause = on_terminal_ || is_for_python_
                                    ? Clock::duration(100ms)
                                    : std::clamp<Clock::duration>(elapsed / 3, 5s, 60s);
  if (!speaks_ || elapsed < 500ms || now - last_progress_ < pause) return;
  last_progress_ = now;
  if (is_for_python_) return message("progress: ", fmt::format("{:.3f} {}", fraction, activity));

  std::string text(activity);
  if (fraction >= 0 && on_terminal_)
    text += fmt::format(" [{:<30}]", std::string(static_cast<std::size_t>(30 * fraction), '#'));
  if (fraction >= 0) text += fmt::format(" {:.0f}%", 100 * fraction);
  text += fmt::format(" ({:.0f} s)", std::chrono::duration<double>(elapsed).count());
  if (!on_terminal_) return message("", text);
  put(stderr, "\r" + text + "\x1b[K");
  bar_showing_ = true;
}

void Console::clear_bar() {
  if (bar_showing_) put(stderr, "\r\x1b[K");
  bar_showing_ = false;
}

}  // namespace eofkit::app
