#pragma once

#include <string>
#include <string_view>

namespace eofkit::manual {

[[nodiscard]] inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

/// One word for bash, zsh or fish.
[[nodiscard]] inline std::string shell_word(const std::string& text) {
  return "'" + replaced(text, "'", R"('\'')") + "'";
}

}  // namespace eofkit::manual
