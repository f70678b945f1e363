// Series at stations that do not share their times (CF section 9.3): contiguous ragged, indexed ragged and
// incomplete arrays. The observations are scanned in blocks, and only the blocks that a read needs are read
// again.

#include <cmath>
#include <numeric>

#include "cf/axes.hpp"
#include "cf/time_units.hpp"
#include "core/text.hpp"
#include "dataset/values.hpp"
#include "dataset/views/adaptors.hpp"
#include "storage/limits.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index most_observations = 4'000'000'000;
constexpr Index block_observations = 64 * kibibyte;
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

  template <class Value>
  void read(const storage::Array& source, const Box& box, std::span<Value> values,
            storage::Workspace& workspace) const;

 private:
  struct Extent {
    Range stations;
    double first_time = HUGE_VAL;
    double last_time = -HUGE_VAL;
  };

  /// Calls `visit(position in the block, station, time)` for each observation that has both.
  void for_each(Index block, const std::function<void(Index, Index, double)>& visit) const;
  [[nodiscard]] Index step_of(double time) const {
    return std::ranges::lower_bound(times_, time) - times_.begin();
  }
  [[nodiscard]] Box box_of(const Extent& extent) const {
    return {extent.stations, {step_of(extent.first_time), step_of(extent.last_time) + 1}};
  }

  Variable time_;
  std::shared_ptr<const storage::Array> time_array_;
  Variable index_;  ///< If indexed.
  std::shared_ptr<const storage::Array> index_array_;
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
  about(time.name, [&] { storage::check_count(volume(time.shape), most_observations, "observation"); });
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
    std::ranges::sort(times_);
    times_.erase(std::unique(times_.begin(), times_.end()), times_.end());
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
void Observations::read(const storage::Array& source, const Box& box, std::span<Value> values,
                        storage::Workspace& workspace) const {
  std::ranges::fill(values, NAN);
  std::vector<Value> stored;
  for (Index block = 0; block < std::ssize(extents_); ++block) {
    if (volume(intersect(box, box_of(extents_[block]))) == 0) continue;
    stored.resize(volume(blocks_.box(block)));
    source.read(blocks_.box(block), std::span(stored), workspace);
    for_each(block, [&](Index position, Index station, double time) {
      const Index step = box[0].contains(station) ? step_of(time) : -1;
      if (!box[1].contains(step) || std::isnan(stored[position])) return;
      Value& value = values[(station - box[0].begin) * box[1].size() + step - box[1].begin];
      if (!std::isnan(value) && value != stored[position]) {
        throw input_error(
            "station {} (from 0) has two different values at {} = {}. Keep one of them, or one depth.",
            station, time_.name, time);
      }
      value = stored[position];
    });
  }
}

/// The times of the field's values one by one: those that it names, or else any.
const Variable* observation_times(const Schema& schema, const Variable& field) {
  std::vector<const Variable*> candidates = cf::referenced(schema, field, "coordinates");
  if (const Variable* usual = schema.resolve("time", field)) candidates.push_back(usual);
  if (field.rank() == 1) {
    for (const Variable& variable : schema.variables) candidates.push_back(&variable);
  }
  const auto found = std::ranges::find_if(candidates, [&](const Variable* time) {
    return time != &field && time->dimensions == field.dimensions && time->shape == field.shape &&
           is_numeric(time->type) &&
           (cf::TimeUnits::resembles(time->attributes.text("units")) || base_name(time->name) == "time");
  });
  return found == candidates.end() ? nullptr : *found;
}

/// A variable whose first dimension is the stations.
const Variable* along_stations(const Schema& schema, const Variable& field, const Variable* link) {
  if (link != nullptr && link->dimensions != field.dimensions) return link;
  const auto found = std::ranges::find_if(schema.variables, [&](const Variable& variable) {
    if (variable.rank() == 0) return false;
    if (link != nullptr)
      return base_name(variable.dimensions[0]) == link->attributes.text("instance_dimension");
    return field.axis_of(variable.dimensions[0]) &&
           (variable.attributes.text("cf_role") == "timeseries_id" ||
            (variable.rank() == 1 && cf::role_of(variable).role == cf::Role::latitude));
  });
  return found == schema.variables.end() ? nullptr : &*found;
}

}  // namespace

void align_stations(View& view, const std::string& field, Remarks& remarks) {
  const Schema& schema = view.schema();
  Variable variable = view[field];
  const Variable* link = variable.rank() == 1 ? cf::ragged_link(schema, variable.dimensions[0]) : nullptr;
  if (link == nullptr && !(variable.rank() == 2 && cf::holds_stations(schema, variable))) return;
  const Variable* times = observation_times(schema, variable);
  const Variable* stations = along_stations(schema, variable, link);
  if (link == nullptr && (times == nullptr || stations == nullptr)) return;
  const std::string feature = schema.attributes.text("featureType");
  if (!is_one_of(lower(feature), {"", "timeseries"})) {
    throw input_error("it holds {} data, and EOFs need series at fixed places. Grid the data first.",
                      feature);
  }
  if (times == nullptr || stations == nullptr) {
    throw input_error("{} is a ragged array with no {}. Add that variable.", field,
                      times == nullptr ? "time for each observation" : "variable along its stations");
  }

  const std::string station_dimension = stations->dimensions[0];
  const Index station_axis = variable.axis_of(station_dimension).value_or(0);
  const std::string observation_dimension = variable.dimensions[link == nullptr ? 1 - station_axis : 0];
  const auto observations =
      std::make_shared<const Observations>(view, *times, link, station_axis, stations->shape[0]);
  Variable time = decoded(*times);
  time.dimensions = {time.name};
  time.shape = {std::ssize(observations->times())};
  time.chunks = {};
  variable.dimensions = {station_dimension, time.name};
  variable.shape = {stations->shape[0], time.shape[0]};
  variable.chunks = observations->tile();
  variable.filtered = true;
  remarks.push_back(fmt::format("The observations of {} are laid out as {} by {}.", field,
                                counted(variable.shape[0], "station"),
                                counted(time.shape[0], "distinct time")));

  const Opener open =
      derived(view.opener(field), [observations](auto&&... arguments) { observations->read(arguments...); });
  view.remove_if([&](const Variable& other) { return other.axis_of(observation_dimension).has_value(); });
  view.hold(std::move(time), observations->times());
  view.put(std::move(variable), open);
}

}  // namespace eofkit::dataset
