#include "io/arrow/module/column_cursor.hpp"

#include <bit>
#include <cmath>

#include <arrow/util/float16.h>
#include <parquet/column_reader.h>
#include <parquet/statistics.h>

#include "core/text.hpp"
#include "io/bytes/byte_source.hpp"

namespace eofkit::io::with_arrow {
namespace {

using Kind = Column::Kind;
using parquet::LogicalType;

/// What a column's stored values stand for.
class Meaning {
 public:
  explicit Meaning(const parquet::ColumnDescriptor& column) : length_(column.type_length()) {
    const LogicalType& logical = *column.logical_type();
    const parquet::Type::type stored = column.physical_type();
    if (stored == parquet::Type::INT96) {
      kind_ = Kind::instant;
    } else if (logical.is_date()) {
      kind_ = Kind::instant;
      factor_ = 86400;
    } else if (logical.is_timestamp()) {
      const auto unit = dynamic_cast<const parquet::TimestampLogicalType&>(logical).time_unit();
      kind_ = Kind::instant;
      divisor_ = unit == LogicalType::TimeUnit::MILLIS   ? 1e3
                 : unit == LogicalType::TimeUnit::MICROS ? 1e6
                                                         : 1e9;
    } else if (logical.is_decimal()) {
      divisor_ = std::pow(10.0, column.type_scale());
    } else if (logical.is_float16()) {
      is_half_ = true;
    } else if (stored == parquet::Type::BOOLEAN || logical.is_time() || logical.is_null()) {
      kind_ = Kind::other;
    } else if (stored == parquet::Type::INT32 || stored == parquet::Type::INT64) {
      kind_ = Kind::integer;
      is_unsigned_ = logical.is_int() && !dynamic_cast<const parquet::IntLogicalType&>(logical).is_signed();
    } else if (stored != parquet::Type::FLOAT && stored != parquet::Type::DOUBLE) {
      kind_ = stored == parquet::Type::BYTE_ARRAY ? Kind::text : Kind::other;
    }
  }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_half() const { return is_half_; }

  template <std::floating_point Value>
  [[nodiscard]] double number(Value value) const {
    return value;
  }
  template <std::integral Value>
  [[nodiscard]] double number(Value value) const {
    if (is_unsigned_) return static_cast<double>(static_cast<std::make_unsigned_t<Value>>(value));
    if (kind_ != Kind::instant) return static_cast<double>(value) / divisor_;
    // Nanoseconds have more digits than a double.
    const auto ticks = static_cast<Index>(divisor_);
    return real(value / ticks) * factor_ + real(value % ticks) / divisor_;
  }
  /// Nanoseconds of the day, and then the Julian day.
  [[nodiscard]] static double number(const parquet::Int96& value) {
    constexpr double day_of_1970 = 2440588;
    const auto nanoseconds = static_cast<Index>(std::uint64_t{value.value[1]} << 32U | value.value[0]);
    return (value.value[2] - day_of_1970) * 86400 + real(nanoseconds) / 1e9;
  }
  [[nodiscard]] double number(const parquet::FixedLenByteArray& value) const {
    return is_half_ ? arrow::util::Float16::FromLittleEndian(value.ptr).ToDouble()
                    : decimal({value.ptr, static_cast<std::size_t>(length_)});
  }
  [[nodiscard]] double number(const parquet::ByteArray& value) const {
    if (kind_ != Kind::text) return decimal({value.ptr, value.len});
    const std::string_view text = trim(std::string_view(value));
    if (const auto parsed = parse_number(text)) return *parsed;
    if (text.empty() || text == "NA") return NAN;
    throw input_error("it holds the text '{:.40}' and no number. Choose another column with <var>.", text);
  }

  /// The bytes of an entry of `Keys`. Those of a number are put in `word`.
  template <class Value>
  [[nodiscard]] std::string_view entry(const Value& value, Index& word) const {
    if constexpr (std::is_same_v<Value, parquet::ByteArray>) {
      if (kind_ == Kind::text) return std::string_view(value);
    }
    if (kind_ != Kind::integer) {
      word = std::bit_cast<Index>(number(value));
    } else if constexpr (std::integral<Value>) {
      word =
          is_unsigned_ ? static_cast<Index>(static_cast<std::make_unsigned_t<Value>>(value)) : Index{value};
    }
    return {reinterpret_cast<const char*>(&word), sizeof word};
  }

 private:
  /// Big-endian, in two's complement.
  [[nodiscard]] double decimal(std::span<const std::uint8_t> bytes) const {
    double whole = !bytes.empty() && bytes[0] >= 128 ? -1 : 0;
    for (const std::uint8_t byte : bytes) whole = whole * 256 + byte;
    return whole / divisor_;
  }

