#include "dataset/pivot/table_points.hpp"

#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "dataset/csv/csv_layout.hpp"
#include "dataset/csv/spellings.hpp"
#include "dataset/pivot/tuples.hpp"
#include "dataset/tables/table.hpp"

namespace eofkit::dataset {
namespace {

using Degrees = TableColumn::Kind;

constexpr const char* station_dimension = "station";

/// NaN for a gap, and nothing for other text.
std::optional<double> degrees_of(const Key& key, Degrees kind) {
  if (key.kind() != io::Column::Kind::text) return key.number();
  const std::string text = key.text();
  return is_gap(text) ? NAN : number_in(text, kind);
}

/// Ranks the positions up to `count`, with equal ranks for those that `less` does not tell apart.
std::vector<Index> ranks_by(Index count, const auto& less) {
  std::vector<Index> order = offsets_of({0, count});
  std::ranges::sort(order, less);
  std::vector<Index> ranks(count);
  for (Index i = 1; i < count; ++i)
    ranks[order[i]] = ranks[order[i - 1]] + (less(order[i - 1], order[i]) ? 1 : 0);
  return ranks;
}

/// The distinct names in one column, sorted: as numbers if all are.
struct Labels {
  std::vector<std::string> names;
  std::vector<double> numbers;  ///< If all are.
  std::vector<Index> of_tuple;
};

/// The entries of an axis with a coordinate.
struct Ticks {
  std::vector<double> values;
  std::vector<Index> of_tuple;

  explicit Ticks(const std::vector<double>& numbers) : values(sorted_distinct(numbers)) {
    for (const double number : numbers) of_tuple.push_back(count_below(values, number));
  }

  /// Gives an evenly spaced axis the entries that no row has, which would otherwise widen the cells beside.
  void fill_holes() {
    double step = HUGE_VAL;
    for (std::size_t i = 1; i < values.size(); ++i) step = std::min(step, values[i] - values[i - 1]);
    if (values.size() < 3 || values.back() - values[0] > 50 * step * real(std::ssize(values))) return;
    std::vector<double> filled = {values[0]};
    std::vector<Index> places = {0};
    for (std::size_t i = 1; i < values.size(); ++i) {
      const double gap = values[i] - values[i - 1];
      const Index steps = std::llround(gap / step);
      if (std::abs(gap / real(steps) - step) > 0.02 * step) return;
      for (Index k = steps - 1; k >= 0; --k) filled.push_back(values[i] - gap * real(k) / real(steps));
      places.push_back(std::ssize(filled) - 1);
    }
    values = std::move(filled);
    for (Index& entry : of_tuple) entry = places[entry];
  }
};

class PointsBuilder {
 public:
  PointsBuilder(const Numbering& tuples, const ColumnRoles& roles, bool merges_spellings)
      : tuples_(tuples), roles_(roles), columns_(roles.point()), merges_spellings_(merges_spellings) {}

  TablePoints build() && {
    points_.point_of_tuple.resize(tuples_.size());
    Index column = 0;
    for (; column < std::ssize(roles_.axes); ++column) add_own_axis(column);
    std::vector<Labels> names;
    for (std::size_t i = 0; i < roles_.stations.size(); ++i) names.push_back(labels_of(column++));
    if (!roles_.latitude.empty()) places_.push_back(place_of(column++, Degrees::latitude));
    if (!roles_.longitude.empty()) places_.push_back(place_of(column++, Degrees::longitude));
    if (!names.empty()) {
      add_named_stations(names);
    } else if (!places_.empty()) {
      add_places();
    } else if (roles_.form != ColumnRoles::Form::wide && points_.axes.empty()) {
      points_.add_stations({roles_.values[0]});
    }
    return std::move(points_);
  }

 private:
  /// A latitude or a longitude, with its value in each tuple.
  [[nodiscard]] Coordinate place_of(Index column, Degrees kind) const {
    const bool is_latitude = kind == Degrees::latitude;
    Coordinate place{.name = is_latitude ? "lat" : "lon", .dimension = station_dimension};
    place.attributes.set("standard_name", is_latitude ? "latitude" : "longitude");
    place.attributes.set("units", is_latitude ? "degrees_north" : "degrees_east");
    for (Index i = 0; i < tuples_.size(); ++i) {
      const Key key(tuples_[i], column);
      const auto degrees = degrees_of(key, kind);
      if (!degrees || std::abs(*degrees) > (is_latitude ? 90.001 : 720))
        throw input_error("'{:.60}' in the column {} is no {} in degrees. Correct it.", key.text(),
                          columns_[column], place.attributes.text("standard_name"));
      if (std::isnan(*degrees) && roles_.stations.empty()) throw lacks(column);
      place.numbers.push_back(*degrees + 0.0);
    }
    return place;
  }

