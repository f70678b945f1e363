// The members of an ensemble that come from different models, each with its own ways of telling the time.
#pragma once

#include "core/journal.hpp"
#include "dataset/time/file_times.hpp"

namespace eofkit::dataset {

/// Numbers the labels that are texts alike in all files, and returns those of each axis. They are sorted if
/// each file has one, and otherwise keep the order in which they come.
[[nodiscard]] std::vector<std::vector<std::string>> number_members(std::span<FileTimes> files);

/// Whether their calendars differ, by more than the Gregorian reform.
[[nodiscard]] bool mix_calendars(std::span<const FileTimes> files);

/// Brings repaired times to one calendar, and gives monthly steps the same stamp in every member. Throws an
/// input error if the members have different steps, or dates that no one calendar holds.
void align_members(std::span<FileTimes> files, Journal& journal);

}  // namespace eofkit::dataset
