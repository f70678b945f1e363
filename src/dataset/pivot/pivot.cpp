#include "dataset/pivot/pivot.hpp"

#include <cmath>

#include "core/text.hpp"
#include "dataset/csv/spellings.hpp"
#include "dataset/pivot/table_names.hpp"
#include "dataset/pivot/table_points.hpp"
#include "dataset/pivot/table_scan.hpp"
#include "dataset/pivot/table_times.hpp"
#include "parallel/resources.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index chunk_cells = 256 * kibibyte;

ValueType type_of(std::span<const io::Column> columns) {
  return std::ranges::all_of(columns, &io::Column::is_float32) ? ValueType::float32 : ValueType::float64;
}

Index total_cells(const TableParts& table) {
  Index cells = 0;
  for (const TablePart& part : table.parts) cells += part.cells;
  return cells;
}

/// A few dozen steps of a few thousand points, so that rows sorted either way make long segments.
Shape chunk_for(Index steps, const Shape& points) {
  const Index cells = std::clamp(steps * volume(points) / 4096, chunk_cells, 4 * chunk_cells);
  const Shape brick = BlockGrid::of_size(points, cells / std::min<Index>(steps, 32)).block();
  return with(brick, 0, std::min(steps, cells / volume(brick)));
}

parallel::SharedError has_no_values(const std::string& name) {
  return parallel::SharedError(
      input_error("{}: the table has no rows of values. Check that this is the right file.", name));
}

std::shared_ptr<const io::File> pivot_lists(const std::string& name, const TableParts& table,
                                            const Assembly& assembly) {
  const Shape shape = {total_cells(table), list_length(table, assembly)};
  if (shape[1] == 0) throw has_no_values(name);
  const Index cells = assembly.comm.agree([&] { return volume(shape); });
  const auto store =
      std::make_shared<CellStore>(assembly, shape, BlockGrid::of_size(shape, chunk_cells).block(),
                                  std::vector{type_of(table.values)}, cells);
  scan_lists(table, *store, assembly);
  return assembly.comm.agree([&] {
    return std::make_shared<PivotedFile>(store, table.roles.values, std::vector<std::string>(2),
                                         std::span<const Coordinate>(), Attributes());
  });
}

/// A long or a wide table, as arrays of times × points.
class Pivot {
 public:
  Pivot(const std::string& name, TableParts table, const Assembly& assembly)
      : name_(name), table_(std::move(table)), roles_(table_.roles), assembly_(assembly) {}

  std::shared_ptr<const io::File> run() && {
    keys_ = scan_keys(table_, assembly_);
    if (keys_.times.size() == 0 || table_.values.empty()) throw has_no_values(name_);
    locally([&] { times_ = interpret_times(keys_.times, std::ssize(roles_.time), table_.calendar); });
    // Names in CSV may have been typed. If two spellings meet at one time, they are two stations after all.
    std::optional<Index> repeat = fill(std::ranges::all_of(table_.files, is_named_like_csv));
    if (repeat && !points_.merged_names.empty()) repeat = fill(false);
    if (repeat) throw parallel::SharedError(repeat_error(*repeat));
    tell();
    std::shared_ptr<const io::File> file;
    locally([&] { file = as_file(); });
    return file;
  }

 private:
  [[nodiscard]] bool is_wide() const { return roles_.form == ColumnRoles::Form::wide; }
  void locally(const std::function<void()>& work) const {
    assembly_.comm.agree([&] { about(name_, work); });
  }

  /// Collective. Settles the points and fills the store. Returns the position of a repeated cell.
  std::optional<Index> fill(bool merges_spellings) {
    store_.reset();
    locally([&] { settle_points(merges_spellings); });
    const Index steps = std::ssize(times_.values);
    std::vector<ValueType> types;
    for (const io::Column& column : table_.values) types.push_back(type_of({&column, 1}));
    if (is_wide()) types = {type_of(table_.values)};

    Assembly rest = assembly_;
    rest.spare -= 3 * (keys_.times.held_bytes() + keys_.points.held_bytes());
    store_ = std::make_shared<CellStore>(rest, with(points_.shape(), 0, steps),
                                         chunk_for(steps, points_.shape()), types, total_cells(table_));
    scan_values(table_, keys_, assembly_.comm.agree([&] { return addresses(); }), *store_, rest);
    return store_->find_repeat(rest);
  }

