#include "transform/series.hpp"

#include <cmath>

#include "core/box.hpp"
#include "core/vectorised.hpp"
#include "linalg/blas.hpp"

namespace eofkit::transform {
namespace {

template <class Value>
EOFKIT_VECTORISED void unpack(const Value* row, std::span<const ColumnRun> runs, double* values) {
  for (const ColumnRun& run : runs) {
    const Range columns = run.columns;
    const cf::Packing local = run.packing;
#pragma omp simd
    for (Index i = 0; i < columns.size(); ++i) values[i] = local.unpack(row[columns.begin + i]);
    values += columns.size();
  }
}

struct Moments {
  double valid = 0;
  double sum = 0;     ///< Of the differences from the origin.
  double spread = 0;  ///< The sum of their magnitudes.
};

/// Working from one of the series' own values keeps a huge offset out of the sum, and centres a constant
/// series to exactly zero.
template <bool may_have_gaps = true>
EOFKIT_VECTORISED Moments moments_about(double origin, std::span<const double> values) {
  double gaps = 0;
  double sum = 0;
  double spread = 0;
#pragma omp simd simdlen(16) reduction(+ : gaps, sum, spread)
  for (std::size_t i = 0; i < values.size(); ++i) {  // NOLINT(modernize-loop-convert)
    const bool is_gap = may_have_gaps && std::isnan(values[i]);
    const double difference = is_gap ? 0.0 : values[i] - origin;
    gaps += is_gap ? 1.0 : 0.0;
    sum += difference;
    spread += std::abs(difference);
  }
  return {real(std::ssize(values)) - gaps, sum, spread};
}

/// The first valid value, or NaN.
double origin_of(std::span<const double> values) {
  const auto found = std::ranges::find_if_not(values, [](double value) { return std::isnan(value); });
  return found == values.end() ? NAN : *found;
}

/// What is taken from a value: origin + shift, kept apart so that no digits are lost.
struct Offset {
  double origin = 0;
  double shift = 0;

  [[nodiscard]] double removed_from(double value) const { return (value - origin) - shift; }
};

/// Returns the slope of the least-squares line, and the mean of the times, over the valid values. `mean` is
/// that of the values.
EOFKIT_VECTORISED std::pair<double, double> fit_line(std::span<const double> values, Offset mean,
                                                     double valid, const double* times) {
  double sum = 0;
  double squares = 0;
  double products = 0;
#pragma omp simd simdlen(8) reduction(+ : sum, squares, products)
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool is_gap = std::isnan(values[i]);
    const double own = times[i];
    const double time = is_gap ? 0.0 : own;
    sum += time;
    squares += time * time;
    products += is_gap ? 0.0 : own * mean.removed_from(values[i]);
  }
  const double spread = squares - sum * sum / valid;
  return {spread > 1e-12 * squares ? products / spread : 0, sum / valid};
}

/// Takes the offset and slope × times from the values, and returns the sum of the squares of the valid ones.
EOFKIT_VECTORISED double remove_line(std::span<double> values, Offset offset, double slope,
                                     const double* times) {
  double squares = 0;
#pragma omp simd simdlen(16) reduction(+ : squares)
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double rest = offset.removed_from(values[i]) - slope * times[i];
    values[i] = rest;
    squares += std::isnan(rest) ? 0.0 : rest * rest;
  }
  return squares;
}

/// row = (values − offset) × factor, with `fill` in the gaps. Returns the sum of the squares of what is held,
/// with the gaps as zeros.
template <class Value>
EOFKIT_VECTORISED double write_back(std::span<const double> values, Offset offset, double factor, double fill,
                                    Value* row) {
  double squares = 0;
#pragma omp simd simdlen(16) reduction(+ : squares)
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = offset.removed_from(values[i]) * factor;
    const auto held = static_cast<Value>(value);
    row[i] = std::isnan(value) ? static_cast<Value>(fill) : held;
    squares += std::isnan(value) ? 0.0 : static_cast<double>(held) * held;
  }
  return squares;
}

/// One thread's work on one row after another. The steps are fused, so that a row is fetched and stored once:
///
///     parts     unpack, resample, climatology, band mean
///     samples   seasons or months, mean, trend, scale
///
/// With a filter, the trend and the filter come before the months, the mean and the scale.
class RowPreparer {
 public:
  explicit RowPreparer(const Recipe& recipe)
      : recipe_(recipe),
        averages_(recipe.width > 1 || recipe.sample_of_part != offsets_of({0, recipe.unfiltered_samples()})),
        detrends_last_(!recipe.trend_years.empty() && !recipe.filter),
        sources_(recipe.source_ends.empty() ? 0 : recipe.source_ends.back()),
        columns_(recipe.parts() * recipe.width),
        part_means_(recipe.width > 1 ? recipe.parts() : 0),
        samples_(recipe.unfiltered_samples()),
        counts_(recipe.unfiltered_samples()),
        no_times_(recipe.trend_years.empty() ? recipe.unfiltered_samples() : 0),
        terms_(recipe.terms()) {}

