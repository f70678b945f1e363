// Bringing other data to the units of saved modes.
#pragma once

#include "analysis/open_transformed.hpp"
#include "cf/conversion.hpp"
#include "results/modes/saved_modes.hpp"

namespace eofkit::analysis {

/// What <convert> says.
struct StatedConversion {
  std::string variable;  ///< Of the data or of the modes. Empty for the only one.
  cf::Conversion conversion;
};

/// Throws an input error unless the text is [VAR=]FACTOR[,OFFSET].
[[nodiscard]] StatedConversion parse_conversion(const std::string& text);

struct UnitsRequest {
  const results::SavedModes& saved;
  const spec::Preparation& preparation;  ///< The saved one.
  std::span<const StatedConversion> stated;
  bool removes_own_mean = false;
};

/// Collective. Converts each variable, in its box and in any band, before all other steps: an offset does not
/// commute with a product or an integral. Throws an input error for units that cannot be converted.
void convert_to_saved_units(const parallel::Communicator& comm, const UnitsRequest& request,
                            TransformedFields& fields, Journal& journal);

}  // namespace eofkit::analysis
