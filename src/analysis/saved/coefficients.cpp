#include "analysis/saved/coefficients.hpp"

#include <numeric>

#include "core/text.hpp"
#include "eofkit/svd.hpp"
#include "linalg/normal_equations.hpp"

namespace eofkit::analysis {
namespace {

/// Patterns that are regressions on each series alone overlap where the series are correlated. This turns
/// each column s into R⁻¹ s, for the covariance R of those that are not NaN, so that the patterns give the
/// least-squares fit to the series together.
void decorrelate(linalg::Dense& series) {
  linalg::NormalEquations equations(series.rows());
  double samples = 0;
  for (Index t = 0; t < series.cols(); ++t) {
    if (std::isnan(series(0, t))) continue;
    samples += 1;
    for (Index j = 0; j < series.rows(); ++j) {
      for (Index i = j; i < series.rows(); ++i) equations.matrix()(i, j) += series(i, t) * series(j, t);
    }
  }
  equations.factorise(1e-12 * samples);
  for (Index t = 0; t < series.cols(); ++t) {
    equations.solve(series.col(t));
    linalg::scale(series.col(t), samples - 1);
  }
}

Index series_rows(const results::SavedModes& saved) {
  return volume(saved.schema().find(saved.series_name())->shape) / saved.modes();
}

void note_parted_pairs(const parallel::Communicator& comm, const results::SavedModes& saved,
                       const std::vector<Index>& modes, Journal& journal) {
  const std::vector<Index> partners = saved.partners(comm);
  for (const Index mode : modes) {
    const Index partner = partners[mode];
    if (partner == mode || std::ranges::binary_search(modes, partner)) continue;
    return journal.notice("Mode {} is one of a pair, and without {} it gives only half of their oscillation.",
                          mode + 1, partner < 0 ? "the other" : fmt::format("mode {}", partner + 1));
  }
}

}  // namespace

Coefficients::Coefficients(const parallel::Communicator& comm, const results::SavedModes& saved,
                           const dataset::Field& samples, const results::SampleAxes& axes,
                           std::span<const Index> modes)
    : comm_(comm),
      saved_(saved),
      timeline_(samples.timeline),
      stored_(saved.form().is_embedded() ? volume(samples.variable.shape) : series_rows(saved)) {
  std::vector<double> numbers(timeline_.samples.size());
  std::iota(numbers.begin(), numbers.end(), 0.0);
  for (const double number : axes.arranged(numbers, 1)) samples_.push_back(static_cast<Index>(number));
  const Index width = saved.form().pattern_width();
  for (const Index mode : modes) append(patterns_, offsets_of({mode * width, (mode + 1) * width}));
  read_series(modes);
  if (saved.form().is_embedded()) read_windows();

  const Index terms = saved.terms().cycle.terms();
  if (terms > 0 && saved.schema().attributes.find("season") != nullptr)
    season_terms_ = saved.values(comm, "season_terms" + saved.side_suffix(), stored_ * terms);
  comm.agree([&] {
    const auto is_in_cycle = [&](const dataset::Sample& sample) {
      return timeline_.calendar && saved.terms().cycle.group_at(*timeline_.calendar, sample.middle);
    };
    if (terms > 0 && season_terms_.empty() && !std::ranges::all_of(timeline_.samples, is_in_cycle))
      throw input_error("{}: its times do not fit its climatology. Use the file as `eofkit eof` wrote it.",
                        saved.path());
  });
}

double Coefficients::bytes(const results::SavedModes& saved, const dataset::Field& samples) {
  const double rows = real(series_rows(saved));
  return 24 * rows * real(saved.modes() * saved.form().series_width()) + 400 * real(samples.columns()) +
         (saved.form().is_embedded() ? 64 * rows + 16 * real(volume(samples.variable.shape)) : 0);
}

void Coefficients::read_series(std::span<const Index> modes) {
  const std::vector<std::string> parts = saved_.parts_of("pc");
  const Index width = std::ssize(parts);
  series_ = linalg::Dense(std::ssize(modes) * width, series_rows(saved_));
  for (Index part = 0; part < width; ++part) {
    const std::vector<double> all =
        saved_.values(comm_, parts[part] + saved_.side_suffix(), series_.cols() * saved_.modes());
    for (Index t = 0; t < series_.cols(); ++t) {
      for (Index j = 0; j < std::ssize(modes); ++j)
        series_(j * width + part, t) = (part == 0 ? 1 : -1) * all[t * saved_.modes() + modes[j]];
    }
  }
  if (saved_.is_coupled()) decorrelate(series_);
}

void Coefficients::read_windows() {
  sample_numbers_ = saved_.values(comm_, "sample_number", stored_);
  const std::vector<double> starts = saved_.values(comm_, "window_start", series_.cols());
  for (Index t = 0; t < series_.cols(); ++t) {
    if (!std::isnan(starts[t]) && !std::isnan(series_(0, t))) windows_[starts[t]] = t;
  }
}

void Coefficients::fill(Range entries, linalg::View factors) const {
  for (Index entry = entries.begin; entry < entries.end; ++entry) {
    const std::span<double> column = factors.col(entry - entries.begin);
    if (saved_.form().is_embedded()) {
      fill_from_windows(entry, column);
    } else {
      std::ranges::copy(series_.col(row_of(entry)), column.begin());
    }
  }
}

void Coefficients::fill_from_windows(Index entry, std::span<double> factors) const {
  const methods::ModeForm& form = saved_.form();
  const double number = sample_numbers_[row_of(entry)];
  const Index first_mean = std::ssize(patterns_);
  std::ranges::fill(factors, 0.0);
  double count = 0;
  for (Index lag = 0; lag < form.copies && !std::isnan(number); ++lag) {
    const auto window = windows_.find(number - real(lag * form.step));
    if (window == windows_.end()) continue;
    count += 1;
    for (Index j = 0; j < series_.rows(); ++j) factors[j * form.copies + lag] = series_(j, window->second);
    if (std::ssize(factors) > first_mean) factors[first_mean + lag] = 1;
  }
  for (double& factor : factors) factor = count > 0 ? factor / count : NAN;
}

std::vector<double> Coefficients::term_factors(Index entry) const {
  const results::TermLayout& terms = saved_.terms();
  const dataset::Sample& sample = timeline_.samples[samples_[entry]];
  std::vector<double> factors(terms.scale_column());
  if (!season_terms_.empty()) {
    std::copy_n(&season_terms_[row_of(entry) * terms.cycle.terms()], terms.cycle.terms(), factors.begin());
  } else if (terms.cycle.terms() > 0) {
    terms.cycle.add_terms(timeline_.calendar.value(), sample.middle, 1, factors);
  }
  if (terms.has_trend) factors[terms.trend_column()] = timeline_.trend_time(sample) - terms.trend_origin;
  return factors;
}

std::vector<double> Coefficients::band_means(const results::SavedVariable& variable, Index levels) const {
  if (saved_.schema().attributes.find("remove_mean") == nullptr) return {};
  return saved_.values(comm_, "band_mean" + variable.suffix, stored_ * levels);
}

std::vector<Index> chosen_modes(const parallel::Communicator& comm, const results::SavedModes& saved,
                                Index count, std::span<const Range> only, Journal& journal) {
  if (count > saved.modes() && count != all_modes)
    journal.notice("{} has only {}, and not the {} asked for.", saved.path(), counted(saved.modes(), "mode"),
                   count);
  std::vector<Index> modes;
  if (only.empty()) modes = offsets_of({0, count == 0 ? saved.modes() : std::min(count, saved.modes())});
  for (const Range range : only) {
    if (range.end > saved.modes())
      throw parallel::SharedError(input_error("<only> names mode {}, and {} has only {}.", range.end,
                                              saved.path(), counted(saved.modes(), "mode")));
    append(modes, offsets_of(range));
  }
  modes = sorted_distinct(std::move(modes));
  note_parted_pairs(comm, saved, modes, journal);
  return modes;
}

}  // namespace eofkit::analysis