  [[nodiscard]] const Record& record() const { return record_; }
  /// Those of the row at hand: set them before `run` if any are given, and read them after.
  [[nodiscard]] std::span<double> terms() { return terms_; }

  /// Returns the sum of squares, or −1 if the row is dropped.
  template <class Value>
  double run(Index point, Value* row, double& mean) {
    unpack(row, recipe_.columns, sources_.empty() ? columns_.data() : sources_.data());
    if (!sources_.empty()) resample();
    PartValues parts = part_values();
    if (std::isnan(parts.origin)) return -1;
    Moments moments = moments_about(parts.origin, parts.means);
    parts.is_complete = moments.valid == real(recipe_.parts());
    if (!has_enough_steps(point, parts, moments)) return -1;
    // Less than this is left of a series by rounding alone, once all of its changes are removed.
    const double noise = 2e-15 * std::abs(parts.origin) + 1e-12 * moments.spread / moments.valid;

    std::span<double> values = parts.means;
    Offset own_mean = {parts.origin};
    if (averages_ || recipe_.cycle.terms() > 0 || recipe_.band.values.cols() > 0 || recipe_.members) {
      if (recipe_.guards_months) guard(recipe_.season_guards, parts.means);
      if (recipe_.cycle.terms() > 0 && recipe_.members)
        recipe_.members->share_cycle(recipe_.cycle, parts, member_workspace_);
      if (recipe_.cycle.terms() > 0) remove_climatology(parts);
      if (recipe_.band.values.cols() > 0) remove_band_mean(point, parts);
      if (averages_) values = average_into_samples(parts);
      if (recipe_.members && (recipe_.centres || !recipe_.trend_years.empty()))
        recipe_.members->share_line(values, recipe_.trend_years);
      own_mean.origin = origin_of(values);
      record_.dropped_points += std::isnan(own_mean.origin) ? 1 : 0;
      if (std::isnan(own_mean.origin)) return -1;
      moments = moments_about(own_mean.origin, values);
    }
    own_mean.shift = moments.sum / moments.valid;
    Index gaps = std::ssize(values) - static_cast<Index>(moments.valid);
    const Index lasting = recipe_.filter && gaps > 0 ? recipe_.filter->gaps_in_samples(values) : gaps;
    if (recipe_.filter && !has_enough_samples(lasting)) return -1;
    record_.filled_points += gaps > 0 ? 1 : 0;
    record_.filled_values += recipe_.keeps_gaps ? lasting : gaps;

    double level = 0;
    if (recipe_.filter) {
      std::tie(values, level) = filtered(values, own_mean, moments.valid);
      own_mean.origin = origin_of(values);
      moments =
          gaps > 0 ? moments_about(own_mean.origin, values) : moments_about<false>(own_mean.origin, values);
      own_mean.shift = moments.sum / moments.valid;
      gaps = recipe_.samples - static_cast<Index>(moments.valid);
    }
    const Finish finish = recipe_.given == Given::all ? as_given(values, mean - level)
                                                      : fitted(values, own_mean, moments, noise, mean);
    if (recipe_.given != Given::all) mean += level;
    record_.varying_points += finish.varies ? 1 : 0;
    const double fill = finish.mean * finish.factor;
    if (!finish.varies) {  // What rounding has left would correlate with other series.
      for (Index i = 0; i < std::ssize(values); ++i)
        row[i] = static_cast<Value>(recipe_.keeps_gaps && std::isnan(values[i]) ? NAN : fill);
      return real(std::ssize(values)) * std::pow(static_cast<Value>(fill), 2);
    }
    return write_back(values, finish.offset, finish.factor, recipe_.keeps_gaps ? NAN : fill, row) +
           real(gaps) * std::pow(static_cast<Value>(fill), 2);
  }

 private:
  /// What is left to do to a series.
  struct Finish {
    Offset offset;
    double factor = 1;
    double mean = 0;  ///< What is left of its mean after the offset, which fills the gaps.
    bool varies = true;
  };

