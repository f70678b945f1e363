#include "cf/axes.hpp"

#include <array>
#include <set>

#include "cf/time/time_units.hpp"
#include "core/text.hpp"

namespace eofkit::cf {
namespace {

constexpr std::array bounds_suffixes = {"_bnds", "_bounds", "_bound"};

bool has_time_name(std::string_view dimension) {
  return is_one_of(lower(base_name(dimension)),
                   {"time", "times", "t", "valid_time", "time_counter", "ocean_time", "time_centered",
                    "time_instant", "date", "month", "year"});
}

/// How strongly a dimension is marked as time: 3 by its coordinate, 2 by its name, 1 by a variable that
/// runs along it.
int time_evidence(const Schema& schema, const Variable& field, Index axis) {
  const std::string& dimension = field.dimensions[axis];
  if (const Variable* coordinate = schema.coordinate(dimension)) {
    if (has_time_units(*coordinate) || lower(coordinate->attributes.text("axis")) == "t" ||
        coordinate->attributes.text("standard_name") == "time")
      return 3;
  }
  if (has_time_name(dimension)) return 2;
  const Variable* times = time_coordinate(schema, field, axis);
  return times != nullptr && has_time_units(*times) ? 1 : 0;
}

std::string names_of(const std::vector<const Variable*>& variables) {
  constexpr Index most = 40;
  std::vector<std::string> names;
  for (Index i = 0; i < std::min(most, std::ssize(variables)); ++i) names.push_back(variables[i]->name);
  if (std::ssize(variables) > most) names.push_back(fmt::format("and {} more", std::ssize(variables) - most));
  return join(names);
}

bool is_ragged_field(const Schema& schema, const Variable& variable) {
  if (variable.rank() != 1 || has_time_units(variable) || schema.coordinate(variable.name) != nullptr)
    return false;
  // Units of pressure alone do not make a coordinate of it.
  const RoleMatch match = role_of(variable);
  if (match.role != Role::other &&
      !(match.role == Role::vertical && match.evidence.starts_with("units") &&
        !variable.attributes.has("axis") && !variable.attributes.has("positive")))
    return false;
  const Variable* link = ragged_link(schema, variable.dimensions[0]);
  return link != nullptr && link != &variable && !variable.attributes.has("sample_dimension") &&
         !variable.attributes.has("cf_role");
}

}  // namespace

bool has_time_units(const Variable& variable) {
  return TimeUnits::resembles(variable.attributes.text("units"));
}

bool is_time(const Schema& schema, const Variable& variable, Index axis) {
  return time_evidence(schema, variable, axis) > 0;
}

bool has_time(const Schema& schema, const Variable& variable) {
  for (Index axis = 0; axis < variable.rank(); ++axis) {
    if (is_time(schema, variable, axis)) return true;
  }
  return false;
}

Index chosen_axis(const Variable& field, std::string_view choice, std::string_view option) {
  for (Index axis = 0; axis < field.rank(); ++axis) {
    if (base_name(field.dimensions[axis]) == choice || parse_integer(choice) == axis) return axis;
  }
  throw input_error("{} has no dimension '{}'. Give {} one of these, or its index from 0: {}.", field.name,
                    choice, option, describe_shape(field));
}

const Variable* ragged_link(const Schema& schema, std::string_view dimension) {
  return schema.find_if([&](const Variable& variable) {
    if (!variable.has_numbers(1) || dimension.empty()) return false;
    return variable.attributes.text("sample_dimension") == base_name(dimension) ||
           (variable.dimensions[0] == dimension && variable.attributes.has("instance_dimension"));
  });
}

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
    const bool is_bounds =
        std::ranges::any_of(bounds_suffixes, [&](auto end) { return variable.name.ends_with(end); });
    const bool is_mask = variable.attributes.text("dtype") == "bool" && !has_time(schema, variable) &&
                         schema.variables.size() > 1;
    if (!is_numeric(variable.type) || is_bounds || is_mask || supporting.contains(&variable) ||
        is_geographic(variable) || has_time_units(variable))
      continue;
    if (variable.rank() >= 2) (has_time(schema, variable) ? timed : untimed).push_back(&variable);
    if (is_ragged_field(schema, variable)) timed.push_back(&variable);
  }
  return timed.empty() ? untimed : timed;
}

const Variable* axis_coordinate(const Schema& schema, const Variable& field, std::string_view dimension) {
  const Variable* own = schema.coordinate(dimension);
  const Role role = own == nullptr ? Role::other : role_of(*own).role;
  std::vector<const Variable*> auxiliaries = coordinates_of(schema, field);
  if (role == Role::vertical && !measures_levels(*own) && !own->attributes.has("formula_terms")) {
    const auto has_real_levels = [&](const Variable& other) {
      return other.dimensions == own->dimensions && is_numeric(other.type) && measures_levels(other) &&
             (other.attributes.has("positive") || is_one_of(other.attributes.text("standard_name"),
                                                            {"depth", "height", "altitude", "air_pressure"}));
    };
    if (const Variable* named = first_variable(auxiliaries, has_real_levels)) return named;
    if (const Variable* any = schema.find_if(has_real_levels)) return any;
  }
  if (role != Role::other) return own;
  std::erase_if(auxiliaries, [&](const Variable* variable) {
    return !variable->has_numbers(1) || !variable->axis_of(dimension) ||
           role_of(*variable).role == Role::other;
  });
  return auxiliaries.size() == 1 && !holds_stations(schema, field) ? auxiliaries.front() : nullptr;
}

