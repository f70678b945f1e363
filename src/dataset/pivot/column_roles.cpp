#include "dataset/pivot/column_roles.hpp"

#include <array>

#include "core/text.hpp"
#include "dataset/tables/table.hpp"

namespace eofkit::dataset {
namespace {

// The best comes first.
constexpr std::string_view time_names = "time valid_time datetime date_time timestamp time_stamp date dates";
constexpr std::string_view step_names = "month year day period sample step t";
constexpr std::array<std::string_view, 6> date_part_names = {"year yr yyyy", "month mon mo mm", "day dy dd",
                                                             "hour hr hh",   "minute",          "second"};
constexpr std::string_view station_names =
    "station station_id stationid stn stid site site_id siteid station_name site_name location location_id "
    "name "
    "city";
constexpr std::string_view weak_station_names = "id point point_id cell cell_id";
constexpr std::string_view latitude_names = "lat latitude";
constexpr std::string_view longitude_names = "lon longitude long lng";
constexpr std::string_view member_names = "member number realization ensemble";
constexpr std::string_view level_names = "depth level lev plev pressure_level";

/// "Station ID (WMO)" is station_id.
std::string usual_form(std::string_view heading) {
  std::string name = plain_heading(heading);
  std::ranges::replace_if(
      name, [](char c) { return c == ' ' || c == '-' || c == '.' || c == '/'; }, '_');
  return name;
}

bool is_named(std::string_view heading, std::string_view names) {
  const std::string name = usual_form(heading);
  for (auto at = names.find(name); !name.empty() && at != std::string_view::npos;
       at = names.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' ')) return true;
  }
  return false;
}

/// Not a part of the date, nor the rows' numbers that pandas and R add.
bool may_hold_values(const io::Column& column) {
  const std::string name = lower(column.name);
  return (column.has_numbers() || column.look == io::Column::Look::blank) && !name.empty() &&
         name != "index" && !name.starts_with("unnamed: ") && !name.starts_with("__index_level_") &&
         !is_one_of(name, {"year", "month", "day", "hour", "minute", "second"});
}

std::vector<std::string> names_of(std::span<const io::Column> columns) {
  std::vector<std::string> names;
  for (const io::Column& column : columns) names.push_back(column.name);
  return names;
}

/// Gives each column at most one role.
class Casting {
 public:
  Casting(std::span<const io::Column> columns, Index stored, const spec::Input& input)
      : columns_(columns), stored_(stored), input_(input), is_taken_(columns.size()) {}

  ColumnRoles run() && {
    take_named_values();
    if (roles_.form == Form::lists) return std::move(roles_);
    for (const std::string& name : input_.sample_dimensions) roles_.axes.push_back(take(name));
    for (const std::string& name : input_.point_dimensions) add_point_column(take(name));
    take_time();
    // A lone column of that name is a climate index, unless it counts the rows.
    if (const auto index = usual("index"); index && roles_.values.empty() && columns_[*index].has_numbers() &&
                                           !columns_[*index].counts_rows &&
                                           columns_.size() == roles_.time.size() + 1)
      roles_.values.push_back(take(*index));
    if (roles_.time.empty() || (roles_.values.empty() && free_columns(may_hold_values).empty())) {
      if (roles_.values.empty() && take_lists()) return std::move(roles_);
      throw roles_.time.empty()
          ? input_error("no column has a usual name for time. Name one with <time-dim>: {}.",
                        some_names(names_of(columns_)))
          : input_error("no column holds numbers to analyse. Name one with <var>: {}.",
                        some_names(names_of(columns_)));
    }
    take_points();
    if (roles_.values.empty()) take_values();
    for (const Index c : free_columns([](const io::Column& column) { return !column.name.empty(); })) {
      if (roles_.form != Form::wide || c >= stored_ || !roles_.holds_series(columns_[c]))
        roles_.unused.push_back(columns_[c].name);
    }
    return std::move(roles_);
  }

 private:
  using Form = ColumnRoles::Form;

  std::string take(Index position) {
    if (is_taken_[position])
      throw input_error("the column {} is named twice. Give it one role.", columns_[position].name);
    is_taken_[position] = true;
    return columns_[position].name;
  }
  std::string take(const std::string& name) { return take(require_column(columns_, name)); }

