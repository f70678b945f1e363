#include "cf/time/months.hpp"

#include "core/text.hpp"

namespace eofkit::cf {
namespace {

/// Empty unless the text is a list of months, or initials that fit one run of them.
std::vector<int> months_in(std::string_view text) {
  constexpr std::string_view initials = "jfmamjjasondjfmamjjason";
  const std::string word = lower(trim(text));
  const std::string_view letters = is_one_of(word, {"ann", "annual"}) ? initials.substr(0, 12) : word;
  std::vector<int> months;
  if (const std::size_t start = initials.find(letters); start < 12 && letters.size() <= 12) {
    if (initials.find(letters, start + 1) < 12) return {};
    for (std::size_t i = 0; i < letters.size(); ++i) months.push_back(static_cast<int>((start + i) % 12 + 1));
    return months;
  }
  for (const std::string& piece : split(word, ",")) {
    const auto month = parse_integer(piece);
    if (!month || *month < 1 || *month > 12) return {};
    months.push_back(static_cast<int>(*month));
  }
  return months;
}

}  // namespace

std::optional<Date> Season::start_of_run(Date date) const {
  const int months_in_run = (date.month - first_month + 12) % 12;
  return months_in_run < length ? std::optional(month_after(date, -months_in_run)) : std::nullopt;
}

Season parse_season(std::string_view text, std::string_view option) {
  const std::vector<int> months = months_in(text);
  const auto is_break = [](int month, int next) { return next != month % 12 + 1; };
  if (months.empty() || months.size() > 12 || std::ranges::adjacent_find(months, is_break) != months.end()) {
    throw input_error(
        "<{}> takes consecutive months, as initials that fit only one run (DJFM), as numbers (12,1,2) or as "
        "ANN, and not '{}'.",
        option, text);
  }
  return {months[0], static_cast<int>(months.size())};
}

Months parse_months(std::string_view text, std::string_view option) {
  const std::vector<int> months = months_in(text);
  if (months.empty())
    throw input_error("<{}> takes numbers from 1 to 12, such as 12,1,2, and not '{}'.", option, text);
  Months is_chosen{};
  for (const int month : months) is_chosen.at(month - 1) = true;
  return is_chosen;
}

std::string format_months(const Months& months) {
  std::vector<std::string> numbers;
  for (int month = 1; month <= 12; ++month) {
    if (months.at(month - 1)) numbers.push_back(std::to_string(month));
  }
  return join(numbers, ",");
}

std::string_view month_name(int month) {
  constexpr std::array names = {"January", "February", "March",     "April",   "May",      "June",
                                "July",    "August",   "September", "October", "November", "December"};
  return names.at(month - 1);
}

}  // namespace eofkit::cf
