// The output of `regress`. docs/regression.md describes it.
#pragma once

#include "dataset/catalog/field.hpp"
#include "io/bytes/staged_file.hpp"
#include "methods/regression/false_discovery.hpp"

namespace eofkit::results {

/// Stored as `eofkit_regression_version`.
inline constexpr int regression_format_version = 1;

/// What the file takes for each map at each point of the grid.
inline constexpr Index regression_bytes_per_value = 21;

struct Regression {
  const dataset::Field& source;
  const dataset::Timeline& samples;
  const dataset::Field& grid;  ///< That of the maps, whose places are those of its cropped grid.
  std::string units;           ///< Of the prepared field.
  const methods::Pairing& pairing;
  std::vector<std::string> series_names;
  bool has_lags = false;
  std::span<const methods::Discoveries> discoveries;
  Attributes provenance;
};

/// Collective. `file` is null except on rank 0, and is left for the caller to commit. It takes the places of
/// `links`, and returns how many ranks wrote maps.
Index write_regression(const parallel::Communicator& comm, const io::StagedFile* file,
                       const Regression& regression, methods::LinkMaps& links, const Journal& journal);

}  // namespace eofkit::results