  /// Saved terms hold for whole periods only.
  void guard(std::span<const CycleGuard> guards, std::span<double> values) {
    for (const CycleGuard& one : guards) one.apply(values, recipe_.given == Given::all, guard_workspace_);
  }

  void resample() {
    guard(recipe_.source_guards, sources_);
    for (Index part = 0, first = 0; part < recipe_.parts(); first = recipe_.source_ends[part++]) {
      const std::span<const double> own =
          std::span(sources_).subspan(first, recipe_.source_ends[part] - first);
      const double origin = origin_of(own);
      const Moments moments = moments_about(origin, own);
      columns_[part] = origin + moments.sum / moments.valid;
    }
  }

  PartValues part_values() {
    if (recipe_.width == 1) return {columns_, {}, origin_of(columns_)};
    for (Index part = 0; part < recipe_.parts(); ++part)
      part_means_[part] = columns_[part * recipe_.width + cf::pool::mean];
    return {part_means_, columns_, origin_of(part_means_)};
  }

  bool has_enough_steps(Index point, const PartValues& parts, const Moments& moments) {
    const auto is_sampled = [&](Index part) { return recipe_.sample_of_part[part] != Recipe::no_sample; };
    double valid = averages_ ? 0 : moments.valid;
    for (Index part = 0; part < recipe_.parts() && averages_; ++part)
      valid += is_sampled(part) && !std::isnan(parts.means[part]) ? parts.count(part) : 0;
    if (valid == 0) return false;
    if (valid < real(recipe_.sampled_steps) && point < record_.first_gap_point) {
      record_.first_gap_point = point;
      record_.first_gap_part = recipe_.width > 1 ? -1 : 0;
      for (Index& part = record_.first_gap_part;
           part >= 0 && !(is_sampled(part) && std::isnan(parts.means[part]));)
        ++part;
    }
    record_.dropped_points += valid < real(recipe_.least_valid) ? 1 : 0;
    return valid >= real(recipe_.least_valid);
  }

  /// The share of valid steps that a point needs holds for the samples that the filter gives, too.
  bool has_enough_samples(Index gaps) {
    const Index least = std::max<Index>(1, recipe_.least_valid * recipe_.samples / recipe_.sampled_steps);
    record_.dropped_points += recipe_.samples - gaps < least ? 1 : 0;
    return recipe_.samples - gaps >= least;
  }

  void remove_climatology(const PartValues& parts) {
    const std::span<double> coefficients = terms().first(recipe_.cycle.terms());
    if (recipe_.given != Given::all) recipe_.cycle.fit(parts, coefficients, workspace_);
    recipe_.cycle.remove(parts, coefficients, workspace_);
  }

  void remove_band_mean(Index point, const PartValues& parts) const {
    linalg::add_multiple(-1, recipe_.band.values.col(recipe_.band.column_at(point)), parts.means);
  }

  std::span<double> average_into_samples(const PartValues& parts) {
    if (!recipe_.guards_months) guard(recipe_.season_guards, parts.means);

    const double origin = origin_of(parts.means);
    std::ranges::fill(samples_, 0.0);
    std::ranges::fill(counts_, 0.0);
    for (Index part = 0; part < recipe_.parts(); ++part) {
      const Index sample = recipe_.sample_of_part[part];
      if (sample == Recipe::no_sample || std::isnan(parts.means[part])) continue;
      samples_[sample] += parts.count(part) * (parts.means[part] - origin);
      counts_[sample] += parts.count(part);
    }
    for (Index sample = 0; sample < std::ssize(samples_); ++sample)
      samples_[sample] = origin + samples_[sample] / counts_[sample];
    return samples_;
  }

  [[nodiscard]] const double* times() const {
    return no_times_.empty() ? recipe_.trend_years.data() : no_times_.data();
  }
  [[nodiscard]] double factor() const {
    return !recipe_.standardizes ? 1 : terms_.back() == 0 ? 0 : 1 / terms_.back();
  }

  /// Removes the trend, and filters what is left about its mean, so that gaps enter as zero anomaly and a
  /// large mean costs no digits. Returns the final samples, and any level that is still out of them: the
  /// filtered mean, if a later step would remove it or the trend has.
  std::pair<std::span<double>, double> filtered(std::span<double> values, Offset own_mean, double valid) {
    const bool detrends = no_times_.empty();
    if (detrends) {
      const auto [own_slope, mean_time] = fit_line(values, own_mean, valid, times());
      double& slope = terms_[recipe_.cycle.terms()];
      if (recipe_.given != Given::all) slope = own_slope;
      own_mean.shift -= slope * mean_time;
      remove_line(values, own_mean, slope, times());
    }
    const double level = own_mean.origin + own_mean.shift;
    const std::span<double> samples =
        recipe_.filter->apply(values, detrends ? 0 : level,
                              recipe_.keeps_gaps && valid < real(std::ssize(values)), filter_workspace_);
    if (!recipe_.filter->keeps_mean()) return {samples, 0};
    if (recipe_.centres || detrends) return {samples, level};
    for (double& sample : samples) sample += level;
    return {samples, 0};
  }

