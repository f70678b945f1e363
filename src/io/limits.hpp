// The most that an input of any format may claim. Each limit is far above real use, and is checked before
// memory is set aside for the claim.
#pragma once

#include <string_view>

#include "core/schema.hpp"

namespace eofkit::io {

inline constexpr Index most_dimensions = 32;
inline constexpr Index most_variables = 100'000;  ///< With the groups, in one file.
inline constexpr Index most_attributes = 10'000;  ///< Of one variable or group.
inline constexpr Index most_filters = 32;         ///< Of one variable.
inline constexpr Index deepest_nesting = 64;      ///< Of JSON values, and of Zarr groups.

// In bytes.
inline constexpr Index longest_name = 4 * kibibyte;
inline constexpr Index largest_attribute = 64 * mebibyte;
inline constexpr Index largest_metadata = 256 * mebibyte;  ///< Of one file, or the index of one shard.
inline constexpr Index largest_chunk = 2048 * mebibyte;    ///< Decoded, if it must be decoded whole.
inline constexpr Index largest_variable = Index{1} << 56;

// Arrays of strings beyond these are not refused, but have the type `other`.
inline constexpr Index most_strings = 1'000'000;
inline constexpr Index most_string_chunks = 4096;     ///< Where they are read to find the longest string.
inline constexpr Index largest_text = 64 * mebibyte;  ///< With every string padded to the longest.

/// Throws an input error such as "it has 40 dimensions, and the limit is 32".
void check_count(Index count, Index limit, std::string_view noun);
/// Throws an input error such as "an attribute takes 1.0 GiB, and the limit is 64.0 MiB".
void check_size(double bytes, Index limit, std::string_view subject);

/// The bytes in an array, without overflow. Empty dimensions count as 1, so that they hide no others.
[[nodiscard]] double nominal_size(const Shape& shape, Index value_size);

/// The bytes in an attribute's value, as it is held in memory.
[[nodiscard]] inline Index held_size(const Attribute& attribute) {
  return std::ssize(attribute.text) + std::ssize(attribute.numbers) * bytes_of<double>;
}

/// Checks a variable's names, dimensions, size and chunks.
void check_limits(const Variable& variable);

/// Counts the bytes of one file's metadata against `largest_metadata`.
class MetadataBudget {
 public:
  void spend(Index bytes) { check_size(real(spent_ += bytes), largest_metadata, "the metadata"); }

 private:
  Index spent_ = 0;
};

}  // namespace eofkit::io
