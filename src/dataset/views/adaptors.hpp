// The ways in which files depart from "an array with a time axis and a grid", each undone in a View.
//
// `field` names the variable to be analysed. An adaptor that does not apply changes nothing. `remarks` gains
// a sentence for the user where one did.
#pragma once

#include <map>

#include "dataset/views/view.hpp"
#include "spec/input.hpp"

namespace eofkit::dataset {

using Remarks = std::vector<std::string>;

/// Compression by gathering: each variable on a list of points appears on the whole grid, with NaN elsewhere.
void spread_gathered(View& view, Remarks& remarks);

/// Ragged and incomplete arrays of stations appear as stations × distinct times.
void align_stations(View& view, const std::string& field, Remarks& remarks);

/// Dates that are written as text appear as a numeric time coordinate.
void decode_text_dates(View& view, const std::string& field, Remarks& remarks);

/// Forecasts along their starting times gain the times that they are valid for, if they have one lead each.
/// `single_indices` gives the one entry that is chosen along some dimensions.
void find_valid_times(View& view, const std::string& field,
                      const std::map<std::string, Index>& single_indices, Remarks& remarks);

/// A field of one step gains a leading dimension. `time`, if not null, is its scalar time coordinate.
void add_time_axis(View& view, const std::string& field, const Variable* time);

/// Takes out ERA5's axis of versions: each value is that of the lowest version that has one.
void merge_versions(View& view, const std::string& field, Index axis, const spec::Input& input,
                    Remarks& remarks);

/// Takes out the axis of members, and makes step t × members + m of the sample axis out of time t of member
/// m.
void fold_members(View& view, const std::string& field, Index time_axis, Index member_axis);

/// Throws an input error if the field's latitudes or longitudes have a time axis, and change along it.
void check_grid_stays(const View& view, const std::string& field);

/// Latitudes and longitudes in radians appear in degrees. They appear once if they are repeated at each time,
/// as do the bounds and the formula terms of any axis.
void simplify_geography(View& view, Remarks& remarks);

/// FESOM's areas for each level appear as those at the surface, and FVCOM's sigma at each node as one axis if
/// it is the same at all.
void simplify_mesh(View& view, const std::string& field);

/// WRF's layers gain a thickness in pressure: their step in eta times the column's base mass.
void add_eta_thickness(View& view, const std::string& field);

inline constexpr const char* staggered_depth = "h_at_points";
/// For a velocity of ROMS or FVCOM, the sea's depth `h` appears on its points too, under the name above.
void stagger_depth(View& view, const std::string& field);

/// A grid with a mapping and no latitudes gains `lat`, `lon` and its cells' areas.
void place_projected_grid(View& view, const std::string& field, Remarks& remarks);

/// Makes a variable the mean of its steps along one dimension, or with `first_only` the first of them.
void collapse_steps(View& view, const std::string& name, Index axis, bool first_only);

}  // namespace eofkit::dataset
