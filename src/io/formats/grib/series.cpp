#include "io/formats/grib/series.hpp"

#include <set>

#include "core/text.hpp"
#include "io/formats/grib/grids/geometry.hpp"

namespace eofkit::io::grib {
namespace {

using Clash = std::optional<std::pair<Index, Index>>;

/// Builds one series, or finds what stands in its way.
class Arranger {
 public:
  Arranger(const Inventory& inventory, const Choices& choices, Records records)
      : inventory_(inventory), choices_(choices), records_(std::move(records)) {}

  Series run(const std::string& name) && {
    series_.name = name;
    series_.first = records_.front();
    try {
      check_kinds();
      series_.maps = maps_of(inventory_, records_, choices_);
      records_.clear();
      for (const Map& map : series_.maps.items) records_.push_back(map.record);
      find_axes();
      place_maps();
    } catch (const Error& error) {
      series_.problem = fmt::format("{} {}", name, error.draft());
      series_.maps = {};
      find_axes();
    }
    return std::move(series_);
  }

 private:
  using Slot = std::tuple<Index, Index, std::array<double, 2>>;
  using Differ = std::function<bool(const Record&, const Record&)>;

  [[nodiscard]] Slot slot_of(Index record) const {
    const Description& description = inventory_.description_of(inventory_.records[record]);
    return {inventory_.records[record].period.end, std::max<Index>(0, description.member), description.layer};
  }

  void require_alike(std::string_view kinds, const Differ& differ) const {
    const auto clash_in = [&](const Records& records) -> Clash {
      const Record& first = inventory_.records[records.front()];
      const auto other = std::ranges::find_if(records, [&](Index record) {
        return inventory_.records[record].description != first.description &&
               differ(first, inventory_.records[record]);
      });
      return other == records.end() ? Clash() : std::pair(records.front(), *other);
    };
    if (const Clash clash = clash_in(records_))
      throw input_error(
          "has {}. {}", kinds,
          advice(
              inventory_, records_, *clash, [&](const Records& some) { return !clash_in(some); }, choices_));
  }

  void check_kinds() const {
    const auto differ_in = [&](const std::string& key) {
      return [this, key](const Record& a, const Record& b) {
        return inventory_.text(a, key) != inventory_.text(b, key);
      };
    };
    const auto member_of = [&](const Record& record) { return inventory_.description_of(record).member; };
    require_alike("several level types", differ_in("typeOfLevel"));
    require_alike("several step types", differ_in("stepType"));
    require_alike("several grids", [&](const Record& a, const Record& b) {
      return !is_same_grid(inventory_.grid_of(a), inventory_.grid_of(b));
    });
    require_alike("several units", differ_in("units"));
    // Some centres call every field member 0.
    if (std::ranges::any_of(records_,
                            [&](Index record) { return member_of(inventory_.records[record]) > 0; }))
      require_alike(
          "members of an ensemble, and fields that are none",
          [&](const Record& a, const Record& b) { return (member_of(a) < 0) != (member_of(b) < 0); });
    for (const Index record : records_) {
      if (!inventory_.records[record].is_dated)
        throw input_error("has no valid time in {}. Give it a date and a step with grib_set.",
                          place_of(record));
    }
  }

  void find_axes() {
    std::set<Index> times;
    std::set<Index> members;
    std::set<std::array<double, 2>> layers;
    for (const Index record : records_) {
      const auto [time, member, layer] = slot_of(record);
      times.insert(time);
      members.insert(member);
      layers.insert(layer);
    }
    series_.times.assign(times.begin(), times.end());
    series_.members.assign(members.begin(), members.end());
    series_.layers.assign(layers.begin(), layers.end());
  }