  [[nodiscard]] Error lacks(Index column) const {
    return input_error("a row has no {}. Give it one, or remove it.", columns_[column]);
  }

  [[nodiscard]] std::string sorting_form(const std::string& name) const {
    return merges_spellings_ ? caseless(name.ends_with('.') ? name.substr(0, name.size() - 1) : name) : name;
  }

  Labels labels_of(Index column) {
    Numbering distinct;
    Labels labels;
    std::vector<std::string> names;
    std::vector<double> numbers;
    for (Index i = 0; i < tuples_.size(); ++i) {
      const Key key(tuples_[i], column);
      labels.of_tuple.push_back(distinct.add(key.bytes()));
      if (distinct.size() == std::ssize(names)) continue;
      std::string& name = names.emplace_back(key.text());
      if (name.starts_with('\'')) name.erase(0, 1);  // That keeps a spreadsheet's cell text.
      if (name.empty()) throw lacks(column);
      if (const auto number = number_in(name, Degrees::index)) numbers.push_back(*number);
    }
    if (numbers.size() < names.size()) numbers.clear();
    const std::vector<Index> by_name = ranks_by(std::ssize(names), [&](Index a, Index b) {
      return numbers.empty() || numbers[a] == numbers[b] ? names[a] < names[b] : numbers[a] < numbers[b];
    });
    // Each spelling joins the first that has its form.
    Numbering forms;
    std::vector<Index> entries(names.size());
    for (const Index i : ascending_order(by_name)) {
      entries[i] = forms.add(sorting_form(names[i]));
      if (entries[i] == std::ssize(labels.names)) {
        labels.names.push_back(std::move(names[i]));
        if (!numbers.empty()) labels.numbers.push_back(numbers[i]);
      } else if (labels.names[entries[i]] != names[i]) {
        points_.merged_names = fmt::format("'{}' and '{}'", labels.names[entries[i]], names[i]);
      }
    }
    for (Index& entry : labels.of_tuple) entry = entries[entry];
    return labels;
  }

  void add_entries(Index length, std::span<const Index> of_tuple) {
    (void)volume(with(points_.shape(), 0, length));  // It must not overflow.
    for (Index i = 0; i < tuples_.size(); ++i)
      points_.point_of_tuple[i] = points_.point_of_tuple[i] * length + of_tuple[i];
  }

  void add_axis(Coordinate coordinate, Ticks ticks) {
    add_entries(std::ssize(ticks.values), ticks.of_tuple);
    points_.axes.push_back({coordinate.name, std::ssize(ticks.values)});
    coordinate.dimension = coordinate.name;
    coordinate.numbers = std::move(ticks.values);
    points_.coordinates.push_back(std::move(coordinate));
  }

  void add_own_axis(Index column) {
    Labels labels = labels_of(column);
    const std::string& name = columns_[column];
    if (labels.numbers.empty()) {
      add_entries(std::ssize(labels.names), labels.of_tuple);
      points_.axes.push_back({name, std::ssize(labels.names)});
      points_.coordinates.push_back(
          {.name = name + "_name", .dimension = name, .texts = std::move(labels.names)});
      return;
    }
    std::vector<double> numbers;
    for (const Index entry : labels.of_tuple) numbers.push_back(labels.numbers[entry]);
    add_axis({.name = name}, Ticks(numbers));
  }

  /// Places form a grid if they take all its cells, or a quarter while its rows and columns are shared.
  void add_places() {
    std::vector<Ticks> ticks;
    for (const Coordinate& place : places_) ticks.emplace_back(place.numbers);
    const std::vector<Index> stations = ranks_by(tuples_.size(), [&](Index a, Index b) {
      return std::pair(ticks[0].of_tuple[a], ticks.back().of_tuple[a]) <
             std::pair(ticks[0].of_tuple[b], ticks.back().of_tuple[b]);
    });
    const Index count = std::ranges::max(stations) + 1;
    const Index rows = std::ssize(ticks[0].values);
    const Index columns = ticks.size() > 1 ? std::ssize(ticks[1].values) : 1;
    const bool has_holes = count < rows * columns;
    Index cells = 1;
    for (Ticks& along : ticks) {
      if (has_holes) along.fill_holes();
      cells *= std::ssize(along.values);
    }
    if (has_holes && (4 * count < cells || count < 2 * std::max(rows, columns))) {
      std::vector<std::string> names(count);
      for (Index i = 0; i < tuples_.size(); ++i)
        names[stations[i]] = fmt::format("{:.7g} {:.7g}", places_[0].numbers[i], places_[1].numbers[i]);
      return add_station_axis(stations, std::move(names));
    }
    for (std::size_t d = 0; d < ticks.size(); ++d) add_axis(std::move(places_[d]), std::move(ticks[d]));
  }