  void settle_points(bool merges_spellings) {
    points_ = interpret_points(keys_.points, roles_, merges_spellings);
    if (is_wide()) {
      std::vector<std::string> names;
      Numbering forms;
      station_of_column_.clear();
      for (const io::Column& column : table_.values) {
        const std::string name = column.name.substr(column.name.starts_with('\'') ? 1 : 0);
        const Index station =
            station_of_column_.emplace_back(forms.add(merges_spellings ? caseless(name) : column.name));
        if (station == std::ssize(names)) names.push_back(name);
        if (names[station] != name) points_.merged_names = fmt::format("'{}' and '{}'", names[station], name);
      }
      for (Index& point : points_.point_of_tuple) point *= std::ssize(names);
      points_.add_stations(std::move(names));
    }
    const double cells = real(std::ssize(times_.values)) * real(volume(points_.shape()));
    if (cells > 1e10 + 1e3 * real(total_cells(table_)))
      throw input_error(
          "its {} are spread over {} and {}, so that points hardly share a time. Round the times, or check "
          "<time-dim> and <point-dim>.",
          counted(total_cells(table_), "row"), counted(std::ssize(times_.values), "time"),
          counted(volume(points_.shape()), "point"));
  }

  /// What the selection leaves out gets none.
  [[nodiscard]] KeyAddresses addresses() const {
    KeyAddresses found;
    const Index points = volume(points_.shape());
    for (const Index step : times_.step_of_tuple) {
      const bool is_wanted =
          !table_.period || !times_.has_dates || table_.period->contains(times_.values[step]);
      found.times.push_back(is_wanted ? store_->address_of(step * points) : CellStore::nowhere);
    }
    for (Index i = 0; i < keys_.points.size(); ++i) {
      const bool is_wanted = !assembly_.keeps_to_box || lies_in_box(keys_.points[i], roles_, assembly_.input);
      found.points.push_back(is_wanted ? store_->address_of(points_.point_of_tuple[i]) : CellStore::nowhere);
    }
    for (const Index station : station_of_column_) found.columns.push_back(store_->address_of(station));
    return found;
  }

  [[nodiscard]] Error repeat_error(Index position) const {
    const Index points = volume(points_.shape());
    std::vector<std::string> others = roles_.unused;
    for (const io::Column& column : table_.values) {
      if (assembly_.input.variables.empty() && table_.values.size() > 1) others.push_back(column.name);
    }
    return input_error(
        "{}: there is more than one row for {} at {}. Remove one, or name all the columns that tell points "
        "apart "
        "with <point-dim>{}.",
        name_, points_.describe(position % points), times_.describe(position / points),
        others.empty() ? "" : ". The others are " + some_names(others));
  }

  void tell() const {
    Journal& journal = assembly_.journal;
    const std::string points =
        is_wide() ? "a column for each of " + counted(points_.axes.back().length, "station")
        : roles_.point().empty()
            ? "one series"
            : fmt::format("{} by {}",
                          points_.has_stations ? counted(points_.axes.back().length, "station") : "a grid",
                          join(roles_.point()));
    journal.info("The {} has {}, and is sorted into times by {}.", name_, points,
                 roles_.time[0].empty() ? "its first column" : join(roles_.time));
    if (is_wide() && !roles_.unused.empty())
      journal.notice("{}: passed over columns that hold no series: {}.", name_, some_names(roles_.unused));
    // From 1927 to 2064. They could as well count days from another start.
    if (!times_.has_dates && times_.values.front() > 1e4 && times_.values.back() < 6e4)
      journal.notice(
          "{}: times such as {} are taken for plain numbers. If they are a spreadsheet's serial dates, save "
          "them as 2024-01-31.",
          name_, times_.values.front());
    if (times_.may_be_local_midnights)
      journal.notice(
          "{}: times such as {} are in UTC. If they are local midnights, each counts for the day before, so "
          "save them as dates.",
          name_, times_.describe(0));
    if (!points_.merged_names.empty())
      journal.notice("{}: spellings such as {} are taken for one name.", name_, points_.merged_names);
    if (!points_.moved_station.empty())
      journal.notice(
          "{}: stations such as '{}' have more than one place. Each is put at its least latitude and "
          "longitude.",
          name_, points_.moved_station);
  }

