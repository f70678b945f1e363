#include "spec/input.hpp"

#include "core/text.hpp"

namespace eofkit::spec {

Input parse(const eofkit::Input& input) {
  Input spec{.paths = input.paths,
             .variables = input.variables,
             .time_dimension = input.time_dimension,
             .sample_dimensions = split(input.sample_dimension, ","),
             .grids = input.grids,
             .row_coordinates = input.row_coordinates,
             .masking = {input.missing, input.valid_range},
             .trusts_values = input.trusts_values,
             .overlap = input.overlap,
             .time_stamp = input.time_stamp,
             .io = input.io,
             .io_hints = input.io_hints};
  spec.point_dimensions = split(input.point_dimension, ",");
  spec.calendar = input.calendar;
  if (!cf::parse_calendar(input.calendar))
    throw input_error(
        "<calendar> takes standard, proleptic_gregorian, julian, noleap, all_leap or 360_day, and not '{}'.",
        input.calendar);
  for (std::string& path : spec.paths)
    path = path.starts_with('@') ? '@' + admit(path.substr(1)) : admit(path);
  std::ranges::transform(spec.grids, spec.grids.begin(), admit);
  spec.row_coordinates = admit(spec.row_coordinates);
  spec.time = given("time", input.time, cf::parse_dates);
  spec.time_axis = given("time-axis", input.time_axis, cf::parse_time_axis);
  spec.latitude = given("lat", input.latitude, cf::parse_latitudes);
  spec.longitude = given("lon", input.longitude, cf::parse_longitudes);
  spec.level = given("level", input.level, cf::parse_levels);
  spec.mask = given("mask", input.mask, cf::parse_variable_in_file);
  spec.accumulations = input.accumulations;
  for (const std::string& text : input.grib_keys) {
    const std::vector<std::string> sides = split(text, "=");
    if (sides.size() != 2)
      throw input_error("<grib> takes one KEY=VALUE, such as typeOfLevel=surface, and not '{}'.", text);
    spec.grib_keys.emplace_back(sides[0], sides[1]);
  }
  for (const std::string& text : input.slices) {
    if (auto slice = given("isel", text, cf::parse_slice)) spec.slices.push_back(std::move(*slice));
  }
  return spec;
}

Weighting parse(Weights kind, const std::string& variable) {
  if ((kind == Weights::variable) == variable.empty())
    throw input_error("a weight variable goes with Weights::variable, and with no other weights.");
  return {kind, given("weights", variable, cf::parse_variable_in_file)};
}

}  // namespace eofkit::spec
