// Supporting variables, such as coordinates and cell measures.
#pragma once

#include <vector>

#include "io/file.hpp"

namespace eofkit::dataset {

/// Part of one: unpacked, with NaN for missing.
[[nodiscard]] std::vector<double> read_values(const io::Array& array, const Variable& variable,
                                              const Box& box);

/// The strings of a variable of characters, trimmed.
[[nodiscard]] std::vector<std::string> read_strings(const io::Array& array, const Variable& variable);

/// Blocks of whole chunks in which a variable of any size can be read in little memory.
[[nodiscard]] BlockGrid reading_blocks(const Variable& variable);

/// At each position, the mean of the values that are not NaN.
class RunningMean {
 public:
  explicit RunningMean(Index size) : sums_(size), counts_(size) {}

  void add(std::span<const double> values);
  /// NaN where there was no value.
  [[nodiscard]] std::vector<double> result() &&;

 private:
  std::vector<double> sums_;
  std::vector<double> counts_;
};

}  // namespace eofkit::dataset