  [[nodiscard]] Coordinate time_coordinate() const {
    // --time-dim is still in force when the field is opened.
    const std::string& chosen = assembly_.input.time_dimension;
    Coordinate time{.name = chosen.empty() ? "time" : chosen, .numbers = times_.values};
    time.dimension = time.name;
    time.attributes.set("axis", "T");
    time.attributes.set("calendar", std::string(cf::name_of(table_.calendar)));
    if (!times_.has_dates) return time;
    const bool has_clock = std::ranges::any_of(
        time.numbers, [](cf::Instant instant) { return std::fmod(instant, cf::seconds_per_day) != 0; });
    const cf::Instant origin = instant_in(table_.calendar, 0).value();
    for (double& number : time.numbers) number = (number - origin) / (has_clock ? 1 : cf::seconds_per_day);
    time.attributes.set("units", fmt::format("{} since 1970-01-01", has_clock ? "seconds" : "days"));
    return time;
  }

  std::shared_ptr<const io::File> as_file() {
    points_.coordinates.insert(points_.coordinates.begin(), time_coordinate());
    std::vector<std::string> dimensions = {points_.coordinates[0].name};
    for (const Dimension& axis : points_.axes) dimensions.push_back(axis.name);
    Attributes attributes;
    if (points_.has_stations) attributes.set("featureType", "timeSeries");
    return std::make_shared<PivotedFile>(store_,
                                         is_wide() ? std::vector<std::string>{wide_variable} : roles_.values,
                                         dimensions, points_.coordinates, attributes);
  }

  const std::string& name_;
  TableParts table_;
  const ColumnRoles& roles_;
  const Assembly& assembly_;
  TableKeys keys_;
  TableTimes times_;
  TablePoints points_;
  std::vector<Index> station_of_column_;  ///< Of a wide table.
  std::shared_ptr<CellStore> store_;
};

std::shared_ptr<const io::File> pivot_table(const std::string& name, std::vector<std::string> files,
                                            const Assembly& assembly) {
  const Index before = parallel::resident_memory();
  TableParts table = list_parts(std::move(files), assembly);
  Assembly rest = assembly;  // Arrow's libraries have been loaded since.
  rest.spare -= assembly.comm.reduced(parallel::resident_memory() - before, parallel::Reduce::max);
  if (table.roles.form == ColumnRoles::Form::lists) return pivot_lists(name, table, rest);
  return Pivot(name, std::move(table), rest).run();
}

}  // namespace

void assemble_table(InputFiles& files, const Assembly& assembly) {
  const std::vector<std::string> tables = assembly.comm.from_root([&] { return take_tables(files.data); });
  if (tables.empty()) {
    if (assembly.input.point_dimensions.empty() && assembly.input.calendar.empty()) return;
    throw parallel::SharedError(
        input_error("<point-dim> and <calendar> are for tables, and no input is one. Leave them out."));
  }
  assembly.comm.broadcast(files.data);
  // It must not be taken for a path or a URL.
  const std::string name = unmounted_name(
      fmt::format("table {}{}", tables[0],
                  tables.size() > 1 ? " and " + counted(std::ssize(tables) - 1, "more file") : ""));
  const std::shared_ptr<const io::File> file = pivot_table(name, tables, assembly);
  assembly.comm.agree([&] {
    const io::Mount::Origin origin = {is_named_like_csv(tables[0]) ? "CSV" : "Parquet", tables};
    files.mounts.push_back(std::make_shared<const io::Mount>(name, file, origin));
  });
  files.data.insert(files.data.begin(), name);
  append(files.parts, tables);
}

}  // namespace eofkit::dataset
