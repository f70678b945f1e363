// Series at stations that do not share their times (CF section 9.3): contiguous ragged, indexed ragged and
// incomplete arrays. The observations are scanned in blocks, and only the blocks that a read needs are read
// again.

#include <cmath>
#include <numeric>

#include "cf/axes.hpp"
#include "core/text.hpp"
#include "dataset/views/adaptors.hpp"
#include "dataset/views/values.hpp"
#include "io/limits.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index most_observations = 4'000'000'000;
constexpr Index block_observations = 64 * kibibyte;
constexpr Index most_levels = 2000;
constexpr Index largest_tile_values = 2 * mebibyte;

/// Where and when each observation was made.
class Observations {
 public:
  /// `link` is null for an incomplete array, where `time` has the stations as one of its two dimensions.
  Observations(const View& view, const Variable& time, const Variable* link, Index station_axis,
               Index stations);

  [[nodiscard]] const std::vector<double>& times() const { return times_; }
  /// The extents, as stations × times, of a tile that makes good use of the blocks that it reads.
  [[nodiscard]] Shape tile() const;

  /// A third range of `box` is along the source's dimension `level_axis`, which the observations share.
  template <class Value>
  void read(std::optional<Index> level_axis, const io::Array& source, const Box& box, std::span<Value> values,
            io::Workspace& workspace) const;

 private:
  struct Extent {
    Range stations;
    double first_time = HUGE_VAL;
    double last_time = -HUGE_VAL;
  };

  /// Calls `visit(position in the block, station, time)` for each observation that has both.
  void for_each(Index block, const std::function<void(Index, Index, double)>& visit) const;
  [[nodiscard]] Index step_of(double time) const { return count_below(times_, time); }
  [[nodiscard]] Box box_of(const Extent& extent) const {
    return {extent.stations, {step_of(extent.first_time), step_of(extent.last_time) + 1}};
  }

  Variable time_;
  std::shared_ptr<const io::Array> time_array_;
  Variable index_;  ///< If indexed.
  std::shared_ptr<const io::Array> index_array_;
  std::vector<double> ends_;  ///< If contiguous: where each station's observations end.
  Index station_axis_;
  Index stations_;
  BlockGrid blocks_;
  std::vector<Extent> extents_;  ///< Of each block.
  std::vector<double> times_;    ///< Distinct and ascending.
};

Observations::Observations(const View& view, const Variable& time, const Variable* link, Index station_axis,
                           Index stations)
    : time_(time),
      time_array_(view.open(time.name)),
      station_axis_(station_axis),
      stations_(stations),
      blocks_(BlockGrid::of_size(time.shape, time.filtered ? time.chunks : Shape(time.rank(), 1),
                                 block_observations)) {
  about(time.name, [&] { io::check_count(volume(time.shape), most_observations, "observation"); });
  if (link != nullptr && link->dimensions == time.dimensions) {
    index_ = *link;
    index_array_ = view.open(link->name);
  } else if (link != nullptr) {
    ends_ = view.values(*link);
    for (double& count : ends_) count = std::isnan(count) ? 0 : count;
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    if (ends_.empty() || !std::ranges::is_sorted(ends_) || ends_.front() < 0 ||
        ends_.back() > real(time.shape[0])) {
      throw input_error("the counts in {} do not fit the {} of the file. Correct them.", link->name,
                        counted(time.shape[0], "observation"));
    }
  }
  std::size_t distinct = 0;
  for (Index block = 0; block < blocks_.count(); ++block) {
    Extent& extent = extents_.emplace_back(Extent{.stations = {stations, 0}});
    for_each(block, [&](Index /*position*/, Index station, double when) {
      extent = {{std::min(extent.stations.begin, station), std::max(extent.stations.end, station + 1)},
                std::min(extent.first_time, when),
                std::max(extent.last_time, when)};
      times_.push_back(when);
    });
    if (times_.size() < 2 * distinct && block + 1 < blocks_.count()) continue;  // Keeps the sorting n log n.
    times_ = sorted_distinct(std::move(times_));
    distinct = times_.size();
  }
}

