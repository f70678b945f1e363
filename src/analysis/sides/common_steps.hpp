#pragma once

#include "analysis/open_transformed.hpp"

namespace eofkit::analysis {

/// Keeps the steps that all variables have, of one field or of two. They then have the same members and
/// times, in the same order. Throws an input error if there are none. Not collective.
void keep_common_steps(std::span<TransformedFields* const> sides, Journal& journal);

}  // namespace eofkit::analysis
