// Small operations on ASCII text. Other bytes pass through unchanged.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.hpp"

namespace eofkit {

/// Without leading and trailing white space and NUL padding.
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower(std::string_view text);
[[nodiscard]] bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices);

/// The trimmed pieces between any of the separators, without the empty ones.
[[nodiscard]] std::vector<std::string> split(std::string_view text, std::string_view separators = " \t\n");
[[nodiscard]] std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");

/// The whole text as a number, whatever the locale.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);
[[nodiscard]] std::optional<Index> parse_integer(std::string_view text);
/// A finite number. In place of a sign it may end in one of two `letters`, as in "ns", of which the first is
/// positive.
[[nodiscard]] std::optional<double> parse_signed(std::string_view text, std::string_view letters);

/// "512M" and "512MiB" count in powers of 1024, as SLURM does, and "512MB" in powers of 1000.
[[nodiscard]] std::optional<Index> parse_byte_size(std::string_view text);

/// "1 file", "12 files".
[[nodiscard]] std::string counted(Index count, std::string_view noun);
/// "1.5 GiB".
[[nodiscard]] std::string byte_size(double bytes);

/// One word for a POSIX shell.
[[nodiscard]] std::string shell_quoted(const std::string& word);

}  // namespace eofkit
