#pragma once

#include <string>
#include <string_view>

#include "core/text.hpp"

namespace eofkit::manual {

[[nodiscard]] inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

}  // namespace eofkit::manual
