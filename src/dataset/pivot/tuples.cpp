#include "dataset/pivot/tuples.hpp"

#include <bit>
#include <numeric>

#include "core/text.hpp"

namespace eofkit::dataset {
namespace {

constexpr auto unknown = ~Numbering::Number{0};

}  // namespace

// A key is its kind and its bytes. A tuple is the length and the bytes of each of its keys.

Key::Key(std::string_view tuple, Index column) {
  for (; column >= 0; --column) {
    bytes_ = tuple.substr(sizeof(std::uint32_t), io::number_of<std::uint32_t>(tuple));
    tuple.remove_prefix(sizeof(std::uint32_t) + bytes_.size());
  }
}

double Key::number() const {
  return kind() == io::Column::Kind::integer ? real(io::number_of<Index>(bytes_.substr(1)))
                                             : io::number_of<double>(bytes_.substr(1));
}

std::optional<double> Key::local_day() const {
  if (kind() != io::Column::Kind::instant || bytes_.size() == 1 + sizeof(double)) return std::nullopt;
  return io::number_of<double>(bytes_.substr(1 + sizeof(double)));
}

std::string Key::text() const {
  if (kind() == io::Column::Kind::text) return std::string(trim(bytes_.substr(1)));
  return kind() == io::Column::Kind::integer ? std::to_string(io::number_of<Index>(bytes_.substr(1)))
                                             : fmt::format("{}", number());
}

void TupleCoder::Coded::code(const io::RowBatch& batch, const KeySource& source) {
  const auto add = [&](io::Column::Kind kind, std::string_view entry) {
    return keys.add(static_cast<char>(kind), entry);
  };
  if (!source.position) return of_row.assign(batch.rows, add(source.kind, source.constant));

  const io::Keys& cells = batch.keys[*source.position];
  if (cells.has_new_entries) of_entry.assign(cells.entries.size() + 1, unknown);
  of_row.resize(batch.rows);
  Numbering::Number* const numbers = of_entry.data() - io::Keys::null;
  Numbering::Number* next = of_row.data();
  for (const std::int32_t code : cells.codes) {
    if (numbers[code] == unknown) [[unlikely]]
      numbers[code] =
          code == io::Keys::null ? add(io::Column::Kind::text, "") : add(source.kind, cells.entries[code]);
    *next++ = numbers[code];
  }
}

void TupleCoder::fit_cells() {
  std::vector<int> bits;
  for (const Coded& column : columns_)
    bits.push_back(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(column.keys.size() - 1))));
  if (bits == bits_ && !by_cell_.empty()) return;
  const int total = std::reduce(bits.begin(), bits.end());
  const bool is_dense = total < 31 && Index{1} << total <= 16 * tuples_.size();
  by_cell_ = std::vector(is_dense ? std::size_t{1} << total : 0, unknown);
  bits_ = std::move(bits);
}

std::span<const Numbering::Number> TupleCoder::code(const io::RowBatch& batch,
                                                    std::span<const KeySource> sources) {
  for (std::size_t c = 0; c < columns_.size(); ++c) columns_[c].code(batch, sources[c]);
  if (columns_.size() == 1) return columns_[0].of_row;
  of_row_.resize(batch.rows);
  std::vector<Numbering::Number> numbers(columns_.size());
  const std::string_view tuple(reinterpret_cast<const char*>(numbers.data()),
                               std::span(numbers).size_bytes());
  const auto add = [&](Index row) {
    for (std::size_t c = 0; c < columns_.size(); ++c) numbers[c] = columns_[c].of_row[row];
    return tuples_.add(tuple);
  };
  fit_cells();
  if (by_cell_.empty()) {
    for (Index row = 0; row < batch.rows; ++row) of_row_[row] = add(row);
    return of_row_;
  }
  std::ranges::fill(of_row_, 0);
  for (Index c = 0; c < std::ssize(bits_); ++c) {
    std::ranges::transform(of_row_, columns_[c].of_row, of_row_.begin(),
                           [bits = bits_[c]](auto cell, auto number) { return cell << bits | number; });
  }
  for (Index row = 0; row < batch.rows; ++row) {
    Numbering::Number& number = by_cell_[of_row_[row]];
    if (number == unknown) number = add(row);
    of_row_[row] = number;
  }
  return of_row_;
}

std::string TupleCoder::tuple(Index number) const {
  std::string bytes;
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const std::string_view key =
        columns_[c].keys[columns_.size() == 1 ? number
                                              : io::number_of<Numbering::Number>(
                                                    tuples_[number].substr(c * sizeof(Numbering::Number)))];
    const auto length = narrow<std::uint32_t>(key.size());
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(key);
  }
  return bytes;
}

Index TupleCoder::held_bytes() const {
  Index bytes = tuples_.held_bytes() + std::ssize(by_cell_) * bytes_of<Numbering::Number>;
  for (const Coded& column : columns_) bytes += column.keys.held_bytes();
  return bytes;
}

}  // namespace eofkit::dataset
