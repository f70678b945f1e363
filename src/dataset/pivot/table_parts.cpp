#include "dataset/pivot/table_parts.hpp"

#include <set>

#include <cereal/types/map.hpp>

#include "cf/time/time_units.hpp"
#include "core/text.hpp"
#include "dataset/csv/csv_file.hpp"
#include "dataset/pivot/table_names.hpp"
#include "dataset/pivot/table_times.hpp"
#include "io/arrow/arrow.hpp"
#include "io/bytes/names.hpp"
#include "io/remote/network.hpp"
#include "parallel/tasks.hpp"

namespace eofkit::dataset {
namespace {

/// Spark leaves such a file for a task that had no rows.
bool is_empty_part(const std::string& name, Index files) {
  return files > 1 && is_named_like_csv(name) && name.find("part-") != std::string::npos &&
         is_empty_csv(io::open_bytes(name));
}

/// Rules out the parts whose times, by their folders or their statistics, lie outside a period.
class Pruner {
 public:
  explicit Pruner(const TableParts& table) : table_(table), column_(table.roles.time.at(0)) {}

  [[nodiscard]] bool needs_file(const std::string& name) const {
    for (const auto& [column, value] : partitions_of(name)) {
      if (column != column_ || !table_.has_time_in_folders) continue;
      if (const auto year = parse_number(value); year && names_year(column_))
        return needs_years(*year, *year);
      const bool is_iso = value.size() >= 7 && value[4] == '-';
      const auto start = is_iso ? cf::parse_timestamp(value, table_.calendar) : std::nullopt;
      return !start || needs(*start, *start);
    }
    return true;
  }

  [[nodiscard]] bool needs_part(const OpenTable& open, Index part) const {
    const Index column = require_column(open.columns, column_);
    const auto extremes = column < open.stored() ? open.file->extremes(part, column) : std::nullopt;
    if (!extremes) return true;
    if (open.columns[column].kind != io::Column::Kind::instant)
      return !names_year(column_) || needs_years(extremes->first, extremes->second);
    const auto first = instant_in(table_.calendar, extremes->first);
    const auto last = instant_in(table_.calendar, extremes->second);
    return !first || !last || needs(*first, *last);
  }

 private:
  [[nodiscard]] bool needs(cf::Instant first, cf::Instant last) const {
    // Another column adds the time of day, perhaps in another zone.
    const double slack = table_.roles.time.size() > 1 ? cf::seconds_per_day : 0.5;
    return last + 2 * slack > table_.period.value().begin && first - slack < table_.period.value().end;
  }

  [[nodiscard]] bool needs_years(double first, double last) const {
    const auto start_of = [&](double year) {
      return real(cf::day_number(table_.calendar, {static_cast<Index>(year), 1, 1})) * cf::seconds_per_day;
    };
    const cf::Period& period = table_.period.value();
    return !(first >= 0 && last < 1e4) || (start_of(last + 1) > period.begin && start_of(first) < period.end);
  }

  const TableParts& table_;
  const std::string& column_;
};

/// What some files hold.
struct Listing {
  std::vector<TablePart> parts;
  std::vector<io::Column> values;
  Numbering names;  ///< Of those.
  std::map<std::string, Index>
      others;  ///< The columns of a wide table that some file has no series in, and that file.

