#include "io/formats/grib/periods.hpp"

namespace eofkit::io::grib {
namespace {

constexpr Index seconds_per_hour = 3600;

/// The shortest and the longest period. Months and years count as equal, unless periods start together.
std::optional<std::pair<Index, Index>> unequal_periods(std::span<const Map> maps,
                                                       bool is_cumulative = false) {
  const auto [shortest, longest] =
      std::ranges::minmax(maps, {}, [](const Map& map) { return map.period.size(); });
  const Index least = shortest.period.size();
  const Index most = longest.period.size();
  constexpr Index day = 24 * seconds_per_hour;
  if (least == most || (!is_cumulative && least >= 27 * day && most - least <= 3 * day)) return std::nullopt;
  return std::pair(least, most);
}

std::string in_hours(std::pair<Index, Index> lengths) {
  return fmt::format("from {:g} to {:g} hours", real(lengths.first) / seconds_per_hour,
                     real(lengths.second) / seconds_per_hour);
}

/// Gives each map the one before it of those that start together, and says whether any start together.
bool link_earlier(const Inventory& inventory, std::vector<Map>& maps) {
  const auto chain_of = [&](const Map& map) {
    const Record& record = inventory.records[map.record];
    const Description& description = inventory.description_of(record);
    return std::tuple(description.layer, description.member, record.reference, map.period.begin);
  };
  std::ranges::stable_sort(maps, {},
                           [&](const Map& map) { return std::pair(chain_of(map), map.period.end); });
  bool is_cumulative = false;
  for (std::size_t i = 1; i < maps.size(); ++i) {
    const Map& before = maps[i - 1];
    if (chain_of(before) != chain_of(maps[i]) || before.period.empty()) continue;
    maps[i].earlier = before.period == maps[i].period ? before.earlier : before.record;
    is_cumulative |= maps[i].earlier >= 0;
  }
  return is_cumulative;
}

Error unchosen(Process process, std::pair<Index, Index> lengths, bool has_options) {
  const std::string cause = fmt::format(
      "holds {} over periods {}, as when they restart with each forecast, and the modes would show that",
      process == Process::sum    ? "accumulations"
      : process == Process::mean ? "means"
                                 : "statistics",
      in_hours(lengths));
  if (!has_options) return input_error("{}. Take them apart first, with `eofkit rechunk`.", cause);
  if (process == Process::other)
    return input_error(
        "{}. Choose one step with <grib step=N>, or take them as they are with <accumulations keep>.", cause);
  return input_error(
      "{}. Choose <accumulations difference> for the {} since the step before, {}<grib step=N> for one step "
      "of each "
      "forecast, or <accumulations keep> for the values as they are.",
      cause, process == Process::sum ? "amount" : "mean",
      process == Process::sum ? phrase("<accumulations rate> for that per second, ") : "");
}

/// A download may begin within a forecast, as one of ERA5-Land does at midnight. Its first sums then have no
/// step before them, and are left out if all the others are equally long.
void drop_late_start(const Inventory& inventory, std::vector<Map>& maps) {
  if (!unequal_periods(maps)) return;
  const Index first = std::ranges::min(maps, {}, [](const Map& map) { return map.period.end; }).period.end;
  std::vector<Map> later;
  std::ranges::copy_if(maps, std::back_inserter(later),
                       [&](const Map& map) { return map.period.end > first; });
  const auto is_whole_sum = [&](const Map& map) {
    return map.period == inventory.records[map.record].period;
  };
  if (later.empty() || unequal_periods(later) || std::ranges::all_of(later, is_whole_sum)) return;
  const Index step = later[0].period.size();
  std::erase_if(maps, [&](const Map& map) { return map.period.end == first && map.period.size() > step; });
}

/// Leaves out the empty periods at the starts of forecasts.
void take_differences(const Inventory& inventory, Process process, Maps& maps) {
  std::erase_if(maps.items, [](const Map& map) { return map.period.empty(); });
  for (Map& map : maps.items) {
    const double whole = real(map.period.size());
    if (map.earlier >= 0) map.period.begin = inventory.records[map.earlier].period.end;
    const double own = real(map.period.size());
    map.weight = process == Process::mean ? whole / own : maps.is_per_second ? 1 / own : 1;
    map.earlier_weight = process == Process::mean ? (whole - own) / own : map.weight;
  }
  if (process == Process::sum && !maps.is_per_second) drop_late_start(inventory, maps.items);
  const auto lengths = unequal_periods(maps.items);
  if (lengths && process == Process::sum && !maps.is_per_second)
    throw input_error(
        "has steps {} apart, so the amounts between them cannot be compared. Choose <accumulations rate>, or "
        "evenly spaced steps, as in <grib step=6/12/18>.",
        in_hours(*lengths));
}

}  // namespace

Maps maps_of(const Inventory& inventory, const Records& records, const Choices& choices) {
  Maps maps;
  for (const Index record : records) maps.items.push_back({record, inventory.records[record].period});
  if (std::ranges::all_of(maps.items, [](const Map& map) { return map.period.empty(); })) return maps;

  const auto has_period = [&](Index record) { return !inventory.records[record].period.empty(); };
  const Process process =
      inventory.description_of(inventory.records[*std::ranges::find_if(records, has_period)]).process;
  const bool is_cumulative = link_earlier(inventory, maps.items);
  const auto lengths = unequal_periods(maps.items, is_cumulative);
  const bool differences = process != Process::other && (choices.accumulations == Accumulations::difference ||
                                                         choices.accumulations == Accumulations::rate);
  // Means over unequal periods that follow one another are all rates.
  const bool is_misleading = lengths && (is_cumulative || process == Process::sum);
  if (is_misleading && !differences && choices.accumulations != Accumulations::keep)
    throw unchosen(process, *lengths, choices.has_options);
  maps.has_periods = differences || !is_misleading;
  maps.is_per_second = process == Process::sum && choices.accumulations == Accumulations::rate;
  if (differences) {
    take_differences(inventory, process, maps);
  } else {
    for (Map& map : maps.items) map.earlier = -1;
  }
  return maps;
}

}  // namespace eofkit::io::grib
