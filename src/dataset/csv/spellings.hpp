// Names in UTF-8 that differ in their bytes, and yet are the same. Other text is an input error.
#pragma once

#include <span>
#include <string>

namespace eofkit::dataset {

/// The same for names that differ only in letter case, in any script. It is no text.
[[nodiscard]] std::string caseless(std::string_view name);

/// Throws an input error if two names are alike, but that one has an accent as a character of its own where
/// the other has one accented letter.
void refuse_split_accents(std::span<const std::string> names);

}  // namespace eofkit::dataset
