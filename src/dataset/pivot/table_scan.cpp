#include "dataset/pivot/table_scan.hpp"

#include <deque>

#include "core/stop.hpp"
#include "core/text.hpp"
#include "dataset/pivot/table_points.hpp"
#include "io/remote/network.hpp"
#include "parallel/tasks.hpp"

namespace eofkit::dataset {
namespace {

/// What a thread needs for pages and batches.
constexpr Index decoding_bytes = 8 * mebibyte;

int scanning_threads(const Assembly& assembly) {
  return static_cast<int>(std::clamp<Index>(assembly.spare / (3 * decoding_bytes), 1, assembly.pool.size()));
}

/// A thread's open file, and the keys that it has met.
class PartReader {
 public:
  PartReader(const TableParts& table, const spec::Input& input)
      : times(std::ssize(table.roles.time)),
        points(std::ssize(table.roles.point())),
        table_(table),
        input_(input) {}

  void open(Index file) {
    if (file == file_) return;
    file_ = -1;
    open_.emplace(table_.files[file], input_);
    projection_ = {};
    time_sources_ = open_->sources_of(table_.roles.time, projection_);
    point_sources_ = open_->sources_of(table_.roles.point(), projection_);
    values_ = open_->value_columns(table_.roles);
    file_ = file;
  }
  [[nodiscard]] io::TableFile& file() const { return *open_.value().file; }
  [[nodiscard]] std::span<const Index> value_columns() const { return values_; }

  void expect(Index part, bool with_values) const {
    std::vector<Index> columns = projection_.keys;
    if (with_values) append(columns, values_);
    file().expect(part, columns);
  }

  /// Calls `visit(batch, times, points)` with the numbers of each row's tuples.
  void read(Index part, std::span<const Index> values, const auto& visit) {
    projection_.values.assign(values.begin(), values.end());
    file().read(part, projection_, [&](const io::RowBatch& batch) {
      throw_if_stopped();
      visit(batch, times.code(batch, time_sources_), points.code(batch, point_sources_));
    });
  }

  TupleCoder times;
  TupleCoder points;

