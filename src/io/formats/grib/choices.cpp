#include "io/formats/grib/choices.hpp"

#include <cmath>

#include "core/text.hpp"

namespace eofkit::io::grib {
namespace {

/// Numbers come in their order.
using ByValue = std::map<std::pair<double, std::string>, Records>;

ByValue by_value(const Inventory& inventory, const Records& records, const std::string& key) {
  ByValue groups;
  for (const Index record : records) {
    std::string text = inventory.text(inventory.records[record], key);
    const double number = parse_number(text).value_or(0);
    groups[{std::isfinite(number) ? number : 0, std::move(text)}].push_back(record);
  }
  return groups;
}

/// The first few and the last.
std::string abridged(std::vector<std::string> items, std::size_t most) {
  if (items.size() > most) {
    items.erase(items.begin() + static_cast<Index>(most) - 1, items.end() - 1);
    items[most - 2] = "...";
  }
  return join(items);
}

bool is_among(const std::string& text, const std::vector<std::string>& values) {
  return std::ranges::any_of(with(split(text, "/"), 0, text), [&](const std::string& own) {
    return std::ranges::any_of(values, [&](const std::string& value) {
      return own == value || (parse_number(own) && parse_number(own) == parse_number(value));
    });
  });
}

Error none_left(const Inventory& inventory, const Records& before, const std::string& subject,
                const Condition& condition) {
  std::vector<std::string> values;
  for (const auto& [value, records] : by_value(inventory, before, key_of(condition))) {
    if (!value.second.empty()) values.push_back(value.second);
  }
  return input_error("<grib {}={}> keeps no message{}. {}", condition.first, condition.second, subject,
                     values.empty() ? "None has that key: grib_dump lists those that there are."
                                    : fmt::format("Those that are left have {} {}.", key_of(condition),
                                                  abridged(values, 40)));
}

/// "KEY=a, KEY=b", as options or as what grib_copy takes.
std::string spelt_choices(const std::string& key, const ByValue& groups, bool has_options) {
  std::vector<std::string> words;
  for (const auto& [value, records] : groups) {
    const std::vector<std::string> spellings = split(value.second, "/");
    if (spellings.empty()) continue;
    words.push_back(has_options ? phrase("<grib {}={}>", key, spellings[0]) : key + "=" + spellings[0]);
  }
  return abridged(words, 12);
}

}  // namespace

std::string key_of(const Condition& condition) {
  return condition.first.substr(0, condition.first.find_last_not_of('!') + 1);
}

std::string variable_of(const Inventory& inventory, const Record& record) {
  const auto text = [&](const char* key) { return inventory.text(record, key); };
  for (std::string name : {text("cfVarName"), text("shortName")}) {
    std::ranges::replace(name, '/', '_');
    if (!is_one_of(name, {"", "unknown", "~"}) && name != "p" + text("paramId")) return name;
  }
  return text("edition") == "1" ? fmt::format("var{}_{}", text("table2Version"), text("indicatorOfParameter"))
                                : fmt::format("var{}_{}_{}", text("discipline"), text("parameterCategory"),
                                              text("parameterNumber"));
}

bool is_called(const Inventory& inventory, const Record& record, const std::string& name) {
  return variable_of(inventory, record) == name || inventory.text(record, "shortName") == name ||
         inventory.text(record, "cfVarName") == name;
}

void keep_chosen(Inventory& inventory, std::span<const Condition> conditions,
                 std::span<const std::string> variables) {
  std::vector<Condition> joined;
  for (const auto& [key, value] : conditions) {
    const auto same = std::ranges::find(joined, key, &Condition::first);
    if (same == joined.end()) {
      joined.emplace_back(key, value);
    } else {
      same->second += "/" + value;
    }
  }
  for (const Condition& condition : joined) {
    const std::string key = key_of(condition);
    const std::vector<std::string> values = with(split(condition.second, "/"), 0, condition.second);
    std::vector<bool> is_kept;
    for (const Record& record : inventory.records)
      is_kept.push_back(is_among(inventory.text(record, key), values) == (key == condition.first));
    const auto check = [&](const Records& before, const std::string& subject) {
      if (!before.empty() && std::ranges::none_of(before, [&](Index record) { return is_kept[record]; }))
        throw none_left(inventory, before, subject, condition);
    };
    const Records all = offsets_of({0, std::ssize(inventory.records)});
    for (const std::string& name : variables) {
      Records own;
      std::ranges::copy_if(all, std::back_inserter(own), [&](Index record) {
        return is_called(inventory, inventory.records[record], name);
      });
      check(own, " of " + name);
    }
    check(all, "");
    keep_flagged(inventory.records, is_kept);
  }
}

std::string advice(const Inventory& inventory, const Records& records, std::pair<Index, Index> clash,
                   const std::function<bool(const Records&)>& is_settled, const Choices& choices) {
  constexpr std::size_t most_keys = 3;
  std::vector<std::string> keys = inventory.keys;
  keys.insert(std::ranges::find(keys, "step"), {"dataDate", "dataTime"});
  std::erase_if(keys, [&](const std::string& key) {
    return is_one_of(key, {"stepRange", "endStep", "topLevel", "bottomLevel", "levtype", "name", "units"}) ||
           inventory.text(inventory.records[clash.first], key) ==
               inventory.text(inventory.records[clash.second], key);
  });
  std::vector<std::string> settling;
  std::vector<std::string> narrowing;
  for (const std::string& key : keys) {
    const ByValue groups = by_value(inventory, records, key);
    const bool settles =
        std::ranges::all_of(groups, [&](const auto& group) { return is_settled(group.second); });
    std::vector<std::string>& lists = settles ? settling : narrowing;
    if (lists.size() < most_keys) lists.push_back(spelt_choices(key, groups, choices.has_options));
    // One of these is all that is to be said.
    if (is_one_of(key, {"typeOfLevel", "stepType"}) && settles) break;
  }
  if (keys.empty()) return {};
  return fmt::format("{} one of {}.",
                     !choices.has_options ? "Take its messages to a file of their own with grib_copy -w and"
                     : settling.empty()   ? "Narrow that down with"
                                          : "Choose",
                     join(settling.empty() ? narrowing : settling, "; or of "));
}

}  // namespace eofkit::io::grib