  [[nodiscard]] std::vector<Index> free_columns(const auto& passes) const {
    std::vector<Index> found;
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      if (!is_taken_[c] && passes(columns_[c])) found.push_back(c);
    }
    return found;
  }

  [[nodiscard]] std::optional<Index> usual(std::string_view names) const {
    for (const std::string& name : split(names)) {
      const auto found = free_columns([&](const io::Column& column) {
        return column.kind <= io::Column::Kind::text && usual_form(column.name) == name;
      });
      if (!found.empty()) return found[0];
    }
    return std::nullopt;
  }
  bool take_usual(std::string_view names, std::vector<std::string>& role) {
    const auto found = usual(names);
    if (found) role.push_back(take(*found));
    return found.has_value();
  }

  void take_named_values() {
    for (const std::string& name : input_.variables) {
      if (name == wide_variable && !find_column(columns_, name)) continue;
      const Index position = require_column(columns_, name);
      const io::Column::Kind kind = columns_[position].kind;
      if (position >= stored_ || kind == io::Column::Kind::other || kind == io::Column::Kind::instant)
        throw input_error("the column {} holds no numbers, nor lists of them. Choose another with <var>.",
                          name);
      take(position);
      roles_.values.push_back(name);
      if (kind == io::Column::Kind::list) roles_.form = Form::lists;
    }
    if (roles_.form == Form::lists && roles_.values.size() > 1)
      throw input_error("a column of lists is a matrix by itself. Give <var> once.");
  }

  bool take_lists() {
    const auto lists =
        free_columns([](const io::Column& column) { return column.kind == io::Column::Kind::list; });
    if (lists.empty()) return false;
    roles_ = {.form = Form::lists};
    for (const Index c : lists) roles_.values.push_back(columns_[c].name);
    if (lists.size() > 1)
      throw input_error("it holds several columns of lists. Choose one with <var>: {}.",
                        some_names(roles_.values));
    return true;
  }

  void take_time() {
    std::vector<std::string>& time = roles_.time;
    // Of a column of lists, an index is the matrix's axis.
    if (parse_integer(input_.time_dimension) && !find_column(columns_, input_.time_dimension)) return;
    for (const std::string& name : split(input_.time_dimension, ",")) time.push_back(take(name));
    if (!time.empty()) return;

    const auto best = usual(time_names);
    const auto date = usual("date");
    const auto dated = free_columns([](const io::Column& column) { return column.has_dates(); });
    if (date && (date == best || !columns_[*best].has_dates())) {
      time.push_back(take(*date));
      if (date != best && !columns_[*best].has_numbers()) return time.push_back(take(*best));
      take_usual(date_part_names[3], time);
    } else if (best || dated.size() == 1) {
      time.push_back(take(best ? *best : dated[0]));
    } else if (usual(date_part_names[0])) {
      for (std::size_t part = 0; part < date_part_names.size() && take_usual(date_part_names.at(part), time);)
        ++part;
    } else if (!take_usual(step_names, time) && columns_[0].name.empty() && !is_taken_[0]) {
      time.push_back(take(Index{0}));
    }
  }

  void add_point_column(const std::string& name) {
    if (is_named(name, latitude_names) && roles_.latitude.empty()) {
      roles_.latitude = name;
    } else if (is_named(name, longitude_names) && roles_.longitude.empty()) {
      roles_.longitude = name;
    } else {
      (is_named(name, level_names) || is_named(name, member_names) ? roles_.axes : roles_.stations)
          .push_back(name);
    }
  }

  /// Whether a column can be spared from the values.
  [[nodiscard]] bool leaves_values(std::optional<Index> column) const {
    return column && (!roles_.values.empty() || !may_hold_values(columns_[*column]) ||
                      free_columns(may_hold_values).size() > 1);
  }

  void take_points() {
    const bool is_open = input_.point_dimensions.empty();
    if (is_open) take_usual(station_names, roles_.stations);
    if (is_open || !roles_.stations.empty()) {
      if (const auto found = usual(latitude_names); found && roles_.latitude.empty())
        roles_.latitude = take(*found);
      if (const auto found = usual(longitude_names); found && roles_.longitude.empty())
        roles_.longitude = take(*found);
    }
    if (!is_open) return;
    const bool has_places = !roles_.latitude.empty() || !roles_.longitude.empty();
    if (roles_.stations.empty() && !has_places) take_usual(weak_station_names, roles_.stations);
    if (leaves_values(usual(member_names))) take_usual(member_names, roles_.axes);
    // At a station, a depth or a level is more often what is measured.
    if (roles_.stations.empty() && has_places && leaves_values(usual(level_names)))
      take_usual(level_names, roles_.axes);
  }

  void take_values() {
    if (input_.point_dimensions.empty() && roles_.point().size() == roles_.axes.size()) {
      roles_.form = Form::wide;
      return;
    }
    std::vector<Index> found = free_columns(may_hold_values);
    std::erase_if(found, [&](Index c) { return c >= stored_; });
    const auto is_unlikely = [&](Index c) {
      return !columns_[c].has_numbers() || is_named(columns_[c].name, "elevation elev altitude alt") ||
             is_named(columns_[c].name, station_names) || is_named(columns_[c].name, weak_station_names);
    };
    if (!std::ranges::all_of(found, is_unlikely)) std::erase_if(found, is_unlikely);
    if (found.empty())
      throw input_error("no column holds numbers to analyse. Name one with <var>: {}.",
                        some_names(names_of(columns_)));
    for (const Index c : found) roles_.values.push_back(take(c));
  }

  std::span<const io::Column> columns_;
  Index stored_;
  const spec::Input& input_;
  std::vector<bool> is_taken_;
  ColumnRoles roles_;
};

}  // namespace

