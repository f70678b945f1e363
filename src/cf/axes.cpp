#include "cf/axes.hpp"

#include <set>

#include "cf/time_units.hpp"
#include "core/text.hpp"

namespace eofkit::cf {
namespace {

bool is_pressure(const std::string& units) {
  return is_one_of(
      units, {"pa", "hpa", "kpa", "mb", "mbar", "mbars", "millibar", "millibars", "bar", "dbar", "decibar"});
}

bool has_time_name(std::string_view dimension) {
  return is_one_of(lower(base_name(dimension)), {"time", "times", "t", "valid_time", "time_counter",
                                                 "ocean_time", "date", "month", "year"});
}

/// How strongly a dimension is marked as time: 3 by its coordinate, 2 by its name, 1 by a variable that
/// runs along it.
int time_evidence(const Schema& schema, const Variable& field, Index axis) {
  const std::string& dimension = field.dimensions[axis];
  if (const Variable* coordinate = schema.coordinate(dimension)) {
    const Attributes& attributes = coordinate->attributes;
    if (TimeUnits::resembles(attributes.text("units")) || lower(attributes.text("axis")) == "t" ||
        attributes.text("standard_name") == "time") {
      return 3;
    }
  }
  if (has_time_name(dimension)) return 2;
  const Variable* times = time_coordinate(schema, field, axis);
  return times != nullptr && TimeUnits::resembles(times->attributes.text("units")) ? 1 : 0;
}

bool has_time(const Schema& schema, const Variable& variable) {
  for (Index axis = 0; axis < variable.rank(); ++axis) {
    if (time_evidence(schema, variable, axis) > 0) return true;
  }
  return false;
}

/// Numeric arrays that do not describe another variable. Those with time come before those without.
std::vector<const Variable*> candidate_fields(const Schema& schema) {
  std::set<const Variable*> supporting;
  for (const Variable& variable : schema.variables) {
    for (const char* attribute :
         {"bounds", "climatology", "coordinates", "cell_measures", "formula_terms", "ancillary_variables"}) {
      for (const Variable* named : referenced(schema, variable, attribute)) {
        if (named != &variable) supporting.insert(named);
      }
    }
  }
  std::vector<const Variable*> timed;
  std::vector<const Variable*> untimed;
  for (const Variable& variable : schema.variables) {
    const bool is_bounds = variable.name.ends_with("_bnds") || variable.name.ends_with("_bounds");
    if (variable.rank() < 2 || !is_numeric(variable.type) || is_bounds || supporting.contains(&variable))
      continue;
    (has_time(schema, variable) ? timed : untimed).push_back(&variable);
  }
  return timed.empty() ? untimed : timed;
}

std::string names_of(const std::vector<const Variable*>& variables) {
  constexpr Index most = 40;
  std::vector<std::string> names;
  for (Index i = 0; i < std::min(most, std::ssize(variables)); ++i) names.push_back(variables[i]->name);
  if (std::ssize(variables) > most) names.push_back(fmt::format("and {} more", std::ssize(variables) - most));
  return join(names);
}

std::string describe_dimensions(const Variable& field) {
  std::vector<std::string> parts;
  for (Index axis = 0; axis < field.rank(); ++axis) {
    const std::string& name = field.dimensions[axis];
    parts.push_back(fmt::format("{} (length {})", name.empty() ? std::to_string(axis) : base_name(name),
                                field.shape[axis]));
  }
  return join(parts);
}

Index chosen_axis(const Variable& field, std::string_view choice) {
  for (Index axis = 0; axis < field.rank(); ++axis) {
    if (base_name(field.dimensions[axis]) == choice || parse_integer(choice) == axis) return axis;
  }
  throw input_error("{} has no dimension '{}'. Give --time-dim one of these, or its index from 0: {}.",
                    field.name, choice, describe_dimensions(field));
}

}  // namespace

RoleMatch role_of(const Variable& coordinate) {
  const Attributes& attributes = coordinate.attributes;
  const std::string name = lower(base_name(coordinate.name));
  const std::string standard_name = attributes.text("standard_name");
  std::string units = lower(attributes.text("units"));
  std::erase_if(units, [](char c) { return c == '_' || c == ' '; });

  if (standard_name.starts_with("grid_")) return {};  // Rotated-pole axes are not geographic.
  if (is_one_of(units, {"degreesnorth", "degreenorth", "degreesn", "degreen", "degn"}))
    return {Role::latitude};
  if (is_one_of(units, {"degreeseast", "degreeeast", "degreese", "degreee", "dege"}))
    return {Role::longitude};
  if (is_one_of(units, {"", "degrees", "degree", "deg"})) {
    const std::string long_name = lower(attributes.text("long_name"));
    if (standard_name == "latitude") return {Role::latitude};
    if (standard_name == "longitude") return {Role::longitude};
    if (is_one_of(name, {"lat", "latitude"}) || long_name == "latitude") return {Role::latitude, true};
    if (is_one_of(name, {"lon", "longitude"}) || long_name == "longitude") return {Role::longitude, true};
  }
  if (is_pressure(units) || is_one_of(lower(attributes.text("positive")), {"up", "down"}) ||
      lower(attributes.text("axis")) == "z" || lower(attributes.text("cartesian_axis")) == "z" ||
      is_one_of(standard_name, {"depth", "height", "altitude", "air_pressure"})) {
    return {Role::vertical};
  }
  if (is_one_of(name, {"depth", "deptht", "height", "altitude", "lev", "level", "plev"}) ||
      (name == "z" && is_one_of(units, {"m", "meters", "metres", "cm", "km"}))) {
    return {Role::vertical, true};
  }
  return {};
}

const Variable* axis_coordinate(const Schema& schema, const Variable& field, std::string_view dimension) {
  const Variable* own = schema.coordinate(dimension);
  if (own != nullptr && role_of(*own).role != Role::other) return own;
  std::vector<const Variable*> auxiliaries = referenced(schema, field, "coordinates");
  std::erase_if(auxiliaries, [&](const Variable* variable) {
    return variable->rank() != 1 || !variable->axis_of(dimension) || !is_numeric(variable->type) ||
           role_of(*variable).role == Role::other;
  });
  return auxiliaries.size() == 1 && !holds_stations(schema) ? auxiliaries.front() : nullptr;
}

const Variable& choose_field(const Schema& schema, std::string_view name) {
  if (const Variable* named = schema.find(name)) {
    if (is_numeric(named->type) && named->rank() > 0) return *named;
    throw input_error("{} is not an array of numbers. Choose another variable with -v.", name);
  }
  const std::vector<const Variable*> candidates = candidate_fields(schema);
  if (candidates.empty()) {
    throw input_error(
        "there is no {}array of numbers with two or more dimensions. Check that this is the right file.",
        name.empty() ? "" : fmt::format("variable '{}', nor any ", name));
  }
  if (!name.empty()) {
    throw input_error("there is no variable '{}'. Choose one of these with -v: {}.", name,
                      names_of(candidates));
  }
  if (candidates.size() > 1) {
    throw input_error("it holds several fields. Choose one with -v: {}.", names_of(candidates));
  }
  return *candidates.front();
}

SampleAxis choose_sample_axis(const Schema& schema, const Variable& field, std::string_view choice) {
  if (!choice.empty()) return {chosen_axis(field, choice)};

  std::vector<Index> best;
  int best_score = 1;
  bool has_space = false;
  for (Index axis = 0; axis < field.rank(); ++axis) {
    const int evidence = time_evidence(schema, field, axis);
    const int score = evidence == 0 ? 0 : 2 * evidence + (field.shape[axis] > 1 ? 1 : 0);
    if (score > best_score) best.clear();
    if (score >= best_score) best.push_back(axis);
    best_score = std::max(best_score, score);
    const Variable* coordinate = schema.coordinate(field.dimensions[axis]);
    has_space = has_space || (coordinate != nullptr && role_of(*coordinate).role != Role::other);
  }
  if (best.size() == 1) return {best.front()};
  if (best.empty() && field.rank() == 2 && !has_space && field.attributes.find("coordinates") == nullptr) {
    return {.position = 1, .assumed = true};
  }
  throw input_error("{} has {}. Name the sample axis with --time-dim. The dimensions are {}.", field.name,
                    best.empty() ? "no dimension that is marked as time" : "more than one time dimension",
                    describe_dimensions(field));
}

const Variable* time_coordinate(const Schema& schema, const Variable& field, Index axis) {
  const std::string& dimension = field.dimensions[axis];
  const auto has_dates = [&](const Variable* variable) {
    return variable != nullptr && is_numeric(variable->type) && variable->rank() == 1 &&
           variable->axis_of(dimension) && TimeUnits::resembles(variable->attributes.text("units"));
  };
  const Variable* own = schema.coordinate(dimension);
  if (has_dates(own)) return own;
  for (const Variable* auxiliary : referenced(schema, field, "coordinates")) {
    if (has_dates(auxiliary)) return auxiliary;
  }
  const Variable* called_time = schema.resolve("time", field);
  return has_dates(called_time) ? called_time : own;
}

const Variable* bounds_of(const Schema& schema, const Variable& coordinate) {
  const Variable* bounds = schema.resolve(coordinate.attributes.text("bounds"), coordinate);
  if (bounds == nullptr || !is_numeric(bounds->type) || bounds->rank() != coordinate.rank() + 1)
    return nullptr;
  const bool fits = without(bounds->dimensions, coordinate.rank()) == coordinate.dimensions &&
                    without(bounds->shape, coordinate.rank()) == coordinate.shape;
  return fits ? bounds : nullptr;
}

std::vector<const Variable*> referenced(const Schema& schema, const Variable& from,
                                        std::string_view attribute) {
  const bool keys_are_variables = attribute == "grid_mapping";  // As in "crs: x y".
  std::vector<const Variable*> found;
  for (const std::string& word : split(from.attributes.text(attribute), keys_are_variables ? " :" : " ,")) {
    if (const Variable* variable = schema.resolve(word, from)) found.push_back(variable);
  }
  return found;
}

std::string measure_name(const Variable& field, std::string_view measure) {
  const std::vector<std::string> words = split(field.attributes.text("cell_measures"), " :");
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    if (words[i] == measure) return words[i + 1];
  }
  return {};
}

bool holds_stations(const Schema& schema) {
  const std::string feature = lower(schema.attributes.text("featureType"));
  return feature.starts_with("timeseries") ||
         std::ranges::any_of(schema.variables, [](const Variable& variable) {
           return variable.attributes.text("cf_role") == "timeseries_id";
         });
}

}  // namespace eofkit::cf
