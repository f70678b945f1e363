// Time coordinates as tools leave them, made to say which period each step belongs to.
#pragma once

#include <span>
#include <string>

#include "core/journal.hpp"
#include "dataset/time/file_times.hpp"

namespace eofkit::dataset {

/// Gives units to dates that are written as plain numbers, applies --time-axis, undoes round-off, restores a
/// missing time, brings bounds and calendars into line, and gives bounds to steps that are stamped at their
/// end. Returns why the steps' months are in doubt, or nothing.
[[nodiscard]] std::string repair_times(std::span<FileTimes> files, const spec::Input& input,
                                       Journal& journal);

}  // namespace eofkit::dataset