  void add_values(std::span<const io::Column> more) {
    for (const io::Column& column : more) {
      const Index number = names.add(column.name);
      if (number == std::ssize(values)) values.push_back(column);
      values[number].is_float32 &= column.is_float32;
    }
  }
  void add(const Listing& later) {
    append(parts, later.parts);
    add_values(later.values);
    others.insert(later.others.begin(), later.others.end());
  }
  void serialize(auto& archive) { archive(parts, values, others); }
};

void list_file(const TableParts& table, Index file, const spec::Input& input, Listing& listing) {
  const std::string& name = table.files[file];
  if (is_empty_part(name, std::ssize(table.files))) return;
  const OpenTable open(name, input);
  std::vector<io::Column> values;
  for (const Index column : open.value_columns(table.roles)) {
    values.push_back(open.columns[column]);
    if (!table.roles.values.empty()) values.back().name = table.roles.values[values.size() - 1];
  }
  listing.add_values(values);
  for (const io::Column& column : open.file->columns()) {
    if (table.roles.form == ColumnRoles::Form::wide && !table.roles.holds_series(column))
      listing.others.emplace(column.name, file);
  }
  for (Index part = 0; part < open.file->parts(); ++part) {
    if (!table.period || Pruner(table).needs_part(open, part))
      listing.parts.push_back({file, part, open.file->rows_in(part)});
  }
}

/// Collective. Each thread takes a stretch of the files, so that all stays in order.
void list_files(TableParts& table, const Assembly& assembly) {
  const Range share = even_share(std::ssize(table.files), assembly.comm.size(), assembly.comm.rank());
  std::vector<Listing> stretches(std::min<Index>(share.size(), assembly.pool.size()));
  const auto list = [&](Index task, int /*worker*/, parallel::Mailbox& /*mailbox*/) {
    const Range own = even_share(share.size(), std::ssize(stretches), task);
    const Index first = share.begin + own.begin;
    const auto needed_name = [&](Index i) {
      const std::string& name = table.files[first + i];
      return !table.period || Pruner(table).needs_file(name) ? name : "";
    };
    for (Index i = 0; i < own.size(); ++i) {
      const std::string name = needed_name(i);
      if (io::is_url(name)) io::remote::expect_headers(i, own.size(), needed_name);
      if (!name.empty()) about(name, [&] { list_file(table, first + i, assembly.input, stretches[task]); });
    }
  };
  parallel::run_tasks(assembly.comm, assembly.pool,
                      {std::ssize(stretches), assembly.pool.size(), "opening", list}, assembly.journal);
  Listing own;
  for (const Listing& stretch : stretches) own.add(stretch);
  Listing all;
  for (const Listing& of_rank : assembly.comm.all_gather(own)) all.add(of_rank);
  for (const io::Column& column : all.values) {
    if (const auto other = all.others.find(column.name); other != all.others.end()) {
      throw parallel::SharedError(
          input_error("{}: the column {} holds mostly text, or counts the rows, while in another file it is "
                      "a series. Correct it, or remove it from all.",
                      table.files[other->second], column.name));
    }
  }
  table.parts = std::move(all.parts);
  table.values = std::move(all.values);
}

}  // namespace

OpenTable::OpenTable(const std::string& name, const spec::Input& input)
    : file(is_named_like_csv(name)
               ? open_csv(io::open_bytes(name),
                          [&](std::string_view heading) { return names_time(heading, input); })
               : io::arrow_for("Parquet").open_parquet(io::open_bytes(name))),
      columns(file->columns()) {
  for (auto& [column, value] : partitions_of(name)) {
    columns.push_back({.name = std::move(column), .look = io::Column::Look::folder});
    folder_values.push_back(std::move(value));
  }
}

std::vector<KeySource> OpenTable::sources_of(std::span<const std::string> names,
                                             io::Projection& projection) const {
  std::vector<KeySource> sources;
  for (const std::string& name : names) {
    const Index column = require_column(columns, name);
    if (columns[column].kind > io::Column::Kind::text)
      throw input_error("the column {} holds neither names, numbers nor dates. Choose another.", name);
    KeySource& source = sources.emplace_back();
    source.kind = columns[column].kind;
    if (column >= stored()) {
      source.constant = folder_values[column - stored()];
    } else {
      source.position = std::ssize(projection.keys);
      projection.keys.push_back(column);
    }
  }
  return sources;
}

std::vector<Index> OpenTable::value_columns(const ColumnRoles& roles) const {
  std::vector<Index> positions;
  for (const std::string& name : roles.values) {
    const io::Column::Kind kind = columns[positions.emplace_back(require_column(file->columns(), name))].kind;
    if (kind == io::Column::Kind::other ||
        (kind == io::Column::Kind::list) != (roles.form == ColumnRoles::Form::lists))
      throw input_error("the column {} has another type than in the first file. Leave one out.", name);
  }
  std::set<std::string_view> names;
  for (Index c = 0; c < stored() && roles.form == ColumnRoles::Form::wide; ++c) {
    if (!roles.holds_series(columns[c])) continue;
    if (!names.insert(columns[c].name).second)
      throw input_error("two columns are named {}. Rename or remove one.", columns[c].name);
    positions.push_back(c);
  }
  return positions;
}

TableParts list_parts(std::vector<std::string> files, const Assembly& assembly) {
  const spec::Input& input = assembly.input;
  TableParts table{.files = std::move(files)};
  assembly.comm.from_root([&] {
    auto first = table.files.begin();
    while (first + 1 != table.files.end() && about(*first, [&] { return is_empty_part(*first, 2); })) ++first;
    about(*first, [&] {
      const OpenTable open(*first, input);
      table.roles = find_roles(open.columns, open.stored(), input);
      table.has_time_in_folders =
          !table.roles.time.empty() && require_column(open.columns, table.roles.time[0]) >= open.stored();
      const std::string& factor = assembly.factor;
      if (!input.variables.empty() && std::ranges::count(table.roles.unused, factor) > 0)
        table.roles.values.push_back(factor);
      const std::string calendar = input.calendar.empty() ? open.file->metadata("calendar") : input.calendar;
      table.calendar = cf::parse_calendar(calendar).value_or(cf::Calendar::standard);
    });
  });
  assembly.comm.broadcast(table.roles);
  assembly.comm.broadcast(table.calendar);
  assembly.comm.broadcast(table.has_time_in_folders);

  // Where steps are counted or dated anew, all are needed.
  if (input.time && input.slices.empty() && !input.time_axis && input.time_stamp != TimeStamp::end &&
      !table.roles.time.empty())
    table.period = assembly.comm.agree([&] { return input.time->in(table.calendar, input.time->words); });
  list_files(table, assembly);
  if (table.parts.empty() && table.period) {  // The timeline will say what the table covers.
    table.period.reset();
    list_files(table, assembly);
  }
  return table;
}

}  // namespace eofkit::dataset
