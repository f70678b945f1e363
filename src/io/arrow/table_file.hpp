// One interface for reading the rows of Parquet and CSV files.
#pragma once

#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.hpp"

namespace eofkit::io {

struct Column {
  enum class Kind : char {
    number,   ///< A double.
    integer,  ///< An `Index`.
    instant,  ///< Seconds since 1970-01-01 in the proleptic Gregorian calendar, as a double.
    text,
    list,   ///< Of numbers.
    other,  ///< Nothing that eofkit reads.
  };
  /// What the first cells of a column of `text` look like in CSV, or that it is a `name=value` folder.
  enum class Look : char { words, numbers, dates, blank, folder };

  std::string name;
  Kind kind = Kind::text;
  Look look = Look::words;
  bool is_float32 = false;
  bool counts_rows = false;  ///< In CSV, its first cells go up by one, but for a new start.

  [[nodiscard]] bool has_numbers() const {
    return kind == Kind::number || kind == Kind::integer || look == Look::numbers;
  }
  [[nodiscard]] bool has_dates() const { return kind == Kind::instant || look == Look::dates; }
  void serialize(auto& archive) { archive(name, kind, look, is_float32, counts_rows); }
};

/// Some rows of a column whose cells repeat.
struct Keys {
  static constexpr std::int32_t null = -1;

  /// The bytes of a value of the column's kind. They may repeat. An instant that starts a day in the column's
  /// own zone is followed by that day, as a second instant.
  std::vector<std::string_view> entries;
  std::vector<std::int32_t> codes;  ///< For each row, its entry.
  bool has_new_entries = true;      ///< Otherwise they are those of the previous batch.
};

/// The number in an entry.
template <class Number>
[[nodiscard]] Number number_of(std::string_view entry) {
  Number number{};
  std::memcpy(&number, entry.data(), sizeof number);
  return number;
}

/// Which columns are read, by their positions, and in which form.
struct Projection {
  std::vector<Index> keys;
  std::vector<Index> values;
};

struct RowBatch {
  Index rows = 0;
  std::vector<Keys> keys;
  std::vector<std::vector<double>> values;  ///< With NaN for missing.
};

/// A file falls into parts that can be read apart: row groups, or stretches of lines. It is for one thread.
/// Errors give the cause; the caller adds the file's name.
class TableFile {
 public:
  virtual ~TableFile() = default;

  [[nodiscard]] virtual const std::vector<Column>& columns() const = 0;
  [[nodiscard]] virtual Index parts() const = 0;
  /// What the writer recorded under a key, or nothing.
  [[nodiscard]] virtual std::string metadata(const std::string& /*key*/) const { return {}; }
  /// The least and the greatest of a column's numbers in a part, if those are recorded.
  [[nodiscard]] virtual std::optional<std::pair<double, double>> extremes(Index /*part*/,
                                                                          Index /*column*/) const {
    return std::nullopt;
  }

  /// The most columns of values that one `read` should ask for.
  [[nodiscard]] virtual Index columns_at_once() const = 0;
  /// Advice that these columns of a part will soon be read.
  virtual void expect(Index /*part*/, std::span<const Index> /*columns*/) const {}
  /// Streams a part's rows, in a few MiB of memory.
  virtual void read(Index part, const Projection& projection,
                    const std::function<void(const RowBatch&)>& visit) = 0;

  /// These two are for a file with a column of lists. `visit` gets each row's, which is empty for a null, and
  /// returns whether to go on.
  [[nodiscard]] virtual Index rows_in(Index /*part*/) const { return 0; }
  virtual void read_lists(Index /*part*/, Index /*column*/,
                          const std::function<bool(std::span<const double>)>& /*visit*/) {}
};

}  // namespace eofkit::io