  /// Of maps with one place, that of the earlier forecast comes first, and then that of the earlier file.
  void place_maps() {
    std::vector<Map>& maps = series_.maps.items;
    (void)series_.places();  // Checks that they can be counted.
    for (Map& map : maps) {
      const auto [time, member, layer] = slot_of(map.record);
      map.place = (count_below(series_.times, time) * std::ssize(series_.members) +
                   count_below(series_.members, member)) *
                      std::ssize(series_.layers) +
                  count_below(series_.layers, layer);
    }
    std::ranges::sort(maps, {}, [&](const Map& map) {
      return std::tuple(map.place, inventory_.records[map.record].reference, map.record);
    });
    const auto share_a_place = [](const Map& a, const Map& b) { return a.place == b.place; };
    const auto repeat = std::ranges::adjacent_find(maps, share_a_place);
    if (repeat != maps.end() && choices_.overlap == Overlap::error)
      throw repeated(repeat[0].record, repeat[1].record);
    if (choices_.overlap == Overlap::last) {
      maps.erase(maps.begin(), std::unique(maps.rbegin(), maps.rend(), share_a_place).base());
    } else {
      maps.erase(std::unique(maps.begin(), maps.end(), share_a_place), maps.end());
    }
  }

  [[nodiscard]] Error repeated(Index first, Index second) const {
    const auto is_settled = [&](const Records& some) {
      std::vector<Slot> slots;
      for (const Index record : some) slots.push_back(slot_of(record));
      return sorted_distinct(std::move(slots)).size() == some.size();
    };
    const std::string choice = advice(inventory_, records_, {first, second}, is_settled, choices_);
    return input_error(
        "has two messages for one level and member at {}: {}, and {}. {}{}",
        describe_time(inventory_.records[first].period.end), place_of(first), place_of(second),
        choice.empty() ? "No usual key tells them apart; grib_compare shows if any does." : choice,
        choices_.has_options
            ? phrase(" Or let the earliest or the latest win, with <overlap first> or <overlap last>.")
            : "");
  }

  [[nodiscard]] std::string place_of(Index record) const {
    const Record& own = inventory_.records[record];
    return fmt::format("{} at byte {}", inventory_.files[own.file], own.message.begin);
  }

  const Inventory& inventory_;
  const Choices& choices_;
  Records records_;
  Series series_;
};

}  // namespace

const Map* Series::map_at(Index place) const {
  const auto found = std::ranges::lower_bound(maps.items, place, {}, &Map::place);
  return found != maps.items.end() && found->place == place ? &*found : nullptr;
}

std::string Series::describe_gaps() const {
  if (!problem.empty() || std::ssize(maps.items) == places()) return {};
  Index place = 0;
  while (map_at(place) != nullptr) ++place;
  const Index levels = std::ssize(layers);
  const Index count = std::ssize(members);
  return fmt::format("{} lacks {} of its {} messages, which count as gaps. The first is that of {}{}{}.",
                     name, places() - std::ssize(maps.items), places(),
                     describe_time(times[place / levels / count]),
                     count > 1 ? fmt::format(", member {}", members[place / levels % count]) : "",
                     levels > 1 ? fmt::format(", level {:g}", layers[place % levels][0]) : "");
}

std::vector<Series> arrange(const Inventory& inventory, const Choices& choices) {
  std::map<std::string, Records> by_name;
  std::vector<Records*> by_description(inventory.descriptions.size());
  for (Index i = 0; i < std::ssize(inventory.records); ++i) {
    Records*& own = by_description[inventory.records[i].description];
    if (own == nullptr) own = &by_name[variable_of(inventory, inventory.records[i])];
    own->push_back(i);
  }
  std::vector<std::tuple<Index, Index, std::string>> order;
  for (const auto& [name, records] : by_name) {
    const Record& first = inventory.records[records.front()];
    const auto chosen = std::ranges::find_if(
        choices.variables, [&](const std::string& one) { return is_called(inventory, first, one); });
    order.emplace_back(chosen - choices.variables.begin(), -std::ssize(records), name);
  }
  std::ranges::sort(order);
  std::vector<Series> all;
  all.reserve(order.size());
  for (const auto& [turn, size, name] : order)
    all.push_back(Arranger(inventory, choices, std::move(by_name[name])).run(name));
  return all;
}

}  // namespace eofkit::io::grib
