// Each point of a prepared field on each series: in a stream if that will do, and otherwise from whole
// series.
#pragma once

#include "analysis/prepared/prepared_field.hpp"
#include "methods/regression/link_maps.hpp"

namespace eofkit::analysis {

struct FieldLinks {
  std::unique_ptr<methods::LinkMaps> maps;  ///< Their places are those of the cropped grid.
  bool was_streamed = false;
};

/// Collective, both. `parts` are what the command holds besides.
[[nodiscard]] FieldLinks regress_field(PreparedField& field, const methods::Pairing& pairing,
                                       Footprints parts);
[[nodiscard]] std::string explain_regression(PreparedField& field, const methods::Pairing& pairing,
                                             Footprints parts);

}  // namespace eofkit::analysis