std::vector<std::string> ColumnRoles::point() const {
  std::vector<std::string> names = axes;
  append(names, stations);
  for (const std::string& name : {latitude, longitude}) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

bool ColumnRoles::holds_series(const io::Column& column) const {
  const auto is_it = [name = lower(column.name)](const std::string& key) { return lower(key) == name; };
  // In capitals, MO is a state.
  const bool tells_time =
      column.name == "mo" ||
      is_named(column.name, "time doy yday jday day_of_year dayofyear week weekday yr dy hr");
  return may_hold_values(column) && !column.counts_rows && !tells_time && std::ranges::none_of(time, is_it) &&
         std::ranges::none_of(axes, is_it);
}

ColumnRoles find_roles(std::span<const io::Column> columns, Index stored, const spec::Input& input) {
  if (stored == 0) throw input_error("it has no columns. Save the table again.");
  return Casting(columns, stored, input).run();
}

std::optional<Index> find_column(std::span<const io::Column> columns, std::string_view name) {
  using Form = std::string (*)(std::string_view);
  for (const Form form :
       {Form{[](std::string_view text) { return std::string(text); }}, &lower, &usual_form}) {
    const std::string wanted = form(name);
    std::optional<Index> found;
    for (Index c = 0; c < std::ssize(columns); ++c) {
      if (form(columns[c].name) != wanted) continue;
      // A file's own column comes before a folder of its name, and a vector's values after its indices.
      const bool is_folder = columns[c].look == io::Column::Look::folder;
      if (found && columns[*found].kind != io::Column::Kind::other && !is_folder && !name.empty())
        throw input_error("two columns are named {}. Rename or remove one.", name);
      if (!found || columns[*found].kind == io::Column::Kind::other) found = c;
    }
    if (found) return found;
  }
  return std::nullopt;
}

Index require_column(std::span<const io::Column> columns, std::string_view name) {
  if (const auto found = find_column(columns, name)) return *found;
  throw input_error("there is no column '{}'. The columns are {}.", name, some_names(names_of(columns)));
}

bool names_time(std::string_view heading, const spec::Input& input) {
  if (input.time_dimension.empty())
    return is_named(heading, time_names) || is_named(heading, "month year sample");
  return std::ranges::count(split(input.time_dimension, ","), usual_form(heading), usual_form) > 0;
}

bool names_year(std::string_view heading) { return is_named(heading, date_part_names[0]); }

std::string some_names(std::vector<std::string> names) {
  constexpr Index most = 30;
  if (const Index more = std::ssize(names) - most; more > 0) {
    names.resize(most);
    names.push_back(fmt::format("and {} more", more));
  }
  return join(names);
}

}  // namespace eofkit::dataset
