#include "dataset/tables/sites.hpp"

#include <cmath>
#include <set>

#include "core/text.hpp"
#include "dataset/tables/text_lines.hpp"

namespace eofkit::dataset {
namespace {

constexpr std::size_t most_sites = 1'000'000;

/// A number, or one followed by the first of `letters` for itself or the second for its negative.
std::optional<double> degrees_in(std::string_view text, std::string_view letters) {
  constexpr std::string_view degree_sign = "\u00B0";
  const std::size_t letter = text.empty() ? std::string_view::npos : letters.find(lower(text).back());
  if (letter != std::string_view::npos) text = trim(text.substr(0, text.size() - 1));
  if (text.ends_with(degree_sign)) text.remove_suffix(degree_sign.size());
  const auto number = number_in(text);
  if (letter == std::string_view::npos) return number;
  return number && *number >= 0 ? std::optional(letter == 0 ? *number : -*number) : std::nullopt;
}

Site site_at(std::string_view latitude, std::string_view longitude) {
  const auto north = degrees_in(latitude, "ns");
  const auto east = degrees_in(longitude, "ew");
  if (!north || !(std::abs(*north) <= 90))
    throw input_error("the latitude '{}' is not a number from -90 to 90.", latitude);
  if (!east || !(std::abs(*east) <= 360))
    throw input_error("the longitude '{}' is not a number from -360 to 360.", longitude);
  return {place_name(*north, *east), *north, *east};
}

struct Columns {
  std::optional<std::size_t> name;
  std::size_t latitude = 0;
  std::size_t longitude = 1;
  std::size_t count = 2;
};

std::optional<Columns> parse_columns(const Fields& fields) {
  std::vector<std::string> names;
  for (const std::string_view field : fields) {
    const std::string_view word = field.substr(field.starts_with('#') ? 1 : 0);
    names.push_back(lower(trim(word.substr(0, word.find_first_of("([")))));  // Drops units.
  }
  const auto find = [&](std::initializer_list<std::string_view> choices) -> std::optional<std::size_t> {
    for (const std::string_view choice : choices) {
      if (std::ranges::count(names, choice) > 1)
        throw input_error("the header names '{}' twice. Remove one of the columns.", choice);
      if (const auto found = std::ranges::find(names, choice); found != names.end())
        return found - names.begin();
    }
    return std::nullopt;
  };
  const auto latitude = find({"lat", "latitude"});
  const auto longitude = find({"lon", "longitude", "long", "lng"});
  if (!latitude || !longitude) return std::nullopt;
  auto name = find({"name", "station_name", "station name", "station", "site", "station_id", "id"});
  for (std::size_t i = 0; !name && i < names.size(); ++i) {
    if (i != latitude && i != longitude && !names[i].empty()) name = i;
  }
  return Columns{name, *latitude, *longitude, fields.size()};
}

std::string unescaped(std::string_view field) {
  std::string text(field);
  for (auto at = text.find("\"\""); at != std::string::npos; at = text.find("\"\"", at + 1))
    text.erase(at, 1);
  return text;
}

}  // namespace

std::string place_name(double latitude, double longitude) {
  return fmt::format("{:.7g}{}_{:.7g}{}", std::abs(latitude), latitude < 0 ? 'S' : 'N', std::abs(longitude),
                     longitude < 0 ? 'W' : 'E');
}

Site parse_site(const std::string& text, std::string_view option) {
  const std::vector<std::string> sides = split(text, ",");
  if (sides.size() != 2)
    throw input_error("{} takes LAT,LON, as in 12.5S,130.8E, and not '{}'.", option, text);
  return about(fmt::format("{} {}", option, text), [&] { return site_at(sides[0], sides[1]); });
}

std::vector<Site> read_sites(const std::string& path) {
  std::vector<Site> sites;
  std::set<std::string> names;
  std::optional<Columns> columns;
  char delimiter = ',';
  Fields fields;
  const auto read_line = [&](std::string_view line, Index /*number*/) {
    if (line.starts_with("# ") && columns) return;  // "#1" may be a station.
    if (!columns) delimiter = delimiter_of(line);
    split_fields(line, delimiter, fields);
    if (fields.empty()) return;
    const std::size_t count = fields.size();
    if (!columns) {
      columns = parse_columns(fields);
      const bool is_record = count >= 2 && !line.starts_with("# ") && degrees_in(fields[count - 2], "ns") &&
                             degrees_in(fields[count - 1], "ew");
      if (columns || !is_record) return;  // The header, or a title.
      if (count > 3 || (count == 3 && number_in(fields[0])))
        throw input_error("it is not clear which columns hold the place. Add a header such as name,lat,lon.");
      columns = count == 3 ? Columns{0, 1, 2, 3} : Columns();
    }
    const std::size_t name = columns->name.value_or(count);
    const bool has_name = name < count && !fields[name].empty();
    if (is_summary(fields[has_name ? name : 0])) return;
    if (count > columns->count || count <= std::max(columns->latitude, columns->longitude))
      throw input_error("it has {} and not {}. Put a name that holds '{}' in quotes.",
                        counted(std::ssize(fields), "column"), columns->count, delimiter);
    Site site = site_at(fields[columns->latitude], fields[columns->longitude]);
    if (has_name) site.name = unescaped(fields[name]);
    if (!names.insert(site.name).second)
      throw input_error("the station '{}' is given twice. Rename or remove one.", site.name);
    if (sites.size() == most_sites)
      throw input_error("the limit is {} stations. Split the file.", most_sites);
    sites.push_back(std::move(site));
  };
  for_each_line(path, read_line, true);
  if (sites.empty())
    throw input_error("{}: it lists no station. It needs a header such as name,lat,lon, and a line for each.",
                      path);
  return sites;
}

}  // namespace eofkit::dataset
