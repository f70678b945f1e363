#include "io/formats/grib/file.hpp"

#include <cmath>

#include "core/text.hpp"
#include "io/bytes/names.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/grib/scan.hpp"
#include "io/limits.hpp"

namespace eofkit::io {
namespace grib {
namespace {

/// In values. A server is asked for no less of a message.
constexpr Index smallest_request = 256 * kibibyte;

class ComputedArray final : public Array {
 public:
  ComputedArray(const Shape& shape, std::function<double(Index)> value_at)
      : strides_(strides_of(shape)), value_at_(std::move(value_at)) {}

  void read(const Box& box, Destination destination, Workspace& /*workspace*/) const override {
    std::visit(
        [&]<class Value>(std::span<Value> values) {
          auto next = values.begin();
          for_each_offset(box_offsets(box, strides_),
                          [&](Index at) { *next++ = static_cast<Value>(value_at_(at)); });
        },
        destination);
  }

 private:
  Shape strides_;
  std::function<double(Index)> value_at_;
};

/// float32 serves unless it would round away steps of the packing that matter beside the range.
ValueType type_for(const Inventory& inventory, const Series& series) {
  double magnitude = 0;
  double quantum = 0;
  double range = 0;
  for (const Map& map : series.maps.items) {
    const Packing& packing = inventory.records[map.record].packing;
    if (packing.bits > std::numeric_limits<float>::digits) return ValueType::float64;
    if (packing.bits == 0) continue;
    const double own = std::ldexp(packing.quantum(), packing.bits);
    magnitude =
        std::max(magnitude, std::abs(packing.reference) * std::pow(10.0, -packing.decimal_scale) + own);
    quantum = std::max(quantum, packing.quantum());
    range = std::max(range, own);
  }
  const bool is_held = magnitude < 1e37 && 0x1p-24 * magnitude <= std::max(quantum, 0x1p-20 * range);
  return is_held ? ValueType::float32 : ValueType::float64;
}

void describe(const Inventory& inventory, const Series& series, Variable& variable) {
  const Record& first = inventory.records[series.first];
  const auto copy = [&](const std::string& name, const char* key) {
    if (const std::string text = inventory.text(first, key); !is_one_of(text, {"", "unknown", "~"}))
      variable.attributes.set(name, text);
  };
  copy("long_name", "name");
  copy("units", "units");
  if (series.maps.is_per_second) {
    variable.attributes.set("units", std::string(trim(variable.attributes.text("units") + " s**-1")));
  } else {
    copy("standard_name", "cfName");
  }
  for (const char* key : {"shortName", "cfVarName", "paramId", "typeOfLevel", "stepType"})
    copy(std::string("GRIB_") + key, key);
  if (series.layers.size() == 1) copy("GRIB_level", "level");
  const Process process = inventory.description_of(first).process;
  if (series.maps.has_periods && (process == Process::sum || process == Process::mean))
    variable.attributes.set(
        "cell_methods", process == Process::sum && !series.maps.is_per_second ? "time: sum" : "time: mean");
  variable.attributes.set("_FillValue", variable.type, {NAN});
  if (!series.problem.empty()) variable.attributes.set(problem_attribute, series.problem);
}

std::shared_ptr<const File> open_alone(const std::shared_ptr<const ByteSource>& bytes) {
  Scanner scanner(usual_keys());
  scanner.scan(*bytes, 0);
  Journal silent;
  return std::make_shared<Collection>(join_findings({bytes->name()}, {std::move(scanner).take()}, silent),
                                      Choices(), [bytes](const std::string& /*name*/) { return bytes; });
}

}  // namespace

Collection::Collection(Inventory inventory, const Choices& choices, OpenBytes open)
    : inventory_(std::make_shared<const Inventory>(std::move(inventory))), open_(std::move(open)) {
  for (Series& series : arrange(*inventory_, choices)) {
    const bool is_chosen = std::ranges::any_of(choices.variables, [&](const std::string& name) {
      return is_called(*inventory_, inventory_->records[series.first], name);
    });
    const std::string gaps =
        is_chosen || (choices.variables.empty() && notices_.size() < 3) ? series.describe_gaps() : "";
    if (!gaps.empty()) notices_.push_back(gaps);
    add_series(std::move(series));
  }
}

void Collection::add_series(Series series) {
  const Record& first = inventory_->records[series.first];
  Variable variable{.dimensions = {"cell_0"}, .shape = {1}};
  try {
    variable = add_grid(inventory_->grid_of(first));
  } catch (const Error& error) {
    if (series.problem.empty()) series.problem = fmt::format("{} {}", series.name, error.draft());
  }
  const Shape map = variable.shape;
  const auto put_first = [&](const std::string& dimension, std::size_t length) {
    variable.dimensions.insert(variable.dimensions.begin(), dimension);
    variable.shape.insert(variable.shape.begin(), static_cast<Index>(length));
  };
  // One pressure level is still chosen with --level.
  if (const std::string type = inventory_->text(first, "typeOfLevel");
      series.layers.size() > 1 || type.starts_with("isobaric"))
    put_first(add_levels(series, type), series.layers.size());
  Variable members = coordinate("number", {}, {}, {{"standard_name", "realization"}}, {}).variable;
  members.type = ValueType::int32;
  if (series.members.size() > 1) {
    put_first(add_axis(members, {series.members.begin(), series.members.end()}), series.members.size());
  } else if (entries_.empty() && inventory_->description_of(first).member >= 0) {
    add({members, [member = real(series.members[0])](Index) { return member; }});
  }
  put_first(add_times(series), series.times.size());

  variable.name = series.name;
  if (is_one_of(series.name,
                {"time", "number", "level", "latitude", "longitude", "x", "y", "lat", "lon", "cell"}))
    variable.name += "_field";
  variable.type = type_for(*inventory_, series);
  variable.filtered = !is_plain(*inventory_, series);
  if (variable.filtered || is_url(inventory_->files[first.file])) {
    variable.chunks.assign(variable.shape.size() - map.size(), 1);
    append(variable.chunks, variable.filtered ? map : BlockGrid::of_size(map, smallest_request).block());
  }
  describe(*inventory_, series, variable);
  entries_[variable.name] = {std::make_shared<const Series>(std::move(series)), std::ssize(map)};
  schema_.variables.push_back(std::move(variable));
}

std::string Collection::add_axis(Variable like, std::vector<double> values, std::vector<double> bounds) {
  const auto [known, is_new] = axes_.try_emplace(
      {like.name + like.attributes.text("units") + like.attributes.text("long_name"), values, bounds});
  if (!is_new) return known->second;
  const std::string plain = like.name;
  for (int number = 2; coordinates_.contains(like.name); ++number)
    like.name = fmt::format("{}_{}", plain, number);
  const std::string& name = known->second = like.name;
  like.dimensions = {name};
  like.shape = {std::ssize(values)};
  const auto held = [](std::vector<double> numbers) {
    return [all = std::make_shared<const std::vector<double>>(std::move(numbers))](Index i) {
      return (*all)[i];
    };
  };
  if (!bounds.empty()) {
    like.attributes.set("bounds", name + "_bnds");
    add(coordinate(name + "_bnds", {name, "bnds"}, {like.shape[0], 2}, {}, held(std::move(bounds))));
  }
  add({std::move(like), held(std::move(values))});
  return name;
}

std::string Collection::add_times(const Series& series) {
  std::vector<double> times(series.times.begin(), series.times.end());
  std::vector<double> bounds;
  const Index maps_per_time = std::ssize(series.members) * std::ssize(series.layers);
  for (const Map& map : series.maps.items) {
    if (series.maps.has_periods && map.place / maps_per_time == std::ssize(bounds) / 2)
      bounds.insert(bounds.end(), {real(map.period.begin), real(map.period.end)});
  }
  constexpr double hour = 3600;
  const auto is_on_the_hour = [](double time) { return std::fmod(time, hour) == 0; };
  const bool counts_hours =
      std::ranges::all_of(times, is_on_the_hour) && std::ranges::all_of(bounds, is_on_the_hour);
  for (std::vector<double>* numbers : {&times, &bounds}) {
    for (double& number : *numbers) number /= counts_hours ? hour : 1;
  }
  const bool is_modern = series.times.front() >= time_of(1583, 1, 1, 0, 0, 0);
  return add_axis(coordinate("time", {}, {},
                             {{"standard_name", "time"},
                              {"units", counts_hours ? "hours since 1970-01-01" : "seconds since 1970-01-01"},
                              {"calendar", is_modern ? "standard" : "proleptic_gregorian"}},
                             {})
                      .variable,
                  std::move(times), std::move(bounds));
}

std::string Collection::add_levels(const Series& series, const std::string& type) {
  const auto is = [&](std::initializer_list<std::string_view> kinds) {
    return std::ranges::any_of(kinds, [&](std::string_view kind) { return type.starts_with(kind); });
  };
  const char* units = is({"isobaric", "pressureFromGround"}) ? "hPa"
                      : is({"heightAbove", "depthBelow"})    ? "m"
                      : is({"theta", "isothermal"})          ? "K"
                                                             : "";
  const bool rises = is({"heightAbove", "pressureFromGround", "theta", "potentialVorticity"});
  std::vector<double> centres;
  std::vector<double> bounds;
  for (const auto [first, second] : series.layers) {
    centres.push_back((first + second) / 2);
    bounds.insert(bounds.end(), {first, second});
  }
  if (std::ranges::any_of(series.layers, [](const auto& layer) { return layer[0] == layer[1]; }))
    bounds.clear();
  Variable levels =
      coordinate("level", {}, {},
                 {{"long_name", type}, {"units", units}, {"positive", rises ? "up" : "down"}, {"axis", "Z"}},
                 {})
          .variable;
  // Their numbers say nothing of their thickness.
  if (is({"hybrid", "generalVertical", "soilL", "snowL", "seaIceL", "oceanModel"})) {
    levels.attributes.set("standard_name", "model_level_number");
    bounds.clear();
  }
  return add_axis(std::move(levels), std::move(centres), std::move(bounds));
}

Variable Collection::add_grid(const Grid& grid) {
  for (const auto& [other, map] : maps_) {
    if (is_same_grid(grid, *other)) return map;
  }
  Geometry geometry = geometry_of(grid, maps_.empty() ? "" : fmt::format("_{}", maps_.size() + 1));
  for (Coordinate& one : geometry.coordinates) add(std::move(one));
  return maps_.emplace_back(&grid, std::move(geometry.map)).second;
}

void Collection::add(Coordinate coordinate) {
  coordinates_[coordinate.variable.name] = std::move(coordinate.value_at);
  schema_.variables.push_back(std::move(coordinate.variable));
}

std::unique_ptr<Array> Collection::open(const std::string& variable) const {
  const Shape& shape = schema_.variables[position_of(variable, schema_)].shape;
  if (const auto rule = coordinates_.find(variable); rule != coordinates_.end())
    return std::make_unique<ComputedArray>(shape, rule->second);
  const auto& [series, grid_rank] = entries_.at(variable);
  if (!series->problem.empty()) throw Error(ErrorKind::input, series->problem);
  return std::make_unique<SeriesArray>(inventory_, series, shape, grid_rank, open_);
}

}  // namespace grib

extern const Format grib_format = {"GRIB", ".grib .grb .grib1 .grb1 .grib2 .grb2", false, grib::is_grib,
                                   grib::open_alone};

}  // namespace eofkit::io
