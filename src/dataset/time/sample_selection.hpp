// Each of these narrows a timeline by one part of a choice. One that leaves nothing throws an input error
// that gives the range of the data.
#pragma once

#include "dataset/time/timeline.hpp"

namespace eofkit::dataset {

void keep_members(Timeline& timeline, const SampleChoice& choice);
void keep_steps(Timeline& timeline, const SampleChoice& choice);
/// The timeline must have dates.
void keep_period(Timeline& timeline, const SampleChoice& choice);

}  // namespace eofkit::dataset