void Observations::for_each(Index block, const std::function<void(Index, Index, double)>& visit) const {
  const Box box = blocks_.box(block);
  const std::vector<double> times = read_values(*time_array_, time_, box);
  const std::vector<double> indices =
      index_array_ ? read_values(*index_array_, index_, box) : std::vector<double>();
  const Index stride = strides_of(shape_of(box))[station_axis_];
  for (Index i = 0; i < std::ssize(times); ++i) {
    const Index place = box[station_axis_].begin + i / stride % box[station_axis_].size();
    const double station = index_array_ ? indices[i]
                           : ends_.empty()
                               ? real(place)
                               : real(std::ranges::upper_bound(ends_, real(place)) - ends_.begin());
    const bool is_known = station >= 0 && station < real(stations_);
    if (index_array_ && !is_known && !std::isnan(station)) {
      throw input_error("{} names the station {:g}, but the stations are 0 to {}. CF counts them from 0.",
                        index_.name, station, stations_ - 1);
    }
    if (is_known && !std::isnan(times[i])) visit(i, static_cast<Index>(station), times[i]);
  }
}

Shape Observations::tile() const {
  Shape widest = {1, 1};
  for (const Extent& extent : extents_) {
    const Shape shape = shape_of(box_of(extent));
    widest = {std::max(widest[0], shape[0]), std::max(widest[1], shape[1])};
  }
  return BlockGrid::of_size(widest, largest_tile_values).block();
}

template <class Value>
void Observations::read(std::optional<Index> level_axis, const io::Array& source, const Box& box,
                        std::span<Value> values, io::Workspace& workspace) const {
  std::ranges::fill(values, NAN);
  std::vector<Value> stored;
  for (Index block = 0; block < std::ssize(extents_); ++block) {
    if (volume(intersect({box[0], box[1]}, box_of(extents_[block]))) == 0) continue;
    const Box part = level_axis ? with(blocks_.box(block), *level_axis, box[2]) : blocks_.box(block);
    const Index levels = level_axis ? box[2].size() : 1;
    const Index line = level_axis ? strides_of(shape_of(part))[*level_axis] : 1;
    stored.resize(volume(part));
    source.read(part, std::span(stored), workspace);
    for_each(block, [&](Index position, Index station, double time) {
      const Index step = box[0].contains(station) ? step_of(time) : -1;
      for (Index level = 0; level < levels && box[1].contains(step); ++level) {
        const Value found = stored[(position / line * levels + level) * line + position % line];
        Value& value =
            values[((station - box[0].begin) * box[1].size() + step - box[1].begin) * levels + level];
        if (std::isnan(found)) continue;
        if (!std::isnan(value) && value != found) {
          throw input_error(
              "station {} (from 0) has two different values at {} = {}. Keep one of them, or one depth.",
              station, time_.name, time);
        }
        value = found;
      }
    });
  }
}

/// The coordinate of the field's observations one by one: that which it names, or else any that passes. It
/// has `rank` of the field's dimensions, in their order.
const Variable* of_observations(const Schema& schema, const Variable& field, Index rank,
                                bool (*passes)(const Variable&)) {
  const auto fits = [&](const Variable& other) {
    Variable shared = field;
    for (Index d = field.rank() - 1; d >= 0; --d) {
      if (!other.axis_of(field.dimensions[d])) shared = without_axis(shared, d);
    }
    return &other != &field && other.has_numbers(rank) && other.dimensions == shared.dimensions &&
           other.shape == shared.shape && passes(other);
  };
  const Variable* named = first_variable(cf::coordinates_of(schema, field, {"time"}), fits);
  return named != nullptr || rank > 1 ? named : schema.find_if(fits);
}

bool is_time(const Variable& variable) {
  return cf::has_time_units(variable) || base_name(variable.name) == "time";
}

/// A variable whose first dimension is the stations.
const Variable* along_stations(const Schema& schema, const Variable& times, const Variable* link) {
  if (link != nullptr && link->dimensions != times.dimensions) return link;
  return schema.find_if([&](const Variable& variable) {
    if (variable.rank() == 0) return false;
    if (link != nullptr)
      return base_name(variable.dimensions[0]) == link->attributes.text("instance_dimension");
    return times.axis_of(variable.dimensions[0]) &&
           (variable.attributes.text("cf_role") == "timeseries_id" ||
            (variable.rank() == 1 && cf::role_of(variable).role == cf::Role::latitude));
  });
}

