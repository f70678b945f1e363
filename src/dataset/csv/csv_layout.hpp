// What the start of a CSV file shows of the rest. docs/tables.md lists the forms.
#pragma once

#include "dataset/tables/text_lines.hpp"
#include "io/arrow/table_file.hpp"

namespace eofkit::dataset {

struct CsvLayout {
  char separator = ',';
  Index start = 0;  ///< Of the first row of data, in bytes.
  Index width = 0;  ///< The cells in most rows, with any empty ones at the end.
  bool has_quoted_line_ends = false;
  std::vector<io::Column> columns;
  std::vector<char> decimal_marks;  ///< For each column; 0 where nothing shows it.

  /// Whether a row holds no data: it is empty, a comment, a total or the header once more.
  [[nodiscard]] bool passes_over(std::span<const std::string_view> cells) const;
};

/// `head` is whole lines from the start of a file. `names_time` helps to tell the header from titles.
[[nodiscard]] CsvLayout find_csv_layout(std::string_view head,
                                        const std::function<bool(std::string_view heading)>& names_time);

/// A cell's value, with NaN for a gap. Throws an input error for text, and for a mark that is in doubt.
[[nodiscard]] double csv_number(std::string_view cell, char decimal_mark);

/// Whether a cell stands for no value, as NA does.
[[nodiscard]] bool is_gap(std::string_view cell);

}  // namespace eofkit::dataset