  void add_named_stations(std::span<const Labels> labels) {
    const std::vector<Index> stations = ranks_by(tuples_.size(), [&](Index a, Index b) {
      for (const Labels& column : labels) {
        if (column.of_tuple[a] != column.of_tuple[b]) return column.of_tuple[a] < column.of_tuple[b];
      }
      return false;
    });
    std::vector<std::string> names(std::ranges::max(stations) + 1);
    for (std::size_t c = 0; c < labels.size(); ++c) {
      Coordinate part{.name = roles_.stations[c], .dimension = station_dimension};
      part.texts.resize(names.size());
      for (Index i = 0; i < tuples_.size(); ++i)
        part.texts[stations[i]] = labels[c].names[labels[c].of_tuple[i]];
      for (std::size_t s = 0; s < names.size(); ++s) names[s] += (c > 0 ? " " : "") + part.texts[s];
      // Several columns are also kept apart, under names that an attribute can list.
      std::ranges::replace_if(
          part.name, [](char letter) { return letter == ' ' || letter == '/'; }, '_');
      if (is_one_of(part.name, {station_dimension, "station_name"})) part.name += "_part";
      if (labels.size() > 1) points_.coordinates.push_back(std::move(part));
    }
    add_station_axis(stations, std::move(names));
  }

  /// Of a station's several places, the southernmost and westernmost is taken, whatever the rows' order.
  void add_station_axis(std::span<const Index> stations, std::vector<std::string> names) {
    add_entries(std::ssize(names), stations);
    for (Coordinate& place : places_) {
      std::vector<double> degrees(names.size(), NAN);
      for (Index i = 0; i < tuples_.size(); ++i) {
        double& known = degrees[stations[i]];
        if (std::abs(known - place.numbers[i]) > 1e-4) points_.moved_station = names[stations[i]];
        known = std::fmin(known, place.numbers[i]);
      }
      place.numbers = std::move(degrees);
      points_.coordinates.push_back(std::move(place));
    }
    points_.add_stations(std::move(names));
  }

  const Numbering& tuples_;
  const ColumnRoles& roles_;
  std::vector<std::string> columns_;
  bool merges_spellings_;
  std::vector<Coordinate> places_;
  TablePoints points_;
};

}  // namespace

Shape TablePoints::shape() const {
  Shape lengths;
  for (const Dimension& axis : axes) lengths.push_back(axis.length);
  return lengths;
}

std::string TablePoints::describe(Index point) const {
  std::vector<std::string> parts(axes.size());
  for (Index d = std::ssize(axes) - 1; d >= 0; point /= axes[d--].length) {
    const Index entry = point % axes[d].length;
    // An axis's last coordinate names its entries.
    for (const Coordinate& along : coordinates) {
      if (along.dimension != axes[d].name) continue;
      parts[d] = along.texts.empty() ? fmt::format("{} {:.7g}", along.dimension, along.numbers[entry])
                                     : fmt::format("{} '{}'", along.dimension, along.texts[entry]);
    }
  }
  return join(parts);
}

void TablePoints::add_stations(std::vector<std::string> names) {
  refuse_split_accents(names);
  has_stations = true;
  axes.push_back({station_dimension, std::ssize(names)});
  coordinates.push_back({.name = "station_name", .dimension = station_dimension, .texts = std::move(names)});
  coordinates.back().attributes.set("cf_role", "timeseries_id");
}

TablePoints interpret_points(const Numbering& tuples, const ColumnRoles& roles, bool merges_spellings) {
  return PointsBuilder(tuples, roles, merges_spellings).build();
}

bool lies_in_box(std::string_view tuple, const ColumnRoles& roles, const spec::Input& input) {
  Index column = std::ssize(roles.axes) + std::ssize(roles.stations);
  // A station's place may stand in only some of its rows, or differ between them.
  if (!roles.stations.empty()) return true;
  const auto is_within = [&](const std::string& name, Degrees kind, const auto& range) {
    if (name.empty()) return true;
    const auto degrees = degrees_of(Key(tuple, column++), kind);
    return !range || !degrees || !std::isfinite(*degrees) || range->contains(*degrees);
  };
  return is_within(roles.latitude, Degrees::latitude, input.latitude) &&
         is_within(roles.longitude, Degrees::longitude, input.longitude);
}

}  // namespace eofkit::dataset
