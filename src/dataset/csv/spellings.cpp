#include "dataset/csv/spellings.hpp"

#include <array>
#include <clocale>
#include <cwctype>
#include <map>

#include <boost/locale/encoding_utf.hpp>

#include "core/text.hpp"

namespace eofkit::dataset {
namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

std::u32string code_points(std::string_view name) {
  namespace conv = boost::locale::conv;
  try {
    return conv::utf_to_utf<char32_t>(name.data(), name.data() + name.size(), conv::stop);
  } catch (const conv::conversion_error&) {
    std::string shown(name);
    std::ranges::replace_if(
        shown, [](unsigned char byte) { return byte >= 0x80; }, '?');
    throw input_error(
        "the name '{:.60}' is not UTF-8 text. Save the table in UTF-8, as Excel's 'CSV UTF-8' does.", shown);
  }
}

/// The combining accents, the voicing marks of kana, and the vowels and finals of Hangul.
bool joins_previous(char32_t point) {
  return (point >= 0x300 && point < 0x370) || point == 0x3099 || point == 0x309a ||
         (point >= 0x1161 && point < 0x11c3);
}

constexpr char32_t split_letter = U'\0';

/// With `split_letter` for each letter and the marks that join it.
std::u32string letters_of(std::string_view name) {
  std::u32string letters;
  for (const char32_t point : code_points(name)) {
    if (joins_previous(point) && !letters.empty()) {
      letters.back() = split_letter;
    } else {
      letters.push_back(point);
    }
  }
  return letters;
}

}  // namespace

std::string caseless(std::string_view name) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (is_ascii(name) || unicode == nullptr) return lower(name);
  std::string form;
  for (const char32_t point : code_points(name))
    form += fmt::format("\x80{:x}", towlower_l(towupper_l(point, unicode), unicode));
  return form;
}

void refuse_split_accents(std::span<const std::string> names) {
  // By their ASCII letters: the names with whole letters, and those with split ones.
  std::map<std::u32string, std::array<std::vector<std::string_view>, 2>> groups;
  for (const std::string& name : names) {
    if (is_ascii(name)) continue;
    std::u32string letters = letters_of(lower(name));
    const bool is_split = letters.find(split_letter) != std::u32string::npos;
    std::ranges::replace_if(
        letters, [](char32_t letter) { return letter >= 0x80; }, split_letter);
    groups[letters].at(is_split ? 1 : 0).push_back(name);
  }
  const auto may_match = [](char32_t a, char32_t b) { return a == split_letter || a == b; };
  for (const auto& [letters, group] : groups) {
    for (const std::string_view split : group[1]) {
      for (const std::string_view whole : group[0]) {
        if (std::ranges::equal(letters_of(lower(split)), letters_of(lower(whole)), may_match))
          throw input_error(
              "the stations '{}' and '{}' seem to be one, with its accents composed in one place and "
              "decomposed in another. Bring the names to one Unicode form, as str.normalize('NFC') does in "
              "pandas.",
              whole, split);
      }
    }
  }
}

}  // namespace eofkit::dataset