  Finish as_given(std::span<double> values, double mean) {
    remove_line(values, {mean}, detrends_last_ ? terms_[recipe_.cycle.terms()] : 0, times());
    return {.factor = factor()};
  }

  Finish fitted(std::span<double> values, Offset own_mean, const Moments& moments, double noise,
                double& mean) {
    const bool removes_mean = recipe_.centres || detrends_last_;
    const double average = own_mean.origin + own_mean.shift;
    mean = removes_mean ? average : 0;
    if (!detrends_last_ && !recipe_.standardizes) {
      const bool varies =
          moments.spread > (recipe_.cycle.terms() > 0 || recipe_.filter ? noise * moments.valid : 0);
      return removes_mean ? Finish{.offset = own_mean, .varies = varies}
                          : Finish{.mean = average, .varies = varies};
    }
    double slope = 0;
    if (detrends_last_) {
      const auto [own_slope, mean_time] = fit_line(values, own_mean, moments.valid, times());
      terms_[recipe_.cycle.terms()] = slope = own_slope;
      own_mean.shift -= slope * mean_time;
      mean = own_mean.origin + own_mean.shift;
    }
    const double deviation =
        std::sqrt(remove_line(values, own_mean, slope, times()) / std::max(1.0, moments.valid - 1));
    const bool varies = deviation > noise;
    if (recipe_.standardizes && recipe_.given == Given::nothing) terms_.back() = varies ? deviation : 0;
    if (recipe_.standardizes && !varies)
      mean = own_mean.origin + own_mean.shift;  // The row is 0, centred or not.
    const double kept_mean = removes_mean ? 0 : average;
    return {{-kept_mean}, factor(), kept_mean, varies};
  }

  const Recipe& recipe_;
  bool averages_;       ///< Unless each part is a sample.
  bool detrends_last_;  ///< If there is a trend, and no filter to follow it.
  std::vector<double> sources_;
  std::vector<double> columns_;
  std::vector<double> part_means_;
  std::vector<double> samples_;
  std::vector<double> counts_;
  std::vector<double> no_times_;  ///< Zeros, for a recipe without a trend.
  std::vector<double> terms_;
  Cycle::Workspace workspace_;
  MemberShifts::Workspace member_workspace_;
  CycleGuard::Workspace guard_workspace_;
  SeriesFilter::Workspace filter_workspace_;
  Record record_;
};

}  // namespace

void Recipe::add_columns(Index first, cf::Packing packing) {
  if (columns.empty() || columns.back().columns.end != first || columns.back().packing != packing)
    columns.push_back({{first, first}, packing});
  columns.back().columns.end += width;
}

void Record::merge(const Record& other) {
  dropped_points += other.dropped_points;
  filled_points += other.filled_points;
  filled_values += other.filled_values;
  varying_points += other.varying_points;
  if (other.first_gap_point < first_gap_point) {
    first_gap_point = other.first_gap_point;
    first_gap_part = other.first_gap_part;
  }
}

template <class Value>
Record prepare_series(parallel::ThreadPool& pool, const Recipe& recipe, const SeriesBlock<Value>& block) {
  std::vector<Record> records(pool.size());
  pool.share(std::ssize(block.series), [&](Range share, int worker) {
    RowPreparer preparer(recipe);
    const std::span<double> terms = preparer.terms().first(block.terms.cols);
    for (Index i = share.begin; i < share.end; ++i) {
      for (Index j = 0; j < std::ssize(terms) && recipe.given != Given::nothing; ++j)
        terms[j] = block.terms(i, j);
      block.squares[i] = preparer.run(block.points[i], block.series[i], block.means[i]);
      for (Index j = 0; j < std::ssize(terms); ++j) block.terms(i, j) = terms[j];
    }
    records[worker] = preparer.record();
  });
  Record all;
  for (const Record& record : records) all.merge(record);
  return all;
}

template Record prepare_series(parallel::ThreadPool&, const Recipe&, const SeriesBlock<float>&);
template Record prepare_series(parallel::ThreadPool&, const Recipe&, const SeriesBlock<double>&);

}  // namespace eofkit::transform