  Kind kind_ = Kind::number;
  double factor_ = 1;
  double divisor_ = 1;
  int length_;
  bool is_unsigned_ = false;
  bool is_half_ = false;
};

/// Calls `visitor` with the tag of a column's stored type.
template <class Visitor>
decltype(auto) visit_stored(const parquet::ColumnDescriptor& column, Visitor&& visitor) {
  switch (column.physical_type()) {
    case parquet::Type::INT32: return visitor(parquet::Int32Type());
    case parquet::Type::INT64: return visitor(parquet::Int64Type());
    case parquet::Type::INT96: return visitor(parquet::Int96Type());
    case parquet::Type::FLOAT: return visitor(parquet::FloatType());
    case parquet::Type::DOUBLE: return visitor(parquet::DoubleType());
    case parquet::Type::BYTE_ARRAY: return visitor(parquet::ByteArrayType());
    case parquet::Type::FIXED_LEN_BYTE_ARRAY: return visitor(parquet::FLBAType());
    default: throw input_error("the column {} holds neither numbers nor text.", column.name());
  }
}

/// The definition level from which a row's list has an element, null or not.
int element_level(const parquet::ColumnDescriptor& column) {
  int level = column.max_definition_level();
  for (const auto* node = column.schema_node().get(); !node->is_repeated(); node = node->parent())
    level -= node->is_optional() ? 1 : 0;
  return level;
}

template <class Value>
bool are_same(const Value& one, const Value& other) {
  // Neighbouring names mostly differ at their ends, which spares the call that compares them.
  if constexpr (std::is_same_v<Value, parquet::ByteArray>) {
    if (one.len != other.len || (one.len > 0 && one.ptr[one.len - 1] != other.ptr[one.len - 1])) return false;
  }
  return one == other;
}

template <class Type>
class TypedCursor final : public ColumnCursor {
  using Value = typename Type::c_type;

 public:
  explicit TypedCursor(const std::shared_ptr<parquet::ColumnReader>& reader)
      : reader_(std::static_pointer_cast<parquet::TypedColumnReader<Type>>(reader)),
        meaning_(*reader->descr()),
        full_level_(reader->descr()->max_definition_level()) {}

  void read(Index rows, std::vector<double>& values) override {
    values.resize(rows);
    for (Index done = 0; done < rows; done += count_) {
      const std::span<const Value> stored = read_page(rows - done);
      spread(std::span(values).subspan(done), std::ssize(stored), double{NAN},
             [&](Index i) { return meaning_.number(stored[i]); });
    }
  }

  void read(Index rows, Keys& keys) override {
    keys.codes.resize(rows);
    const bool has_dictionary = reader_->GetExposedEncoding() == parquet::ExposedEncoding::DICTIONARY;
    keys.has_new_entries = !has_dictionary || ends_.empty();
    if (!has_dictionary) ends_.clear();
    for (Index done = 0; done < rows; done += count_) {
      const auto codes = std::span(keys.codes).subspan(done);
      has_dictionary ? read_codes(codes) : read_entries(codes);
    }
    if (!keys.has_new_entries) return;
    keys.entries.resize(ends_.size());
    std::size_t begin = 0;
    std::ranges::transform(ends_, keys.entries.begin(), [&, bytes = bytes_.data()](std::size_t end) {
      return std::string_view(bytes + std::exchange(begin, end), bytes + end);
    });
  }

  void read_lists(const std::function<bool(std::span<const double>)>& visit) override {
    constexpr Index cells_at_once = 16 * kibibyte;
    const int least_level = element_level(*reader_->descr());
    std::vector<std::int16_t> repetitions(cells_at_once);
    std::vector<double> list;
    bool has_begun = false;
    while (reader_->HasNext()) {
      const Value* next = read_page(cells_at_once, repetitions.data()).data();
      for (Index i = 0; i < count_; ++i) {
        if (repetitions[i] == 0 && std::exchange(has_begun, true)) {
          if (!visit(list)) return;
          list.clear();
        }
        if (levels_[i] >= least_level)
          list.push_back(levels_[i] == full_level_ ? meaning_.number(*next++) : NAN);
      }
    }
    if (has_begun) visit(list);
  }

 private:
  /// Reads `count_` cells, which are at most `most` and of one page. Returns those that are not null.
  std::span<const Value> read_page(Index most, std::int16_t* repetitions = nullptr) {
    levels_.resize(std::max(most, std::ssize(levels_)));
    stored_.resize(levels_.size());
    std::int64_t present = 0;
    note_count(reader_->ReadBatch(most, levels_.data(), repetitions, stored_.data(), &present));
    return std::span(stored_).first(present);
  }

  void note_count(Index count) {
    if (count <= 0) throw input_error("a column ends before its last row. {}", replace_the_file);
    count_ = count;
  }

