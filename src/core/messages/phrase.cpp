#include "core/messages/phrase.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "core/url.hpp"

namespace eofkit {
namespace {

// ASCII's start and end of text stand around an option in a draft.
constexpr char opening = '\x02';
constexpr char closing = '\x03';
constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyz-";

struct Mention {
  std::string name;
  std::string_view value;  ///< With the blank or "=" before it. Empty for none.
};

/// Calls `text` for what is between the options of a draft, and `option` for each of those.
void scan_draft(std::string_view draft, const auto& text, const auto& option) {
  while (true) {
    const std::size_t begin = draft.find(opening);
    const std::size_t end = draft.find(closing, begin);
    if (end == std::string_view::npos) return text(draft);
    const std::size_t value = draft.find_first_not_of(name_letters, begin + 1);
    text(draft.substr(0, begin));
    option(
        Mention{std::string(draft.substr(begin + 1, value - begin - 1)), draft.substr(value, end - value)});
    draft.remove_prefix(end + 1);
  }
}

std::string as_flag(const Mention& option) {
  const std::string flag = option.name == "var" ? "-v" : option.name == "output" ? "-o" : "--" + option.name;
  return option.value == " true" ? flag : flag + std::string(option.value);
}

std::string as_keyword(Mention option) {
  std::ranges::replace(option.name, '-', '_');
  if (option.value == " true") return option.name + "=True";
  const std::string_view value = option.value.substr(option.value.empty() ? 0 : 1);
  return fmt::format("{0}={1}{2}{1}", option.name, value.empty() || parse_number(value) ? "" : "'", value);
}

}  // namespace

std::string vphrase(fmt::string_view format, fmt::format_args arguments) {
  std::string marked(format.data(), format.size());
  for (std::size_t begin = marked.find('<'); begin != std::string::npos;
       begin = marked.find('<', begin + 1)) {
    const std::size_t end = marked.find('>', begin);
    if (end == std::string::npos) break;
    marked[begin] = opening;
    marked[end] = closing;
  }
  return without_secrets(fmt::vformat(marked, arguments));
}

std::string worded(std::string_view draft, Wording wording) {
  std::string message;
  scan_draft(
      draft, [&](std::string_view text) { message += text; },
      [&](const Mention& option) {
        message += wording == Wording::flags ? as_flag(option) : as_keyword(option);
      });
  return message;
}

Error::Error(ErrorKind kind, const std::string& draft)
    : std::runtime_error(eofkit::worded(without_secrets(draft), Wording::flags)),
      kind_(kind),
      draft_(without_secrets(draft)) {}

std::string Error::worded(Wording wording) const { return eofkit::worded(draft(), wording); }

std::vector<std::string> Error::options() const {
  std::vector<std::string> names;
  scan_draft(
      draft(), [](std::string_view /*text*/) {},
      [&](const Mention& option) {
        if (std::ranges::count(names, option.name) == 0) names.push_back(option.name);
      });
  return names;
}

}  // namespace eofkit
