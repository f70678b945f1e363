#include "dataset/csv/csv_file.hpp"

#include <array>
#include <deque>

#include "core/text.hpp"
#include "dataset/csv/csv_layout.hpp"
#include "io/arrow/arrow.hpp"

namespace eofkit::dataset {
namespace {

constexpr Index head_bytes = 64 * kibibyte;
constexpr Index block_bytes = 512 * kibibyte;
constexpr Index part_bytes = 4 * mebibyte;
constexpr Index longest_row = 16 * mebibyte;
constexpr const char* line_ends = "\r\n";

/// The text in a range of a file. A compressed one is read from its start to its end.
io::TextStream text_in(const std::shared_ptr<const io::ByteSource>& bytes, Range range) {
  if (const std::string compression = compression_of(bytes->name()); !compression.empty())
    return io::arrow_for("a CSV table").unpack(bytes, compression);
  return [bytes, range, next = range.begin](Index count) mutable {
    if (count == block_bytes && next < range.end && (next - range.begin) % (2 * part_bytes) == 0)
      bytes->expect(std::array{io::ByteRange{"", next, std::min(2 * part_bytes, range.end - next)}});
    std::string text(std::min(count, range.end - next), '\0');
    if (!text.empty()) bytes->fill(next, std::as_writable_bytes(std::span(text)));
    next += std::ssize(text);
    return text;
  };
}

/// Enough whole lines to show the layout.
std::string head_of(const std::shared_ptr<const io::ByteSource>& bytes) {
  const io::TextStream next = text_in(bytes, {0, bytes->size()});
  std::string head;
  for (Index size = head_bytes;; size *= 4) {
    head += next(size - std::ssize(head));
    if (std::ssize(head) < size) return head;
    const auto lines = std::max(std::ranges::count(head, '\n'), std::ranges::count(head, '\r'));
    if (lines < (size < mebibyte ? 500 : 8) && size < longest_row) continue;
    if (lines == 0) throw input_error("its first line is over 16 MiB long. Is this the right file?");
    return head.erase(head.find_last_of(line_ends));
  }
}

class CsvFile final : public io::TableFile {
 public:
  CsvFile(std::shared_ptr<const io::ByteSource> bytes,
          const std::function<bool(std::string_view)>& names_time)
      : arrow_(io::arrow_for("a CSV table")),
        bytes_(std::move(bytes)),
        layout_(find_csv_layout(head_of(bytes_), names_time)),
        is_compressed_(!compression_of(bytes_->name()).empty()) {}

  [[nodiscard]] const std::vector<io::Column>& columns() const override { return layout_.columns; }
  [[nodiscard]] Index columns_at_once() const override { return layout_.width; }
  /// Where a line end may be within quotes, only reading from the start tells.
  [[nodiscard]] Index parts() const override {
    return layout_.has_quoted_line_ends || is_compressed_
               ? 1
               : ceil_div(bytes_->size() - layout_.start, part_bytes);
  }

  void read(Index part, const io::Projection& projection,
            const std::function<void(const io::RowBatch&)>& visit) override {
    offset_ = start_of(part);
    const io::TextStream next = text_in(bytes_, {offset_, start_of(part + 1)});
    if (is_compressed_) next(layout_.start);

    text_.clear();
    for (bool is_last = false; !is_last;) {
      const std::string block = next(block_bytes);
      is_last = std::ssize(block) < block_bytes;
      text_.append(block).append(is_last ? "\n" : "");
      const auto hand_over = [&](io::CsvRows& rows) {
        fill_batch(rows, projection);
        if (batch_.rows > 0) visit(batch_);
      };
      std::string_view rest = text_;
      for (Index taken = 1; taken > 0 && !rest.empty(); rest.remove_prefix(taken))
        taken = split(rest, hand_over);
      if (!rest.empty() && (is_last || std::ssize(rest) > longest_row))
        throw input_error("{}a quote is not closed. Close or remove it, and any line ends within cells.",
                          place_of(rest));
      offset_ += std::ssize(text_) - std::ssize(rest);
      text_.erase(0, text_.size() - rest.size());
    }
  }

 private:
  /// Parts start at the first line end from their nominal start on.
  [[nodiscard]] Index start_of(Index part) const {
    if (part == 0) return layout_.start;
    for (Index at = layout_.start + part * part_bytes; part < parts() && at < bytes_->size(); at += 4096) {
      if (const std::size_t end = bytes_->text_at(at, 4096).find_first_of(line_ends);
          end != std::string::npos)
        return at + static_cast<Index>(end);
    }
    return bytes_->size();
  }

  /// Arrow knows no runs of blanks, so rows that those part go the way of uneven ones.
  Index split(std::string_view text, const std::function<void(io::CsvRows&)>& visit) const {
    if (layout_.separator != ' ') return arrow_.split_csv(text, layout_.separator, layout_.width, visit);
    const std::string_view lines = text.substr(0, text.find_last_of(line_ends) + 1);
    io::CsvRows rows{.uneven = eofkit::split(lines, line_ends)};
    visit(rows);
    return std::ssize(lines);
  }

