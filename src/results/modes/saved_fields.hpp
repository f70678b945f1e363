// Opening the maps and series of any result as fields.
#pragma once

#include "dataset/catalog/field.hpp"

namespace eofkit::results {

/// Each throws an input error: for a format that is newer than `latest`, and unless the variable is
/// (time[, member], mode) and has values.
void check_format_version(double version, int latest);
void check_series(const Schema& schema, const std::string& name);

/// Collective. A variable (mode, `further`..., space...), as a field with its maps for samples.
[[nodiscard]] std::shared_ptr<const dataset::Field> open_saved_maps(
    const parallel::Communicator& comm, const std::string& path, const std::string& name,
    const std::vector<std::string>& further = {});

/// Collective. A variable (time[, member][, mode]), as a field whose timeline has the samples within a
/// period.
[[nodiscard]] dataset::Field open_saved_series(const parallel::Communicator& comm, const std::string& path,
                                               const Variable& series, const spec::Dates& period);

}  // namespace eofkit::results
