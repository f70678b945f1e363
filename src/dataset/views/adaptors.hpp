// The ways in which files depart from "an array with a time axis and a grid", each undone in a View.
//
// `field` names the variable to be analysed. An adaptor that does not apply changes nothing. `remarks` gains
// a sentence for the user where one did.
#pragma once

#include "dataset/views/view.hpp"

namespace eofkit::dataset {

using Remarks = std::vector<std::string>;

/// Compression by gathering: each variable on a list of points appears on the whole grid, with NaN elsewhere.
void spread_gathered(View& view, Remarks& remarks);

/// Ragged and incomplete arrays of stations appear as stations × distinct times.
void align_stations(View& view, const std::string& field, Remarks& remarks);

/// Dates that are written as text appear as a numeric time coordinate.
void decode_text_dates(View& view, const std::string& field, Remarks& remarks);

/// A field of one step gains a leading dimension. `time`, if not null, is its scalar time coordinate.
void add_time_axis(View& view, const std::string& field, const Variable* time);

/// Takes out ERA5's axis of versions: each value is that of the lowest version that has one.
void merge_versions(View& view, const std::string& field, Index axis, std::optional<double> extra_marker,
                    Remarks& remarks);

/// Takes out the axis of members, and makes step t × members + m of the sample axis out of time t of member
/// m.
void fold_members(View& view, const std::string& field, Index time_axis, Index member_axis);

/// Latitudes and longitudes in radians appear in degrees, and those that are repeated at each time appear
/// once.
void simplify_geography(View& view, Remarks& remarks);

/// Makes a variable the mean of its steps along one dimension, or with `first_only` the first of them.
void collapse_steps(View& view, const std::string& name, Index axis, bool first_only);

}  // namespace eofkit::dataset