/// Presents the field as `owners` × the distinct values of `along` × any levels that it has. Returns the
/// second length.
Index lay_out(View& view, Variable variable, const Variable& along, const Variable* link,
              const Variable& owners) {
  const Index owner_axis = along.axis_of(owners.dimensions[0]).value_or(0);
  const std::string observation_dimension = along.dimensions[link == nullptr ? 1 - owner_axis : 0];
  const auto observations =
      std::make_shared<const Observations>(view, along, link, owner_axis, owners.shape[0]);
  Variable axis = decoded(along);
  axis.dimensions = {axis.name};
  axis.shape = {std::ssize(observations->times())};
  axis.chunks = {};
  std::optional<Index> level_axis;
  for (Index d = 0; d < variable.rank(); ++d) {
    if (!along.axis_of(variable.dimensions[d])) level_axis = d;
  }
  const Variable stored = variable;
  variable.dimensions = {owners.dimensions[0], axis.name};
  variable.shape = {owners.shape[0], axis.shape[0]};
  variable.chunks = observations->tile();
  variable.filtered = true;
  if (level_axis) {
    variable.dimensions.push_back(stored.dimensions[*level_axis]);
    variable.shape.push_back(stored.shape[*level_axis]);
    variable.chunks.push_back(1);
  }
  const Opener open = derived(view.opener(variable.name), [observations, level_axis](auto&&... arguments) {
    observations->read(level_axis, arguments...);
  });
  view.remove_if([&](const Variable& other) { return other.axis_of(observation_dimension).has_value(); });
  view.hold(std::move(axis), observations->times());
  view.put(std::move(variable), open);
  return std::ssize(observations->times());
}

/// Soundings, whose values have a level each and share a time, become profiles × distinct levels.
void align_profiles(View& view, const std::string& field) {
  const Schema& schema = view.schema();
  const Variable& variable = view[field];
  const Variable* link = variable.rank() == 1 ? cf::ragged_link(schema, variable.dimensions[0]) : nullptr;
  if (link == nullptr || lower(schema.attributes.text("featureType")) != "timeseriesprofile") return;
  const Variable* levels = of_observations(schema, variable, 1, [](const Variable& other) {
    return cf::role_of(other).role == cf::Role::vertical;
  });
  const Variable* profiles = levels == nullptr ? nullptr : along_stations(schema, *levels, link);
  if (profiles == nullptr)
    throw input_error("{} is a ragged array of profiles with no level for each value. Add that variable.",
                      field);
  if (const Index count = lay_out(view, variable, *levels, link, *profiles); count > most_levels)
    throw input_error(
        "its profiles have {} different levels, and the limit is {}. Interpolate them to common levels "
        "first.",
        count, most_levels);
}

}  // namespace

void align_stations(View& view, const std::string& field, Remarks& remarks) {
  align_profiles(view, field);
  const Schema& schema = view.schema();
  const Variable variable = view[field];
  const Variable* link = nullptr;
  for (Index d = 0; d < variable.rank() && variable.rank() <= 2 && link == nullptr; ++d)
    link = cf::ragged_link(schema, variable.dimensions[d]);
  if (link == nullptr &&
      !((variable.rank() == 2 || variable.rank() == 3) && cf::holds_stations(schema, variable)))
    return;
  const Variable* times = of_observations(schema, variable, link == nullptr ? 2 : 1, is_time);
  const Variable* stations = times == nullptr ? nullptr : along_stations(schema, *times, link);
  if (link == nullptr && stations == nullptr) return;
  const std::string feature = schema.attributes.text("featureType");
  if (!is_one_of(lower(feature), {"", "timeseries", "timeseriesprofile"})) {
    throw input_error("it holds {} data, and EOFs need series at fixed places. Grid the data first.",
                      feature);
  }
  if (stations == nullptr) {
    throw input_error("{} is a ragged array with no {}. Add that variable.", field,
                      times == nullptr ? "time for each observation" : "variable along its stations");
  }
  const Index count = stations->shape[0];
  const Index steps = lay_out(view, variable, *times, link, *stations);
  remarks.push_back(fmt::format("The observations of {} are laid out as {} by {}.", field,
                                counted(count, "station"), counted(steps, "distinct time")));
}

}  // namespace eofkit::dataset
