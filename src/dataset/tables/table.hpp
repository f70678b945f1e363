// Text tables as people, scripts and spreadsheets save them. docs/inputs.md lists the forms.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.hpp"

namespace eofkit::dataset {

/// A column that a reader looks for. A table without a header holds those that are needed, in their order,
/// and perhaps a name before them.
struct TableColumn {
  enum class Kind : std::uint8_t {
    name,      ///< Text. If the header has none of its spellings, it is the first column that is not used.
    index,     ///< If the header has none, a first column without a heading, as pandas and R write theirs.
    latitude,  ///< In degrees, signed or with N or S.
    longitude,
    quantity,  ///< It may run to thousands, so a mark that could part those is refused.
  };

  Kind kind;
  const char* noun;       ///< For messages.
  const char* spellings;  ///< In lower case and between commas, the best first.
  bool is_needed = false;
};

/// A line's entry in one of those columns.
struct TableCell {
  const TableColumn* column = nullptr;  ///< Null if the table lacks it.
  std::string_view text;
  std::optional<double> value;  ///< If that is a finite number.

  /// Throws an input error if there is none.
  [[nodiscard]] double number() const;
};

/// Streams the records of a table, each as a cell for each of `columns`. It finds the separator, the header
/// and the decimal mark, and passes over titles, comments and totals. Errors, those of `visit` too, name the
/// file and the line. Returns the headings that are none of the columns'.
std::vector<std::string> read_table(const std::string& path, std::span<const TableColumn> columns,
                                    const std::function<void(std::span<const TableCell>)>& visit);

/// In lower case, and without units or the mark of a comment.
[[nodiscard]] std::string plain_heading(std::string_view heading);
/// Whether a line with this label sums up the others, as the "Total" under a spreadsheet's table does.
[[nodiscard]] bool is_summary(std::string_view label);
/// "1,000" is a thousand in some countries and one in others.
[[nodiscard]] bool could_be_thousands(std::string_view text, char mark);

/// A finite number in the manner of such a column, perhaps with a decimal comma or a typographic minus.
[[nodiscard]] std::optional<double> number_in(std::string_view text, TableColumn::Kind kind);

}  // namespace eofkit::dataset