 private:
  const TableParts& table_;
  const spec::Input& input_;
  Index file_ = -1;
  std::optional<OpenTable> open_;
  io::Projection projection_;
  std::vector<KeySource> time_sources_;
  std::vector<KeySource> point_sources_;
  std::vector<Index> values_;
};

/// Collective. Calls `visit(part, worker, reader)` for each of this rank's parts, with its file open. Returns
/// the threads' readers.
std::deque<PartReader> for_each_part(const TableParts& table, Range own, bool with_values,
                                     const Assembly& assembly,
                                     const std::function<void(Index, int, PartReader&)>& visit) {
  std::deque<PartReader> readers;
  while (std::ssize(readers) < scanning_threads(assembly)) readers.emplace_back(table, assembly.input);
  const auto run = [&](Index task, int worker, parallel::Mailbox& /*mailbox*/) {
    const Index file = table.parts[own.begin + task].file;
    about(table.files[file], [&] {
      readers[worker].open(file);
      // A server is asked for each part, or its file, a few turns early.
      const Index lead = std::ssize(readers) + 3;
      for (Index next = task == 0 ? 0 : task + lead; next <= std::min(task + lead, own.size() - 1); ++next) {
        const TablePart& part = table.parts[own.begin + next];
        part.file == file ? readers[worker].expect(part.number, with_values)
                          : io::remote::expect_header(table.files[part.file]);
      }
      visit(own.begin + task, worker, readers[worker]);
    });
  };
  parallel::run_tasks(assembly.comm, assembly.pool,
                      {own.size(), scanning_threads(assembly), "reading rows", run}, assembly.journal);
  return readers;
}

/// Collective. The same for the parts that this rank gets in its team, with a writer for each thread.
/// `cells_before` has an entry for each part, and one more.
void fill_store(const TableParts& table, const std::vector<Index>& cells_before, CellStore& store,
                const Assembly& assembly,
                const std::function<void(Index, int, PartReader&, CellStore::Writer&)>& visit) {
  const SharedLog& log = store.log();
  const Range cells = even_share(cells_before.back(), log.team_size(), log.team_rank());
  const Range own = {count_below(cells_before, cells.begin), count_below(cells_before, cells.end)};
  store.claim({cells_before[own.begin], cells_before[own.end]});
  const int threads = scanning_threads(assembly);
  std::vector<CellStore::Writer> writers;
  assembly.comm.agree([&] {
    for (int worker = 0; worker < threads; ++worker)
      writers.emplace_back(store, (assembly.spare - log.held_bytes()) / 2 / threads - decoding_bytes);
  });
  for_each_part(table, own, true, assembly, [&](Index part, int worker, PartReader& reader) {
    visit(part, worker, reader, writers[worker]);
  });
  store.finish(assembly.comm, writers);
}

std::vector<Index> cells_before_parts(const TableParts& table, Index factor) {
  std::vector<Index> sums = {0};
  for (const TablePart& part : table.parts) sums.push_back(sums.back() + part.cells * factor);
  return sums;
}

/// Extends the addresses of a thread's tuples to those that it has just met.
void look_up_addresses(const TupleCoder& coder, const Numbering& all, std::span<const Index> addresses,
                       std::vector<Index>& own) {
  for (Index number = std::ssize(own); number < coder.size(); ++number) {
    const auto known = all.find(coder.tuple(number));
    if (!known) throw io::changed_shape();
    own.push_back(addresses[*known]);
  }
}

}  // namespace

TableKeys scan_keys(TableParts& table, const Assembly& assembly) {
  const parallel::Communicator& comm = assembly.comm;
  const bool has_box = assembly.keeps_to_box && (assembly.input.latitude || assembly.input.longitude);
  const bool is_wide = table.roles.form == ColumnRoles::Form::wide;
  // The tuples are held again for the whole table, and again as coordinates.
  const Index most_held = std::max(assembly.spare, 32 * mebibyte) / (scanning_threads(assembly) + 3);
  std::vector<Index> cells(table.parts.size());
  std::vector<std::vector<bool>> is_in_box(assembly.pool.size());
  const auto scan = [&](Index part, int worker, PartReader& reader) {
    std::vector<bool>& is_wanted = is_in_box[worker];
    reader.read(table.parts[part].number, {}, [&](const io::RowBatch& batch, auto /*times*/, auto points) {
      if (reader.times.held_bytes() + reader.points.held_bytes() > most_held)
        throw input_error(
            "it has over {} and {}, whose names do not fit in memory. Raise <memory>, or check <time-dim> "
            "and "
            "<point-dim>.",
            counted(reader.times.size(), "time"), counted(reader.points.size(), "point"));
      while (has_box && std::ssize(is_wanted) < reader.points.size())
        is_wanted.push_back(
            lies_in_box(reader.points.tuple(std::ssize(is_wanted)), table.roles, assembly.input));
      const Index rows =
          has_box ? std::ranges::count_if(points, [&](Index point) { return is_wanted[point]; }) : batch.rows;
      cells[part] += rows * (is_wide ? std::ssize(reader.value_columns()) : 1);
    });
  };
  std::deque<PartReader> readers =
      for_each_part(table, even_share(std::ssize(cells), comm.size(), comm.rank()), false, assembly, scan);
  comm.all_reduce(cells, parallel::Reduce::sum);
  for (std::size_t part = 0; part < cells.size(); ++part) table.parts[part].cells = cells[part];
  std::erase_if(table.parts, [](const TablePart& part) { return part.cells == 0; });

  TableKeys keys;
  comm.agree([&] {
    for (; !readers.empty(); readers.pop_front()) {
      const PartReader& reader = readers.front();
      for (Index i = 0; i < reader.times.size(); ++i) keys.times.add(reader.times.tuple(i));
      for (Index i = 0; i < reader.points.size(); ++i) keys.points.add(reader.points.tuple(i));
    }
  });
  keys.times = std::move(keys.times).united(comm);
  keys.points = std::move(keys.points).united(comm);
  return keys;
}

void scan_values(const TableParts& table, const TableKeys& keys, const KeyAddresses& addresses,
                 CellStore& store, const Assembly& assembly) {
  const bool is_wide = table.roles.form == ColumnRoles::Form::wide;
  Numbering stations;
  for (const io::Column& column : table.values) stations.add(column.name);
  std::vector<KeyAddresses> of_thread(assembly.pool.size());

  const auto scan = [&](Index part, int worker, PartReader& reader, CellStore::Writer& writer) {
    KeyAddresses& own = of_thread[worker];
    std::vector<Index> of_row;
    std::span<const Index> columns;
    const auto file_rows = [&](const io::RowBatch& batch, auto times, auto points) {
      look_up_addresses(reader.times, keys.times, addresses.times, own.times);
      look_up_addresses(reader.points, keys.points, addresses.points, own.points);
      of_row.resize(batch.rows);
      for (std::size_t row = 0; row < times.size(); ++row)
        of_row[row] = own.times[times[row]] + own.points[points[row]];
      const std::vector<std::span<const double>> values(batch.values.begin(), batch.values.end());
      if (!is_wide) return writer.add(0, of_row, values);
      for (std::size_t v = 0; v < values.size(); ++v) {
        const auto station = stations.find(reader.file().columns()[columns[v]].name);
        if (!station) throw io::changed_shape();
        writer.add(addresses.columns[*station], of_row, std::span(values).subspan(v, 1));
      }
    };
    for (std::span<const Index> rest = reader.value_columns(); !rest.empty();
         rest = rest.subspan(columns.size())) {
      columns = is_wide ? rest.first(std::min(std::ssize(rest), reader.file().columns_at_once())) : rest;
      reader.read(table.parts[part].number, columns, file_rows);
    }
  };
  fill_store(table, cells_before_parts(table, 1), store, assembly, scan);
}

Index list_length(const TableParts& table, const Assembly& assembly) {
  return assembly.comm.from_root([&] {
    PartReader reader(table, assembly.input);
    Index length = 0;
    for (auto part = table.parts.begin(); part != table.parts.end() && length == 0; ++part) {
      about(table.files[part->file], [&] {
        reader.open(part->file);
        reader.file().read_lists(part->number, reader.value_columns()[0], [&](std::span<const double> list) {
          return (length = std::ssize(list)) == 0;
        });
      });
    }
    return length;
  });
}

void scan_lists(const TableParts& table, CellStore& store, const Assembly& assembly) {
  const Index length = store.shape()[1];
  const std::vector<Index> cells_before = cells_before_parts(table, length);
  std::vector<Index> along_row = offsets_of({0, length});
  for (Index& address : along_row) address = store.address_of(address);

  const auto scan = [&](Index part, int /*worker*/, PartReader& reader, CellStore::Writer& writer) {
    Index position = cells_before[part];
    reader.file().read_lists(
        table.parts[part].number, reader.value_columns()[0], [&](std::span<const double> list) {
          throw_if_stopped();
          if (position == cells_before[part + 1]) throw io::changed_shape();
          if (!list.empty() && std::ssize(list) != length)
            throw input_error(
                "the table's row {} (from 0) has a list of {}, and the first has {}. Fill gaps with nulls.",
                position / length, counted(std::ssize(list), "value"), length);
          if (!list.empty()) writer.add(store.address_of(position), along_row, std::span(&list, 1));
          position += length;
          return true;
        });
    if (position != cells_before[part + 1])
      throw input_error("a column ends before its last row. {}", io::replace_the_file);
  };
  fill_store(table, cells_before, store, assembly, scan);
}

}  // namespace eofkit::dataset
