#include "prepare/series.hpp"

#include <cmath>

#include "core/vectorised.hpp"

namespace eofkit::prepare {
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
EOFKIT_VECTORISED Moments moments_about(double origin, std::span<const double> values) {
  double valid = 0;
  double sum = 0;
  double spread = 0;
#pragma omp simd simdlen(16) reduction(+ : valid, sum, spread)
  for (std::size_t i = 0; i < values.size(); ++i) {  // NOLINT(modernize-loop-convert)
    const bool is_gap = std::isnan(values[i]);
    const double difference = is_gap ? 0.0 : values[i] - origin;
    valid += is_gap ? 0.0 : 1.0;
    sum += difference;
    spread += std::abs(difference);
  }
  return {valid, sum, spread};
}

/// row = (values − origin) − shift, with `fill` in the gaps. Returns the sum of squares of what is held.
template <class Value>
EOFKIT_VECTORISED double write_back(std::span<const double> values, double origin, double shift, double fill,
                                    Value* row) {
  double squares = 0;
#pragma omp simd simdlen(16) reduction(+ : squares)
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto held = static_cast<Value>(std::isnan(values[i]) ? fill : (values[i] - origin) - shift);
    row[i] = held;
    squares += static_cast<double>(held) * held;
  }
  return squares;
}

void note_magnitudes(std::span<const double> values, Record& record) {
  for (Index i = 0; i < std::ssize(values); ++i) {
    const double magnitude = std::abs(values[i]);
    if (magnitude < suspect_magnitude) {
      record.largest_ordinary = std::max(record.largest_ordinary, magnitude);
    } else if (magnitude < std::abs(record.least_suspect)) {
      record.least_suspect = values[i];
      record.suspect_sample = i;
    }
  }
}

struct RowResult {
  double mean = 0;
  double squares = -1;  ///< Negative for a dropped row.
};

template <class Value>
RowResult prepare_row(const Recipe& recipe, Index point, Value* row, std::span<double> values,
                      Record& record) {
  const auto is_gap = [](double value) { return std::isnan(value); };
  unpack(row, recipe.samples, values.data());
  const auto first_valid = std::ranges::find_if_not(values, is_gap);
  if (first_valid == values.end()) return {};
  const double origin = *first_valid;
  const Moments moments = moments_about(origin, values);
  const Index gaps = std::ssize(values) - static_cast<Index>(moments.valid);

  if (gaps > 0 && point < record.first_gap_point) {
    record.first_gap_point = point;
    record.first_gap_sample = std::ranges::find_if(values, is_gap) - values.begin();
  }
  if (std::ssize(values) - gaps < recipe.least_valid) {
    ++record.dropped_points;
    return {};
  }
  record.filled_points += gaps > 0 ? 1 : 0;
  record.filled_values += gaps;
  record.varying_points += moments.spread > 0 ? 1 : 0;
  // No value can be larger than this bound, so ordinary rows need no look at each value.
  if (std::abs(origin) + moments.spread < 1e-6 * suspect_magnitude) {
    record.largest_ordinary =
        std::max(record.largest_ordinary, std::abs(origin) + moments.spread / moments.valid);
  } else {
    note_magnitudes(values, record);
  }

  const double shift = moments.sum / moments.valid;
  if (recipe.remove_mean) return {origin + shift, write_back(values, origin, shift, 0, row)};
  return {0, write_back(values, 0, 0, origin + shift, row)};
}

}  // namespace

void Recipe::add_sample(Index column, cf::Packing packing) {
  if (samples.empty() || samples.back().columns.end != column || samples.back().packing != packing) {
    samples.push_back({{column, column}, packing});
  }
  ++samples.back().columns.end;
}

Index Recipe::sample_count() const {
  Index count = 0;
  for (const ColumnRun& run : samples) count += run.columns.size();
  return count;
}

void Record::merge(const Record& other) {
  dropped_points += other.dropped_points;
  filled_points += other.filled_points;
  filled_values += other.filled_values;
  varying_points += other.varying_points;
  largest_ordinary = std::max(largest_ordinary, other.largest_ordinary);
  if (other.first_gap_point < first_gap_point) {
    first_gap_point = other.first_gap_point;
    first_gap_sample = other.first_gap_sample;
  }
  if (std::abs(other.least_suspect) < std::abs(least_suspect)) {
    least_suspect = other.least_suspect;
    suspect_sample = other.suspect_sample;
  }
}

template <class Value>
Record prepare_series(parallel::ThreadPool& pool, const Recipe& recipe, std::span<const Index> points,
                      std::span<Value* const> series, std::span<double> means, std::span<double> squares) {
  std::vector<Record> records(pool.size());
  pool.share(std::ssize(series), [&](Range share, int worker) {
    std::vector<double> values(recipe.sample_count());
    Record record;
    for (Index i = share.begin; i < share.end; ++i) {
      const RowResult result = prepare_row(recipe, points[i], series[i], values, record);
      means[i] = result.mean;
      squares[i] = result.squares;
    }
    records[worker] = record;
  });
  Record all;
  for (const Record& record : records) all.merge(record);
  return all;
}

template Record prepare_series(parallel::ThreadPool&, const Recipe&, std::span<const Index>,
                               std::span<float* const>, std::span<double>, std::span<double>);
template Record prepare_series(parallel::ThreadPool&, const Recipe&, std::span<const Index>,
                               std::span<double* const>, std::span<double>, std::span<double>);

}  // namespace eofkit::prepare
