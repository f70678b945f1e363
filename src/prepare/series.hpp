// From the numbers that the files store to the rows of X, one point at a time and with no communication.
#pragma once

#include <limits>
#include <vector>

#include "cf/encoding.hpp"
#include "parallel/thread_pool.hpp"

namespace eofkit::prepare {

/// Consecutive samples that were read into consecutive columns, and are packed alike.
struct ColumnRun {
  Range columns;
  cf::Packing packing;
};

struct Recipe {
  std::vector<ColumnRun> samples;  ///< In order of time.
  Index least_valid = 1;           ///< A point with fewer valid samples is dropped.
  bool remove_mean = true;

  /// Adds the next sample.
  void add_sample(Index column, cf::Packing packing);
  [[nodiscard]] Index sample_count() const;
};

/// A magnitude from which a value may be a fill value that the file does not declare.
inline constexpr double suspect_magnitude = 1e20;

/// What preparation found and did.
struct Record {
  static constexpr Index nowhere = std::numeric_limits<Index>::max();

  Index dropped_points = 0;
  Index filled_points = 0;
  Index filled_values = 0;
  Index varying_points = 0;
  Index first_gap_point = nowhere;  ///< The lowest-numbered point with a gap, kept or not.
  Index first_gap_sample = 0;
  double largest_ordinary = 0;  ///< Among magnitudes below `suspect_magnitude`; exact only if near it.
  double least_suspect = std::numeric_limits<double>::infinity();  ///< The suspect value nearest zero.
  Index suspect_sample = 0;

  void merge(const Record& other);
};

struct Prepared {
  std::vector<double> means;    ///< What was removed from each kept row.
  std::vector<double> squares;  ///< Each kept row's sum of squares, as held.
  Record record;
};

/// Takes the marked rows out of `prepared`, `points` and `series`.
template <class Value>
void drop_rows(const std::vector<bool>& is_dropped, Prepared& prepared, std::vector<Index>& points,
               std::vector<Value*>& series) {
  const auto compact = [&](auto& items) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (!is_dropped[i]) items[kept++] = items[i];
    }
    items.resize(kept);
  };
  compact(points);
  compact(series);
  compact(prepared.means);
  compact(prepared.squares);
}

/// Unpacks, orders, centres and fills each series in float64, and writes it back to the start of its row.
/// Dropped points are taken out of `points` and `series`.
template <class Value>
[[nodiscard]] Prepared prepare_series(parallel::ThreadPool& pool, const Recipe& recipe,
                                      std::vector<Index>& points, std::vector<Value*>& series);

}  // namespace eofkit::prepare
