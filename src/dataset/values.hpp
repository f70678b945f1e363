#pragma once

#include <vector>

#include "storage/file.hpp"

namespace eofkit::dataset {

/// Part of a supporting variable, such as a coordinate: unpacked, with NaN for missing.
[[nodiscard]] std::vector<double> read_values(const storage::Array& array, const Variable& variable,
                                              const Box& box);

/// All of it.
[[nodiscard]] std::vector<double> read_values(const storage::File& file, const Variable& variable);

/// Blocks of whole chunks in which a variable of any size can be read in little memory.
[[nodiscard]] BlockGrid reading_blocks(const Variable& variable);

}  // namespace eofkit::dataset