  void fill_batch(io::CsvRows& rows, const io::Projection& projection) {
    std::vector<std::string_view>& cells = rows.cells;
    const Index width = layout_.width;
    for (std::string_view& cell : cells) {
      if (!cell.empty() && (cell.front() <= '"' || cell.back() <= ' ')) cell = unquoted(cell);
    }
    uneven_.clear();
    for (const std::string& line : rows.uneven) {
      if (trim(line).starts_with("# ")) continue;
      Fields& fields = uneven_.emplace_back();
      split_fields(line, layout_.separator, fields);
      if (fields.size() > layout_.columns.size()) throw too_many_cells(line);
      fields.resize(width);
      cells.insert(cells.end(), fields.begin(), fields.end());
    }

    starts_.clear();
    for (Index start = 0; start < std::ssize(cells); start += width) {
      const auto row = std::span(cells).subspan(start, width);
      if (layout_.passes_over(row)) continue;
      for (const std::string_view stray : row.subspan(layout_.columns.size())) {
        if (!stray.empty()) throw too_many_cells(stray);
      }
      starts_.push_back(start);
    }
    batch_.rows = std::ssize(starts_);
    batch_.keys.resize(projection.keys.size());
    batch_.values.resize(projection.values.size());
    for (std::size_t k = 0; k < projection.keys.size(); ++k) {
      io::Keys& keys = batch_.keys[k];
      keys.entries.clear();
      keys.codes.clear();
      for (const Index start : starts_) {
        const std::string_view cell = cells[start + projection.keys[k]];
        if (keys.entries.empty() || cell != keys.entries.back()) keys.entries.push_back(cell);
        keys.codes.push_back(static_cast<std::int32_t>(keys.entries.size() - 1));
      }
    }
    for (std::size_t v = 0; v < projection.values.size(); ++v)
      parse_column(cells, projection.values[v], batch_.values[v]);
  }

  void parse_column(std::span<const std::string_view> cells, Index column,
                    std::vector<double>& values) const {
    values.clear();
    try {
      for (const Index start : starts_)
        values.push_back(csv_number(cells[start + column], layout_.decimal_marks[column]));
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("{}in the column {}, {}",
                                            place_of(cells[starts_[values.size()] + column], column),
                                            layout_.columns[column].name, error.draft()));
    }
  }

  [[nodiscard]] Error too_many_cells(std::string_view text) const {
    return input_error(
        "{}there are more cells than the header's {}. Name each column, and put a cell that holds '{}' in "
        "quotes.",
        place_of(text, std::ssize(layout_.columns)), layout_.columns.size(), layout_.separator);
  }

  /// "line 12: ", for the first in the present block that holds this text, and reaches or has it in that
  /// column. It reads all the file before.
  [[nodiscard]] std::string place_of(std::string_view text, std::optional<Index> column = {}) const {
    std::size_t at = text_.find(text);
    for (Fields fields; column && at != std::string::npos; at = text_.find(text, at + 1)) {
      const std::size_t begin = text_.find_last_of(line_ends, at) + 1;
      split_fields(text_.substr(begin, text_.find_first_of(line_ends, at) - begin), layout_.separator,
                   fields);
      if (std::ssize(fields) > *column && (*column == std::ssize(layout_.columns) || fields[*column] == text))
        break;
    }
    if (at == std::string::npos) return {};
    Index line = 1;
    char previous = 0;
    const io::TextStream next = text_in(bytes_, {0, bytes_->size()});
    for (Index done = 0, end = offset_ + static_cast<Index>(at); done < end; done += block_bytes) {
      for (const char c : next(std::min(block_bytes, end - done))) {
        line += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
        previous = c;
      }
    }
    return fmt::format("line {}: ", line);
  }

  const io::Arrow& arrow_;
  std::shared_ptr<const io::ByteSource> bytes_;
  CsvLayout layout_;
  bool is_compressed_;
  std::string text_;           ///< The present block.
  Index offset_ = 0;           ///< Its place in the file.
  std::vector<Index> starts_;  ///< Of the batch's rows among the cells.
  std::deque<Fields> uneven_;  ///< The cells of those that Arrow did not split.
  io::RowBatch batch_;
};

}  // namespace

std::string compression_of(std::string_view name) {
  const std::string plain = lower(name);
  return plain.ends_with(".gz")    ? "gzip"
         : plain.ends_with(".bz2") ? "bz2"
         : plain.ends_with(".zst") ? "zstd"
                                   : "";
}

bool is_empty_csv(const std::shared_ptr<const io::ByteSource>& bytes) {
  return bytes->size() == 0 || (!compression_of(bytes->name()).empty() && text_in(bytes, {})(1).empty());
}

std::unique_ptr<io::TableFile> open_csv(std::shared_ptr<const io::ByteSource> bytes,
                                        const std::function<bool(std::string_view)>& names_time) {
  return std::make_unique<CsvFile>(std::move(bytes), names_time);
}

}  // namespace eofkit::dataset