const Variable* named_variable(const Schema& schema, std::string_view name) {
  if (const Variable* exact = schema.find(name)) return exact;
  const auto matches = [&](const Variable& variable) {
    return base_name(variable.name) == name ||
           (!name.empty() && (variable.attributes.text("GRIB_shortName") == name ||
                              variable.attributes.text("GRIB_cfVarName") == name));
  };
  return std::ranges::count_if(schema.variables, matches) == 1 ? schema.find_if(matches) : nullptr;
}

const Variable& choose_field(const Schema& schema, std::string_view name) {
  if (const Variable* named = named_variable(schema, name)) {
    if (is_numeric(named->type) && named->rank() > 0) return *named;
    throw input_error("{} is not an array of numbers. Choose another variable with <var>.", name);
  }
  const std::vector<const Variable*> candidates = candidate_fields(schema);
  if (candidates.empty()) {
    throw input_error(
        "there is no {}array of numbers with two or more dimensions. Check that this is the right file.",
        name.empty() ? "" : fmt::format("variable '{}', nor any ", name));
  }
  if (!name.empty()) {
    throw input_error("there is no variable '{}'. Choose one of these with <var>: {}.", name,
                      names_of(candidates));
  }
  if (candidates.size() > 1) {
    throw input_error("it holds several fields. Choose one with <var>: {}.", names_of(candidates));
  }
  return *candidates.front();
}

SampleAxis choose_sample_axis(const Schema& schema, const Variable& field, std::string_view choice) {
  if (!choice.empty()) return {chosen_axis(field, choice, phrase("<time-dim>")), "your choice"};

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
  constexpr std::array evidence = {"", "the dates along it", "its name", "its coordinate's attributes"};
  if (best.size() == 1) return {best.front(), evidence.at(best_score / 2)};
  if (best.empty() && field.rank() == 2 && !has_space && !field.attributes.has("coordinates")) {
    return {.position = 1, .evidence = "the columns of a bare matrix", .assumed = true};
  }
  throw input_error("{} has {}. Name the sample axis with <time-dim>. The dimensions are {}.", field.name,
                    best.empty() ? "no dimension that is marked as time" : "more than one time dimension",
                    describe_shape(field));
}

bool is_reference_time(const Variable& coordinate) {
  return coordinate.attributes.text("standard_name") == "forecast_reference_time";
}

const Variable* time_coordinate(const Schema& schema, const Variable& field, Index axis) {
  const std::string& dimension = field.dimensions[axis];
  const auto is_along = [&](const Variable& other) {
    return other.has_numbers(1) && other.axis_of(dimension);
  };
  const auto has_dates = [&](const Variable& other) { return is_along(other) && has_time_units(other); };
  const auto has_valid_times = [&](const Variable& other) {
    return has_dates(other) && !is_reference_time(other);
  };
  const Variable* own = schema.coordinate(dimension);
  if (own != nullptr && has_valid_times(*own)) return own;
  const std::vector<const Variable*> others = coordinates_of(
      schema, field, {"time", "valid_time", "time_centered", "time_instant", "ocean_time", "XTIME"});
  if (const Variable* valid = first_variable(others, has_valid_times)) return valid;
  if (const Variable* starts = first_variable(with(others, 0, own), has_dates)) return starts;
  return own != nullptr ? own : first_variable({schema.resolve("date", field)}, is_along);
}

const Variable* bounds_of(const Schema& schema, const Variable& coordinate) {
  const Variable* bounds = schema.resolve(coordinate.attributes.text("bounds"), coordinate);
  if (bounds == nullptr) bounds = schema.resolve(coordinate.attributes.text("climatology"), coordinate);
  // Tools often keep time's bounds and lose the attribute. They decide which month a step is in.
  for (const char* suffix : bounds_suffixes) {
    if (bounds == nullptr && has_time_units(coordinate)) bounds = schema.find(coordinate.name + suffix);
  }
  if (bounds == nullptr || !bounds->has_numbers(coordinate.rank() + 1)) return nullptr;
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

std::vector<const Variable*> coordinates_of(const Schema& schema, const Variable& field,
                                            std::initializer_list<const char*> usual) {
  std::vector<const Variable*> found = referenced(schema, field, "coordinates");
  for (const char* name : usual) found.push_back(schema.resolve(name, field));
  return found;
}

std::map<std::string, std::string> keyed_names(const Variable& variable, std::string_view attribute) {
  const std::vector<std::string> words = split(variable.attributes.text(attribute), " :");
  std::map<std::string, std::string> names;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) names.emplace(lower(words[i]), words[i + 1]);
  return names;
}

std::string measure_name(const Variable& field, std::string_view measure) {
  return keyed_names(field, "cell_measures")[std::string(measure)];
}

const Variable* names_along(const Schema& schema, std::string_view dimension) {
  const auto spells_entries = [&](const Variable& one) {
    return one.type == ValueType::character && one.rank() == 2 && one.dimensions[0] == dimension;
  };
  const Variable* ids = schema.find_if([&](const Variable& one) {
    return spells_entries(one) && one.attributes.text("cf_role") == "timeseries_id";
  });
  if (ids != nullptr || dimension.empty()) return ids;
  const Variable* own = schema.find(dimension);
  return own != nullptr && spells_entries(*own) ? own : nullptr;
}

bool holds_stations(const Schema& schema, const Variable& field) {
  const auto names_stations = [](const std::string& dimension) {
    return is_one_of(lower(base_name(dimension)), {"station", "stations", "nstations", "site", "sites"});
  };
  const auto identifies_stations = [](const Variable& variable) {
    return variable.attributes.text("cf_role") == "timeseries_id";
  };
  return lower(schema.attributes.text("featureType")).starts_with("timeseries") ||
         std::ranges::any_of(field.dimensions, names_stations) ||
         std::ranges::any_of(schema.variables, identifies_stations);
}

}  // namespace eofkit::cf
