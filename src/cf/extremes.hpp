// The outermost values of a field, and telling from them a missing marker that the file does not declare.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "cf/encoding.hpp"

namespace eofkit::cf {

/// The largest distinct numbers among those seen. They do not depend on the order in which those came.
class Tail {
 public:
  static constexpr int capacity = 12;
  static constexpr int often = 3;  ///< Counts stop here.

  struct Entry {
    double number = 0;
    int count = 0;
    int file = 0;  ///< One that holds it.
  };

  /// Descending.
  [[nodiscard]] std::span<const Entry> entries() const { return std::span(entries_).first(size_); }
  [[nodiscard]] bool is_full() const { return size_ == capacity; }
  /// No number up to this one changes anything.
  [[nodiscard]] double threshold() const;

  void add(Entry entry);
  /// Adds `sign` × each of the values, of which `above` are known to pass the threshold. It takes one vector
  /// pass for each entry if all those are counted already, as the zeros of rain are.
  template <class Value>
  void add(std::span<const Value> values, Value sign, int above, int file);
  void merge(const Tail& other);

 private:
  std::array<Entry, capacity> entries_{};
  int size_ = 0;
};

/// Of the stored numbers that pass for data in files of one type and packing.
struct Extremes {
  Tail high;
  Tail low;  ///< Of their negatives.
  Index values = 0;
  Index zeros = 0;

  /// Whether the two tails are apart, so that the numbers are those of a quantity and not of a few classes.
  [[nodiscard]] bool are_many() const;
  void merge(const Extremes& other);
};

struct Suspects {
  std::vector<Tail::Entry> markers;  ///< As stored.
  double least = 0;                  ///< Of the other numbers, as stored, as is the next.
  double most = 0;
};

/// The numbers that stand so far from all others that they are likely to mean "missing". docs/values.md gives
/// the rule.
[[nodiscard]] Suspects undeclared_markers(const Extremes& extremes, ValueType type, const Packing& packing);

}  // namespace eofkit::cf
