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

/// Unpacks, orders, centres and fills each series in float64, and writes it back to the start of its row.
/// For each it gives the mean that was removed, and the sum of squares as held, or −1 if the row is dropped.
template <class Value>
Record prepare_series(parallel::ThreadPool& pool, const Recipe& recipe, std::span<const Index> points,
                      std::span<Value* const> series, std::span<double> means, std::span<double> squares);

}  // namespace eofkit::prepare