  /// Gives each of the `count_` cells the next of those that are present, or `null`.
  template <class Cell>
  void spread(std::span<Cell> cells, Index present, Cell null, const auto& cell_at) const {
    const Index count = count_;
    if (present == count) {
      for (Index i = 0; i < count; ++i) cells[i] = cell_at(i);
      return;
    }
    for (Index i = 0, next = 0; i < count; ++i)
      cells[i] = next < present && levels_[i] == full_level_ ? cell_at(next++) : null;
  }

  std::int32_t add_entry(const Value& value) {
    Index word = 0;
    const std::string_view entry = meaning_.entry(value, word);
    const std::size_t begin = ends_.empty() ? 0 : ends_.back();
    if (begin + entry.size() > bytes_.size()) bytes_.resize(2 * (begin + entry.size()));
    std::ranges::copy(entry, bytes_.data() + begin);
    ends_.push_back(begin + entry.size());
    return static_cast<std::int32_t>(ends_.size() - 1);
  }

  void read_entries(std::span<std::int32_t> codes) {
    const std::span<const Value> stored = read_page(std::ssize(codes));
    std::int32_t code = 0;
    spread(codes, std::ssize(stored), Keys::null, [&](Index i) {
      if constexpr (!std::is_same_v<Value, parquet::FixedLenByteArray>) {
        if (i > 0 && are_same(stored[i], stored[i - 1])) return code;
      }
      return code = add_entry(stored[i]);
    });
  }

  void read_codes(std::span<std::int32_t> codes) {
    levels_.resize(std::max(codes.size(), levels_.size()));
    indices_.resize(levels_.size());
    const Value* dictionary = nullptr;
    std::int32_t size = 0;
    std::int64_t present = 0;
    note_count(reader_->ReadBatchWithDictionary(std::ssize(codes), levels_.data(), nullptr, indices_.data(),
                                                &present, &dictionary, &size));
    for (Index i = std::ssize(ends_); i < size; ++i) add_entry(dictionary[i]);
    const auto limit = static_cast<std::uint32_t>(ends_.size());
    unsigned strays = 0;
    for (Index i = 0; i < present; ++i) strays |= static_cast<std::uint32_t>(indices_[i]) >= limit ? 1U : 0U;
    if (strays != 0) throw input_error("a cell is not in its column's dictionary. {}", replace_the_file);
    spread(codes, present, Keys::null, [indices = indices_.data()](Index i) { return indices[i]; });
  }

  std::shared_ptr<parquet::TypedColumnReader<Type>> reader_;
  Meaning meaning_;
  std::int16_t full_level_;  ///< The definition level of a cell that is not null.
  Index count_ = 0;          ///< Of the cells that were read last.
  std::vector<std::int16_t> levels_;
  std::vector<Value> stored_;
  std::vector<std::int32_t> indices_;
  std::string bytes_;  ///< Of the entries, one after another, and then room for more.
  std::vector<std::size_t> ends_;
};

}  // namespace

Column describe(const parquet::ColumnDescriptor& column) {
  const Meaning meaning(column);
  Column described{.kind = meaning.kind(),
                   .is_float32 = meaning.is_half() || column.physical_type() == parquet::Type::FLOAT};
  if (column.max_repetition_level() == 0) {
    described.name = column.path()->ToDotString();
    return described;
  }
  described.name = column.path()->ToDotVector().front();
  described.kind = column.max_repetition_level() == 1 && described.has_numbers() ? Kind::list : Kind::other;
  return described;
}

std::optional<std::pair<double, double>> extremes_of(const parquet::ColumnChunkMetaData& chunk,
                                                     const parquet::ColumnDescriptor& column) {
  const Meaning meaning(column);
  const auto statistics = chunk.statistics();
  if (!statistics || !statistics->HasMinMax() || meaning.kind() >= Kind::text ||
      column.physical_type() == parquet::Type::INT96)  // Writers disagree on the order of those.
    return std::nullopt;
  return visit_stored(column, [&]<class Type>(Type /*tag*/) {
    const auto& typed = static_cast<const parquet::TypedStatistics<Type>&>(*statistics);
    return std::pair(meaning.number(typed.min()), meaning.number(typed.max()));
  });
}

std::unique_ptr<ColumnCursor> ColumnCursor::open(parquet::RowGroupReader& group, int column,
                                                 bool is_for_keys) {
  const auto reader = is_for_keys
                          ? group.ColumnWithExposeEncoding(column, parquet::ExposedEncoding::DICTIONARY)
                          : group.Column(column);
  return visit_stored(*reader->descr(), [&]<class Type>(Type /*tag*/) -> std::unique_ptr<ColumnCursor> {
    return std::make_unique<TypedCursor<Type>>(reader);
  });
}

}  // namespace eofkit::io::with_arrow
