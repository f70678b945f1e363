// Reading the series that a field is regressed on. Tables and arrays alike are opened as small fields.
#pragma once

#include "analysis/regression/series_record.hpp"
#include "eofkit/regress.hpp"
#include "linalg/dense.hpp"

namespace eofkit::analysis {

/// The same on every rank.
struct StoredSeries {
  std::string path;
  SeriesRecord record;
  dataset::Field field;  ///< For its timeline. It cannot be read.
  std::vector<std::string> names;
  linalg::Dense values;  ///< A row for each stored step and a column for each name, with NaN for missing.
};

/// Collective. `field_input` says which axes may be members, and whether values are trusted. Throws an input
/// error for a value that looks like an undeclared marker.
[[nodiscard]] StoredSeries read_series(const parallel::Communicator& comm, const SeriesInput& choice,
                                       const spec::Input& field_input, const std::string& scratch,
                                       Journal& journal);

}  // namespace eofkit::analysis
